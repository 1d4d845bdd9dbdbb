// What operators apply to: names, brackets, lambdas and asterisks, with the subscripts and casts that follow them.
#include <algorithm>

#include "sql/parse/grammar.h"
#include "sql/printer.h"

namespace varve::sql {
namespace {

using ast::ExpressionPtr;

// Whether `x, y ->` is next, or `(x, y) ->` if `in_brackets`.
bool at_lambda(Cursor& in, bool in_brackets) {
  if (in_brackets && !in.at("(")) return false;
  if (in_brackets && in.at(") ->", 1)) return true;
  for (size_t ahead = in_brackets ? 1 : 0; in.at_name(ahead); ahead += 2) {
    if (!in.at(",", ahead + 1)) return in.at(in_brackets ? ") ->" : "->", ahead + 1);
  }
  return false;
}

ExpressionPtr read_lambda(Cursor& in) {
  ast::Lambda lambda;
  if (in.at("(")) {
    lambda.parameters = read_names_in_brackets(in);
  } else {
    lambda.parameters = read_list(in, [](Cursor& in) { return in.name("a parameter name"); });
  }
  in.expect("->");
  lambda.body = read_expression(in);
  in.add_level();
  return ast::make_expression({std::move(lambda)});
}

ExpressionPtr read_column_name(Cursor& in) { return ast::make_identifier(read_dotted_name(in, "a column name")); }

ExpressionPtr read_applied(Cursor& in) {
  if (in.at("(") || in.at("->", 1)) return read_lambda(in);
  ast::Function function{in.name("a function name")};
  if (in.accept("(")) function.parameters = read_until(in, ")");
  return ast::make_expression({std::move(function)});
}

ast::ColumnTransformer read_transformer(Cursor& in) {
  using Kind = ast::ColumnTransformer::Kind;
  ast::ColumnTransformer transformer;
  transformer.kind = in.expect(kTransformers);
  transformer.strict = transformer.kind != Kind::apply && in.accept("STRICT");
  const bool in_brackets = in.accept("(");
  if (transformer.kind == Kind::apply) {
    transformer.arguments = {read_applied(in)};
  } else if (transformer.kind == Kind::except && in.at(TokenKind::string)) {
    transformer.arguments = {accept_literal(in)};
  } else {
    do {
      transformer.arguments.push_back(transformer.kind == Kind::except ? read_column_name(in) : read_aliased(in));
      if (transformer.kind == Kind::replace && transformer.arguments.back()->alias.empty()) in.fail("AS");
    } while (in_brackets && in.accept(","));
  }
  if (in_brackets) in.expect(")");
  in.add_level();
  return transformer;
}

bool at_transformer(Cursor& in) {
  if (!in.at("EXCEPT")) return in.at_any({"REPLACE", "APPLY"});
  return !at_query(in, 1) && !in.at_any({"ALL", "DISTINCT", "( ("}, 1) && !(in.at("(", 1) && at_query(in, 2));
}

bool at_asterisk(Cursor& in) { return in.at_any({"*", "COLUMNS ("}); }

ExpressionPtr read_asterisk(Cursor& in, std::vector<std::string> qualifier) {
  ast::Asterisk asterisk;
  asterisk.qualifier = std::move(qualifier);
  if (!in.accept("*")) {
    in.expect("COLUMNS (");
    if (in.at(TokenKind::string)) {
      asterisk.pattern = in.string("a pattern");
    } else {
      asterisk.columns = read_list(in, read_expression);
      in.add_level();
    }
    in.expect(")");
  }
  while (at_transformer(in)) asterisk.transformers.push_back(read_transformer(in));
  return ast::make_expression({std::move(asterisk)});
}

ExpressionPtr read_named(Cursor& in) {
  std::vector<std::string> parts = {in.name("an expression")};
  if (in.at("(")) return read_call(in, std::move(parts[0]));
  while (in.at(".") && !in.at(TokenKind::number, 1)) {
    in.take();
    if (at_asterisk(in)) return read_asterisk(in, std::move(parts));
    parts.push_back(in.name("a name"));
  }
  return ast::make_expression({ast::Identifier{std::move(parts)}});
}

ExpressionPtr close_subquery(Cursor& in, ast::QueryPtr query) {
  in.expect(")");
  in.add_level();
  return ast::make_expression({ast::Subquery{std::move(query)}});
}

// A subquery, a tuple, or one expression.
ExpressionPtr read_bracketed(Cursor& in) {
  in.expect("(");
  if (at_query(in)) return close_subquery(in, read_query(in));
  if (in.at(")")) return in.operation("tuple", read_until(in, ")"));
  ExpressionPtr first = read_aliased(in);
  if (const auto* subquery = first->as<ast::Subquery>(); subquery && in.at_any({"UNION", "INTERSECT", "EXCEPT"})) {
    return close_subquery(in, read_query_after(in, subquery->query));
  }
  if (in.accept(")")) return first;
  in.expect(",");
  ast::Expressions elements = read_until(in, ")");
  elements.insert(elements.begin(), std::move(first));
  return in.operation("tuple", std::move(elements));
}

ExpressionPtr read_map(Cursor& in) {
  in.expect("{");
  ast::Expressions items;
  while (!in.accept("}")) {
    if (!items.empty()) in.expect(",");
    items.push_back(read_expression(in));
    in.expect(":");
    items.push_back(read_expression(in));
  }
  return in.call("map", std::move(items));
}

ExpressionPtr read_primary(Cursor& in) {
  if (ExpressionPtr literal = accept_literal(in)) return literal;
  if (at_lambda(in, true) || (in.at_name() && in.at("->", 1))) return read_lambda(in);
  if (in.at("(")) return read_bracketed(in);
  if (in.at("[")) {
    in.take();
    return in.operation("array", read_until(in, "]"));
  }
  if (in.at("{") && !in.at_name()) return in.at(TokenKind::word, 1) ? read_parameter(in) : read_map(in);
  if (at_asterisk(in)) return read_asterisk(in, {});
  if (in.at("@@")) in.refuse("A MySQL variable");
  if (ExpressionPtr special = accept_special_form(in)) return special;
  return read_named(in);
}

bool holds_only_literals(const ExpressionPtr& expression) {
  if (!expression->alias.empty()) return false;
  if (const auto* literal = expression->as<ast::Literal>()) return !literal->is_bool && !literal->value.is_null();
  const auto* call = expression->as<ast::Function>();
  return call && call->is_operator && (call->name == "array" || call->name == "tuple") &&
         std::all_of(call->arguments.begin(), call->arguments.end(), holds_only_literals);
}

// 0.1::Decimal(38, 30) casts the number's text, so that no digit is lost on the way through Float64.
bool casts_as_text(const ExpressionPtr& operand, std::string_view written) {
  const auto* literal = operand->as<ast::Literal>();
  if (!literal) return !written.starts_with("((") && holds_only_literals(operand);
  return literal->value.is_number() && written.find_first_not_of("0123456789.eE-") == std::string_view::npos;
}

}  // namespace

ExpressionPtr read_operand(Cursor& in) {
  const size_t begin = in.offset();
  ExpressionPtr operand = read_primary(in);
  while (in.at_any({"[", ".", "::"})) {
    const std::string_view written = in.text().substr(begin, in.taken_end() - begin);
    if (in.accept("[")) {
      operand = in.operation("arrayElement", {operand, read_aliased(in)});
      in.expect("]");
    } else if (in.accept("::")) {
      if (casts_as_text(operand, written)) operand = ast::make_literal(written);
      operand = make_cast(in, operand, *read_type(in));
    } else {
      in.take();
      const Value field = in.at(TokenKind::number) ? Value(read_unsigned(in)) : Value(in.name("a field of the tuple"));
      operand = in.operation("tupleElement", {operand, ast::make_literal(field)});
    }
  }
  return operand;
}

ast::Expressions read_until(Cursor& in, std::string_view closing) {
  ast::Expressions items;
  while (!in.accept(closing)) {
    // Only a call's first argument can be a lambda of several parameters without brackets.
    const bool bare_lambda = items.empty() && closing == ")" && in.at_name() && in.at(",", 1) && at_lambda(in, false);
    items.push_back(bare_lambda ? read_lambda(in) : read_aliased(in));
    if (in.accept(closing)) break;
    in.expect(",");
  }
  return items;
}

std::string read_dotted_name(Cursor& in, std::string_view what) {
  std::string name = in.name(what);
  while (in.at(".")) {
    in.take();
    name += '.' + in.name(what);
  }
  return name;
}

std::vector<std::string> read_names_in_brackets(Cursor& in) {
  in.expect("(");
  if (in.accept(")")) return {};
  auto names = read_list(in, [](Cursor& in) { return in.name("a name"); });
  in.expect(")");
  return names;
}

ExpressionPtr make_cast(Cursor& in, ExpressionPtr value, const ast::DataType& type) {
  return in.call("CAST", {std::move(value), ast::make_literal(to_sql(type))});
}

}  // namespace varve::sql
