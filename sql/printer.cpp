#include "sql/printer.h"

#include "sql/print/writer.h"

namespace varve {
namespace {

using sql::Writer;

template <typename Node, typename Write>
std::string print(const Node& node, Write write, Layout layout = Layout::one_line) {
  Writer out(layout);
  write(out, node);
  return out.finish();
}

void write_column_name(Writer& out, const ast::Expression& expression);

void write_column_names(Writer& out, std::string_view opening, const ast::Expressions& items,
                        std::string_view closing) {
  (out << opening).list(items, [](Writer& out, const ast::ExpressionPtr& item) { write_column_name(out, *item); });
  out << closing;
}

void write_call_name(Writer& out, const ast::Function& call) {
  if (call.name == "array") return write_column_names(out, "[", call.arguments, "]");
  if (call.name != "tuple") out << call.name;
  if (!call.parameters.empty()) write_column_names(out, "(", call.parameters, ")");
  write_column_names(out, "(", call.arguments, ")");
  sql::write_call_modifiers(out, call);
}

void write_column_name(Writer& out, const ast::Expression& expression) {
  if (!expression.alias.empty()) {
    out << expression.alias;
  } else if (const auto* identifier = expression.as<ast::Identifier>()) {
    out << identifier->full_name();
  } else if (const auto* call = expression.as<ast::Function>()) {
    write_call_name(out, *call);
  } else if (const auto* lambda = expression.as<ast::Lambda>()) {
    (out << "lambda(tuple(").list(lambda->parameters, [](Writer& out, const std::string& name) { out << name; });
    write_column_names(out, "), ", {lambda->body}, ")");
  } else {
    sql::write_item_node(out, expression);
  }
}

}  // namespace

std::string to_sql(const ast::Statement& statement, Layout layout) {
  return print(statement, sql::write_statement, layout);
}

std::string to_sql(const ast::CreateTable& create, Layout layout) {
  return print(create, [](Writer& out, const auto& node) { sql::write_create(out, node, ""); }, layout);
}

std::string to_sql(const ast::Query& query, Layout layout) { return print(query, sql::write_query, layout); }

std::string to_sql(const ast::Expression& expression) { return print(expression, sql::write_item_node); }

std::string to_sql(const ast::Expressions& expressions) {
  return print(expressions, [](Writer& out, const auto& items) { out.list(items, sql::write_item); });
}

std::string to_sql(const ast::DataType& type) { return print(type, sql::write_type); }

std::string to_sql(const ast::TableName& name) { return print(name, sql::write_table_name); }

std::string to_sql(const ast::ColumnDefinition& column) { return print(column, sql::write_column); }

std::string to_sql(const ast::Engine& engine) { return print(engine, sql::write_engine); }

std::string to_sql(const ast::AlterCommand& command) { return print(command, sql::write_alter_command); }

std::string column_name(const ast::Expression& expression) { return print(expression, write_column_name); }

}  // namespace varve
