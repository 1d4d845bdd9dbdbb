// sql/print/writer.h: the text being printed, with its layout, and the parts of the printer that call each other.
#pragma once

#include <string>
#include <string_view>

#include "sql/ast.h"
#include "sql/keywords.h"
#include "sql/printer.h"

namespace varve::sql {

class Writer {
 public:
  explicit Writer(Layout layout) : multi_line_(layout == Layout::multi_line) {}

  Writer& operator<<(std::string_view text) {
    text_ += text;
    return *this;
  }
  bool multi_line() const { return multi_line_; }
  std::string finish() { return std::move(text_); }

  // Starts a line at the current indentation. On one line, writes `instead`.
  Writer& line(std::string_view instead = " ") {
    return multi_line_ ? *this << "\n" << std::string(4 * depth_, ' ') : *this << instead;
  }

  template <typename Write>
  void indented(Write write) {
    ++depth_;
    write();
    --depth_;
  }

  // In brackets, on indented lines of its own.
  template <typename Write>
  void block(Write write) {
    *this << "(";
    indented([&] {
      line("");
      write();
    });
    line("") << ")";
  }

  template <typename Items, typename Write>
  void list(const Items& items, Write write, std::string_view separator = ", ") {
    bool first = true;
    for (const auto& item : items) {
      if (!first) *this << separator;
      first = false;
      write(*this, item);
    }
  }

 private:
  std::string text_;
  bool multi_line_;
  size_t depth_ = 0;
};

// expressions.cpp. An item may end in an alias; elsewhere an alias needs brackets.
void write_item(Writer& out, const ast::ExpressionPtr& expression);
void write_item_node(Writer& out, const ast::Expression& expression);
void write_expression(Writer& out, const ast::ExpressionPtr& expression);
void write_name(Writer& out, const std::string& name);
void write_window(Writer& out, const ast::Window& window);
void write_order_item(Writer& out, const ast::OrderItem& item);
void write_type(Writer& out, const ast::DataType& type);
void write_call_modifiers(Writer& out, const ast::Function& call);  // What follows the arguments.
std::string literal_text(const ast::Literal& literal);

// select.cpp
void write_query(Writer& out, const ast::Query& query);
void write_subquery(Writer& out, const ast::Query& query);  // In brackets.
void write_table_name(Writer& out, const ast::TableName& name);
void write_table_source(Writer& out, const ast::TableSource& source);
void write_settings(Writer& out, const ast::Settings& settings);

// definitions.cpp
void write_create(Writer& out, const ast::CreateTable& create, const std::string& cluster);
void write_create(Writer& out, const ast::CreateDatabase& create, const std::string& cluster);
void write_column(Writer& out, const ast::ColumnDefinition& column);
void write_engine(Writer& out, const ast::Engine& engine);  // From the engine's name on.
void write_alter_command(Writer& out, const ast::AlterCommand& command);
void write_partition(Writer& out, const ast::Partition& partition);

// statements.cpp
void write_statement(Writer& out, const ast::Statement& statement);
void write_cluster(Writer& out, const std::string& cluster);

}  // namespace varve::sql
