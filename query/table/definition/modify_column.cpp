#include "query/table/definition/modify_column.h"

#include "core/text/strings.h"
#include "query/table/definition/column_rules.h"
#include "sql/printer.h"

namespace varve {
namespace {

// False if the column does not have it.
bool remove_property(TableColumn& column, std::string_view property) {
  if (property == "CODEC") return !std::exchange(column.codecs, {}).empty();
  if (property == "COMMENT") return !std::exchange(column.comment, {}).empty();
  if (property == "TTL") return std::exchange(column.ttl, nullptr) != nullptr;
  const bool is_its_kind = (property == "DEFAULT" && column.default_kind == ast::DefaultKind::default_) ||
                           (property == "MATERIALIZED" && column.default_kind == ast::DefaultKind::materialized) ||
                           (property == "ALIAS" && column.default_kind == ast::DefaultKind::alias);
  if (!is_its_kind) return false;
  column.default_kind = ast::DefaultKind::none;
  column.default_value = nullptr;
  return true;
}

}  // namespace

const TableColumn& column_to_alter(const TableDefinition& definition, const std::string& name) {
  try {
    return definition.column(name);
  } catch (const Error& error) {
    throw Error(ErrorCode::NOT_FOUND_COLUMN_IN_BLOCK, "{}", error.message());
  }
}

void modify_properties(TableColumn& column, const ast::AlterCommand& command) {
  if (command.kind == ast::AlterCommand::Kind::remove_column_property) {
    if (remove_property(column, command.text)) return;
    throw Error(ErrorCode::BAD_ARGUMENTS, "Column {} has no {} to remove.", backquote_if_needed(column.name),
                command.text);
  }
  const TableColumn written = declare_column(command.column);
  if (command.column.type) column.type = written.type;
  if (command.column.comment) column.comment = written.comment;
  if (!written.codecs.empty()) column.codecs = written.codecs;
  if (written.ttl) column.ttl = written.ttl;
  if (written.default_kind == ast::DefaultKind::none) return;
  column.default_kind = written.default_kind;
  column.default_value = written.default_value;
}

void modify_order_by(ast::Engine& engine, const ast::ExpressionPtr& key) {
  if (!engine.order_by) throw Error(ErrorCode::BAD_ARGUMENTS, "This {} table has no ORDER BY to modify.", engine.name);
  if (!engine.primary_key) engine.primary_key = engine.order_by;
  engine.order_by = key;
}

}  // namespace varve
