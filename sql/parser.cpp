#include "sql/parser.h"

#include "sql/parse/grammar.h"

namespace varve {
namespace {

template <typename Read>
auto parse_whole(std::string_view text, const SyntaxOptions& options, Read read) {
  sql::Cursor in(text, options);
  auto result = read(in);
  if (!in.at(sql::TokenKind::end)) in.fail("the end of the text");
  return result;
}

}  // namespace

ast::Statement parse_statement(std::string_view text, const SyntaxOptions& options) {
  sql::Cursor in(text, options);
  return sql::read_statement(in);
}

ast::QueryPtr parse_query(std::string_view text, const SyntaxOptions& options) {
  return parse_whole(text, options, sql::read_query);
}

ast::ExpressionPtr parse_expression(std::string_view text, const SyntaxOptions& options) {
  return parse_whole(text, options, sql::read_aliased);
}

ast::Expressions parse_expression_list(std::string_view text, const SyntaxOptions& options) {
  return parse_whole(text, options, [](sql::Cursor& in) {
    return in.at(sql::TokenKind::end) ? ast::Expressions() : sql::read_list(in, sql::read_aliased);
  });
}

Type parse_type(std::string_view text) { return resolve_type(*parse_whole(text, {}, sql::read_type)); }

ast::DataTypePtr type_to_ast(const Type& type) { return parse_whole(type.name(), {}, sql::read_type); }

}  // namespace varve
