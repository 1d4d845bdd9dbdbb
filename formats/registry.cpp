#include "formats/registry.h"

#include "core/error.h"
#include "core/text/strings.h"
#include "formats/arrow/formats.h"

namespace varve {
namespace {

const FormatRegistry& registry() {
  static const FormatRegistry instance = [] {
    FormatRegistry formats;
    register_tab_separated(formats);
    register_csv(formats);
    register_values(formats);
    register_json_documents(formats);
    register_json_compact_each_row(formats);
    register_json_rows(formats);
    register_tskv(formats);
    register_hive_text(formats);
    register_line_as_string(formats);
    register_pretty(formats);
    register_native(formats);
    register_row_binary(formats);
    register_null(formats);
#ifdef VARVE_HAS_ARROW
    register_parquet(formats);
    register_orc(formats);
    register_arrow(formats);
#endif
    return formats;
  }();
  return instance;
}

// They are missing only from a build without the library.
bool needs_arrow(std::string_view name) {
  const std::string lower = to_lower(name);
  return lower == "parquet" || lower == "orc" || lower == "arrow" || lower == "arrowstream";
}

}  // namespace

void FormatRegistry::add(Format format, const std::vector<std::string>& aliases) {
  by_lower_name_[to_lower(format.name)] = formats_.size();
  for (const std::string& alias : aliases) by_lower_name_[to_lower(alias)] = formats_.size();
  formats_.push_back(std::move(format));
}

void FormatRegistry::add_with_headers(const std::function<Format(HeaderRows)>& make,
                                      const std::vector<std::string>& aliases) {
  for (const auto& [header_rows, suffix] : {std::pair{HeaderRows::none, ""},
                                            {HeaderRows::names, "WithNames"},
                                            {HeaderRows::names_and_types, "WithNamesAndTypes"}}) {
    Format format = make(header_rows);
    format.name += suffix;
    std::vector<std::string> suffixed = aliases;
    for (std::string& alias : suffixed) alias += suffix;
    add(std::move(format), suffixed);
  }
}

const Format* FormatRegistry::find(std::string_view name) const {
  const auto found = by_lower_name_.find(to_lower(name));
  return found == by_lower_name_.end() ? nullptr : &formats_[found->second];
}

const Format& find_format(std::string_view name) {
  if (const Format* format = registry().find(name)) return *format;
  if (needs_arrow(name)) {
    throw Error(ErrorCode::NOT_IMPLEMENTED, "The format {} needs Apache Arrow, which this build of Varve lacks", name);
  }
  std::vector<std::string> names;
  for (const Format& format : all_formats()) names.push_back(format.name);
  const std::string suggestion = did_you_mean(name, names);
  throw Error(ErrorCode::UNKNOWN_FORMAT, "Varve has no format {}.{}", quote_string(name),
              suggestion.empty() ? " It has " + join(names, ", ") : suggestion);
}

const Format& find_input_format(std::string_view name) {
  const Format& format = find_format(name);
  if (format.make_reader) return format;
  throw Error(ErrorCode::NOT_IMPLEMENTED,
              "The format {} is only for output. Insert as TabSeparated, CSV, JSONEachRow or Values", format.name);
}

const Format& find_output_format(std::string_view name) {
  const Format& format = find_format(name);
  if (format.make_writer) return format;
  throw Error(ErrorCode::NOT_IMPLEMENTED, "The format {} is only for input", format.name);
}

bool is_format(std::string_view name) { return registry().find(name) != nullptr || needs_arrow(name); }

std::span<const Format> all_formats() { return registry().formats(); }

}  // namespace varve
