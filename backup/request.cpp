// From a statement to a Request, and back.
#include <algorithm>

#include "backup/job.h"
#include "core/error.h"
#include "core/text/parse_number.h"

namespace varve::backup {
namespace {

using Element = ast::Backup::Element;

struct Flag {
  const char* name;
  bool Request::* field;
};

constexpr Flag kFlags[] = {{"structure_only", &Request::structure_only},
                           {"allow_non_empty_tables", &Request::allow_non_empty_tables},
                           {"allow_different_table_def", &Request::allow_different_table_def},
                           {"select_sequential_consistency", &Request::select_sequential_consistency}};

bool to_flag(const ast::Setting& setting) {
  if (setting.value.is<uint64_t>()) return setting.value.as<uint64_t>() != 0;
  const std::optional<bool> flag = setting.value.is<std::string>() ? parse_bool(setting.value.string()) : std::nullopt;
  if (flag) return *flag;
  throw Error(ErrorCode::BAD_ARGUMENTS, "The setting {} takes 0 or 1.", setting.name);
}

void apply(const ast::Setting& setting, Request& request) {
  const auto has_name = [&](const Flag& flag) { return setting.name == flag.name; };
  if (const Flag* flag = std::ranges::find_if(kFlags, has_name); flag != std::end(kFlags)) {
    request.*flag->field = to_flag(setting);
  } else if (setting.name == "async") {
    request.is_async |= to_flag(setting);
  } else if (setting.name == "id") {
    if (!setting.value.is<std::string>()) throw Error(ErrorCode::BAD_ARGUMENTS, "The setting id takes a string.");
    request.id = setting.value.string();
  } else if (setting.name == "use_same_s3_credentials_for_base_backup") {
    if (to_flag(setting)) return;
    throw Error(ErrorCode::NOT_IMPLEMENTED, "{} is always on. Write the base's own keys in base_backup.", setting.name);
  } else {
    throw Error(ErrorCode::NOT_IMPLEMENTED,
                "The setting {} is not implemented: a backup is a folder of part files, and not an archive.",
                setting.name);
  }
}

void qualify(Element& element, const QueryContext& context) {
  if (element.kind == Element::Kind::table) {
    if (context.is_temporary(element.name)) {
      throw Error(ErrorCode::NOT_IMPLEMENTED, "A backup of a temporary table is not implemented.");
    }
    if (element.new_name.table.empty()) element.new_name = element.name;
    element.name.database = context.database_of(element.name);
    element.new_name.database = context.database_of(element.new_name);
  }
  const bool is_database = element.kind == Element::Kind::database;
  if (is_database && element.new_name.database.empty()) element.new_name = element.name;
  for (ast::TableName& name : element.except_tables) {
    if (name.database.empty()) name.database = is_database ? element.name.database : context.functions.database;
  }
}

}  // namespace

Request Request::parse(const ast::Backup& statement, const QueryContext& context) {
  Request request{.is_restore = statement.restore,
                  .elements = statement.elements,
                  .address = Address::parse(*statement.place, context.functions),
                  .is_async = statement.async};
  for (Element& element : request.elements) qualify(element, context);
  if (statement.base) {
    request.base = Address::parse(*statement.base, context.functions);
    request.base->borrow_keys(request.address);
  }
  for (const ast::Setting& setting : statement.options) apply(setting, request);
  return request;
}

ast::Backup Request::to_statement() const {
  ast::Backup statement{is_restore, elements, address.to_call(), base ? base->to_call() : nullptr};
  for (const Flag& flag : kFlags) statement.options.push_back({flag.name, uint64_t{this->*flag.field}});
  return statement;
}

}  // namespace varve::backup
