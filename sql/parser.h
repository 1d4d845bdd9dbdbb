// sql/parser.h: SQL text to a syntax tree.
//
// Text that is not SQL throws SYNTAX_ERROR with the line, the column and what was expected there. ClickHouse
// statements that have no node in the tree throw NOT_IMPLEMENTED with their name. Time is linear in the text.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "core/types/type.h"
#include "sql/ast/fwd.h"

namespace varve {

// No parsed tree is deeper than this, so a pass over one may recurse. Deeper text throws TOO_DEEP_RECURSION.
inline constexpr size_t kMaxSyntaxDepth = 1000;

// The values of {name:Type}, escaped as in TabSeparated. Each becomes _CAST('value', 'Type'), or a name if the type
// is Identifier, and so is never read as SQL.
using QueryParameters = std::map<std::string, std::string, std::less<>>;

struct SyntaxOptions {
  size_t max_query_size = 0;  // In bytes, not counting an INSERT's data. 0 is no limit.
  const QueryParameters* parameters = nullptr;
};

// One statement, with or without a semicolon. An INSERT is read only as far as its data (Insert::data_offset), so
// `text` may be the start of a longer stream, provided that it is longer than max_query_size.
ast::Statement parse_statement(std::string_view text, const SyntaxOptions& options = {});

// A SELECT, or a set operation.
ast::QueryPtr parse_query(std::string_view text, const SyntaxOptions& options = {});

ast::ExpressionPtr parse_expression(std::string_view text, const SyntaxOptions& options = {});

// Expressions between commas. Empty text is an empty list.
ast::Expressions parse_expression_list(std::string_view text, const SyntaxOptions& options = {});

// "Nullable(INT)" as a Type. Throws UNKNOWN_TYPE, or NOT_IMPLEMENTED for a ClickHouse type that Varve lacks.
Type parse_type(std::string_view text);
Type resolve_type(const ast::DataType& type);

// The inverse of resolve_type.
ast::DataTypePtr type_to_ast(const Type& type);

}  // namespace varve
