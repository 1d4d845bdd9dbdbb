#include "migrate/tool/table_choice.h"

#include <algorithm>

#include "core/error.h"
#include "core/io/file_system.h"
#include "core/text/strings.h"

namespace varve {
namespace {

bool is_system_database(const std::string& name) {
  static const std::set<std::string> names = {"information_schema", "performance_schema", "mysql", "sys"};
  return names.contains(to_lower(name));
}

std::string read_file(const std::string& path) {
  const std::unique_ptr<ReadableFile> file = local_file_system().open(path);
  std::string text(file->size(), '\0');
  file->read_at(0, text.data(), text.size());
  return text;
}

mysql::TableFilter read_filter(const Arguments& arguments) try {
  std::vector<std::string> rules;
  for (const std::string& given : arguments.all("filter")) {
    const bool is_file = given.starts_with('@');
    const bool may_hold_comma = given.find_first_of("/`\"[\\") != std::string::npos;
    const std::string text = is_file ? read_file(given.substr(1)) : given;
    for (const std::string_view rule : split(text, is_file || may_hold_comma ? '\n' : ',')) rules.emplace_back(rule);
  }
  if (rules.empty()) rules.emplace_back("*.*");
  using Case = mysql::TableFilter::Case;
  return mysql::TableFilter(rules, arguments.has("case-sensitive") ? Case::sensitive : Case::ignored);
} catch (const Error& error) {
  throw UsageError(error.message());
}

}  // namespace

std::vector<std::string> listed_items(const Arguments& arguments, const std::string& option) {
  std::vector<std::string> items;
  for (const std::string& list : arguments.all(option)) {
    for (const std::string_view item : split(list, ',')) items.emplace_back(trim(item));
  }
  return items;
}

std::vector<Option> TableChoice::options(char filter_letter) {
  return {
      {"database", 'B', "NAME,...", "Only these databases. Default: all but the system's.", true},
      {"tables-list", 'T', "DB.TABLE,...", "Only these tables.", true},
      {"filter", filter_letter, "RULE", "Such as 'shop.*', '!*.tmp_*' or @FILE. The last that matches decides.", true},
      {"case-sensitive", 0, "", "Letter case counts in --filter."}};
}

TableChoice::TableChoice(const Arguments& arguments) : filter_(read_filter(arguments)) {
  if (arguments.has("tables-list") && arguments.has("filter")) {
    throw UsageError("--tables-list and --filter exclude each other");
  }
  for (const std::string& name : listed_items(arguments, "database")) databases_.insert(name);
  for (const std::string& name : listed_items(arguments, "tables-list")) {
    const size_t dot = name.find('.');
    if (dot == std::string::npos) throw UsageError(fmt::format("--tables-list takes DB.TABLE, not '{}'", name));
    tables_.insert({name.substr(0, dot), name.substr(dot + 1)});
  }
}

bool TableChoice::may_accept(const std::string& database) const {
  if (!databases_.empty() && !databases_.contains(database)) return false;
  if (!tables_.empty()) return std::ranges::count(tables_, database, &SourceTable::database) > 0;
  return (databases_.contains(database) || !is_system_database(database)) && filter_.may_accept(database);
}

bool TableChoice::accepts(const SourceTable& table) const {
  return may_accept(table.database) &&
         (tables_.empty() ? filter_.accepts(table.database, table.table) : tables_.contains(table));
}

void TableChoice::require_found(const std::set<SourceTable>& chosen, std::string_view place) const {
  for (const SourceTable& table : tables_) {
    if (!chosen.contains(table)) throw Error(ErrorCode::UNKNOWN_TABLE, "{} has no table {}.", place, table.text());
  }
  for (const std::string& database : databases_) {
    if (std::ranges::count(chosen, database, &SourceTable::database) > 0) continue;
    throw Error(ErrorCode::UNKNOWN_TABLE, "{} has no chosen table in the database {}.", place, database);
  }
  if (chosen.empty()) throw Error(ErrorCode::UNKNOWN_TABLE, "{} has no table that the options choose.", place);
}

}  // namespace varve
