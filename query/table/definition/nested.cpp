#include "query/table/definition/nested.h"

#include <algorithm>
#include <map>

#include "core/error.h"
#include "core/text/strings.h"

namespace varve {

std::vector<ast::ColumnDefinition> flatten_nested(const ast::ColumnDefinition& written) {
  if (!written.type || written.type->name != "Nested") return {written};
  std::vector<ast::ColumnDefinition> columns;
  for (const ast::TypeArgument& field : written.type->arguments) {
    if (field.name.empty() || !field.type) break;
    ast::ColumnDefinition& column = columns.emplace_back(written);
    column.name += "." + field.name;
    column.type = std::make_shared<ast::DataType>(ast::DataType{"Array", {{.type = field.type}}});
  }
  if (columns.empty() || columns.size() < written.type->arguments.size() || written.default_value) {
    throw Error(ErrorCode::BAD_ARGUMENTS,
                "Column {}: Nested takes names with types and no default, as in Nested(id UInt64, name String).",
                backquote_if_needed(written.name));
  }
  return columns;
}

std::vector<ast::AlterCommand> flatten_nested(const ast::AlterCommand& command, const TableDefinition& definition) {
  std::vector<ast::AlterCommand> commands;
  if (command.kind == ast::AlterCommand::Kind::add_column) {
    const auto is_member = [&](const TableColumn& column) {
      return column.name.starts_with(command.column.name + ".");
    };
    if (command.if_exists && std::ranges::any_of(definition.columns, is_member)) return {};
    ast::AlterCommand next = command;
    for (const TableColumn& column : definition.columns) {
      if (command.if_exists && column.name.starts_with(command.column.name + ".")) return {};
      if (column.name.starts_with(command.after + ".") && !definition.find_column(command.after)) {
        next.after = column.name;
      }
    }
    for (const ast::ColumnDefinition& column : flatten_nested(command.column)) {
      next.column = column;
      commands.push_back(next);
      next.first = false;
      next.after = column.name;
    }
  } else if (command.kind == ast::AlterCommand::Kind::drop_column && !definition.find_column(command.name)) {
    for (const TableColumn& column : definition.columns) {
      if (column.name.starts_with(command.name + ".")) commands.emplace_back(command).name = column.name;
    }
  }
  if (commands.empty()) commands.push_back(command);
  return commands;
}

ast::ExpressionPtr nested_default(const TableColumn& column, const TableColumn& model) {
  const auto empty = ast::make_call("CAST", {ast::make_call("array", {}), ast::make_literal(column.type.name())});
  return ast::make_call("arrayResize", {empty, ast::make_call("length", {ast::make_identifier(model.name)})});
}

std::vector<std::vector<size_t>> nested_groups(std::span<const TableColumn> columns) {
  std::map<std::string_view, std::vector<size_t>> by_prefix;
  for (size_t i = 0; i < columns.size(); ++i) {
    const std::string_view name = columns[i].name;
    const size_t dot = name.find('.');
    if (dot == std::string_view::npos || columns[i].type.id() != TypeId::array || !columns[i].is_stored()) continue;
    by_prefix[name.substr(0, dot)].push_back(i);
  }
  std::vector<std::vector<size_t>> groups;
  groups.reserve(by_prefix.size());
  for (auto& [prefix, positions] : by_prefix) groups.push_back(std::move(positions));
  return groups;
}

}  // namespace varve
