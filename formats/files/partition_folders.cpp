#include "formats/files/partition_folders.h"

#include <charconv>
#include <cstdint>

#include "core/text/strings.h"

namespace varve {
namespace {

constexpr std::string_view kHiveNull = "__HIVE_DEFAULT_PARTITION__";

// Unlike in a URL, a plus is no space, and a percent sign without two digits stands for itself.
std::string unescape(std::string_view name) {
  std::string text;
  for (size_t i = 0; i < name.size(); ++i) {
    const std::string_view digits = name.substr(i + 1, 2);
    uint8_t byte = 0;
    const bool is_escape = name[i] == '%' && digits.size() == 2 &&
                           std::from_chars(digits.begin(), digits.end(), byte, 16).ptr == digits.end();
    text += is_escape ? static_cast<char>(byte) : name[i];
    if (is_escape) i += digits.size();
  }
  return text;
}

}  // namespace

std::vector<PartitionFolder> partition_folders(std::string_view path) {
  std::vector<PartitionFolder> folders;
  for (const std::string_view name : split(path.substr(0, path.rfind('/') + 1), '/')) {
    const size_t equals = name.find('=');
    if (equals == 0 || equals == std::string_view::npos) continue;
    const std::string_view value = name.substr(equals + 1);
    folders.push_back(
        {unescape(name.substr(0, equals)), value == kHiveNull ? std::nullopt : std::optional(unescape(value))});
  }
  return folders;
}

}  // namespace varve
