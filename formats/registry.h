// formats/registry.h: where each format adds itself. A new one is declared here and listed in registry.cpp.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/format.h"
#include "formats/header_rows.h"

namespace varve {

class FormatRegistry {
 public:
  void add(Format format, const std::vector<std::string>& aliases = {});

  // Adds three formats: as they are named, and with WithNames and WithNamesAndTypes after that.
  void add_with_headers(const std::function<Format(HeaderRows)>& make, const std::vector<std::string>& aliases = {});

  const Format* find(std::string_view name) const;
  std::span<const Format> formats() const { return formats_; }

 private:
  std::vector<Format> formats_;
  std::map<std::string, size_t> by_lower_name_;
};

inline constexpr const char* kPlainText = "text/plain; charset=UTF-8";
inline constexpr const char* kBinaryData = "application/octet-stream";

void register_csv(FormatRegistry& registry);
void register_hive_text(FormatRegistry& registry);
void register_json_documents(FormatRegistry& registry);
void register_json_compact_each_row(FormatRegistry& registry);
void register_json_rows(FormatRegistry& registry);
void register_line_as_string(FormatRegistry& registry);
void register_native(FormatRegistry& registry);
void register_null(FormatRegistry& registry);
void register_pretty(FormatRegistry& registry);
void register_row_binary(FormatRegistry& registry);
void register_tab_separated(FormatRegistry& registry);
void register_tskv(FormatRegistry& registry);
void register_values(FormatRegistry& registry);

}  // namespace varve
