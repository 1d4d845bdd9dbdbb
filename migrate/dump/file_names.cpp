#include "migrate/dump/file_names.h"

#include <fmt/core.h>

#include "core/text/ascii.h"
#include "core/text/strings.h"
#include "formats/compression/compression.h"

namespace varve::dump {
namespace {

constexpr std::string_view kEscaped = "%\"*./:<>?\\|";
constexpr std::string_view kSchemaMark = "-schema";

constexpr std::pair<std::string_view, FileKind> kSuffixes[] = {{kDatabaseSuffix, FileKind::database},
                                                               {kSchemaSuffix, FileKind::schema},
                                                               {"-schema-view.sql", FileKind::view},
                                                               {"-schema-sequence.sql", FileKind::view},
                                                               {"-schema-triggers.sql", FileKind::other_definition},
                                                               {"-schema-post.sql", FileKind::other_definition},
                                                               {".sql", FileKind::sql},
                                                               {".csv", FileKind::csv},
                                                               {".parquet", FileKind::parquet}};

}  // namespace

std::string escape_name(std::string_view name) {
  std::string text;
  for (size_t i = 0; i < name.size(); ++i) {
    const auto byte = static_cast<uint8_t>(name[i]);
    const bool is_escaped = byte < ' ' || kEscaped.find(name[i]) != std::string_view::npos ||
                            equals_ignoring_case(name.substr(i, kSchemaMark.size()), kSchemaMark);
    text += is_escaped ? fmt::format("%{:02X}", byte) : std::string(1, name[i]);
  }
  return text;
}

std::string unescape_name(std::string_view text) {
  std::string name;
  while (!text.empty()) {
    const int byte = text[0] == '%' ? ascii::hex_byte(text.substr(1)) : -1;
    name += byte < 0 ? text[0] : static_cast<char>(byte);
    text.remove_prefix(byte < 0 ? 1 : 3);
  }
  return name;
}

std::optional<FileName> parse_file_name(std::string_view name) {
  if (name == kMetadataName || name == "metadata.partial") return FileName{FileKind::metadata};
  name = without_compression_extension(name);
  for (const auto& [suffix, kind] : kSuffixes) {
    if (!name.ends_with(suffix) || name.starts_with('.')) continue;
    FileName parsed{kind, std::string(name.substr(0, name.size() - suffix.size()))};
    const bool names_table = parsed.stem.find('.') != std::string::npos;
    if (names_table || kind == FileKind::database || kind == FileKind::other_definition) return parsed;
  }
  return std::nullopt;
}

}  // namespace varve::dump
