// Calls, with the clauses of aggregate and window functions.
#include "core/text/strings.h"
#include "sql/parse/grammar.h"

namespace varve::sql {
namespace {

// DISTINCT and ALL are names when no expression follows them.
bool accept_quantifier(Cursor& in, std::string_view word) {
  return in.at(word) && !in.at_any({",", ")"}, 1) && in.accept(word);
}

ast::Expressions read_arguments(Cursor& in, bool& distinct) {
  in.expect("(");
  if (at_query(in)) {
    ast::ExpressionPtr subquery = ast::make_expression({ast::Subquery{read_query(in)}});
    in.expect(")");
    in.add_level();
    return {std::move(subquery)};
  }
  if (accept_quantifier(in, "DISTINCT")) {
    distinct = true;
  } else {
    accept_quantifier(in, "ALL");
  }
  return read_until(in, ")");
}

bool counts_rows(const ast::Function& call) {
  if (call.arguments.size() != 1 || !equals_ignoring_case(call.name, "count")) return false;
  const auto* asterisk = call.arguments[0]->as<ast::Asterisk>();
  return asterisk && !asterisk->pattern && asterisk->columns.empty() && asterisk->transformers.empty();
}

// lambda(tuple(x, y), body) is how a column's name spells (x, y) -> body.
ast::ExpressionPtr spelled_lambda(Cursor& in, const ast::Expressions& arguments) {
  ast::Lambda lambda{{}, arguments[1]};
  for (const auto& name : arguments[0]->as<ast::Function>()->arguments) {
    if (!name->as<ast::Identifier>()) in.reject("the parameters of a lambda must be names");
    lambda.parameters.push_back(name->as<ast::Identifier>()->full_name());
  }
  return ast::make_expression({std::move(lambda)});
}

ast::FrameBound read_frame_bound(Cursor& in) {
  if (const auto kind = in.accept(kFixedBounds)) return {*kind, nullptr};
  ast::ExpressionPtr offset = read_expression(in);
  return {in.expect(kOffsetBounds), std::move(offset)};
}

std::optional<ast::Frame> accept_frame(Cursor& in) {
  const auto unit = in.accept(kFrameUnits);
  if (!unit) return std::nullopt;
  const bool between = in.accept("BETWEEN");
  ast::Frame frame{*unit, read_frame_bound(in), {}};
  if (between) {
    in.expect("AND");
    frame.end = read_frame_bound(in);
  }
  return frame;
}

ast::WindowPtr read_over(Cursor& in) {
  if (in.at("(")) return read_window(in);
  auto window = std::make_shared<ast::Window>();
  window->base = in.name("a window");
  return window;
}

}  // namespace

ast::ExpressionPtr read_call(Cursor& in, std::string name) {
  const Cursor::Subtree subtree(in);
  ast::Function call{std::move(name)};
  bool distinct = false;
  call.arguments = read_arguments(in, distinct);
  if (in.at("(")) {
    call.parameters = std::move(call.arguments);
    call.arguments = read_arguments(in, distinct);
  }
  if (distinct) call.name += "Distinct";
  if (counts_rows(call)) call.arguments.clear();

  if (in.at("FILTER (")) {
    in.expect("FILTER ( WHERE");
    call.name += "If";
    call.arguments.push_back(read_aliased(in));
    in.expect(")");
  }
  if (in.at_any({"RESPECT NULLS", "IGNORE NULLS"})) call.nulls = in.expect(kNullsActions);
  if (in.at("OVER") && in.accept("OVER")) call.window = read_over(in);
  in.add_level();
  const bool is_lambda = call.name == "lambda" && call.arguments.size() == 2 && call.arguments[0]->as_call("tuple");
  return is_lambda ? spelled_lambda(in, call.arguments) : ast::make_expression({std::move(call)});
}

ast::WindowPtr read_window(Cursor& in) {
  auto window = std::make_shared<ast::Window>();
  in.expect("(");
  if (in.at_name() && !in.at_any({"PARTITION BY", "ORDER BY", "ROWS", "RANGE", "GROUPS"}))
    window->base = in.name("a window");
  if (in.accept("PARTITION BY")) window->partition_by = read_list(in, read_aliased);
  if (in.accept("ORDER BY")) window->order_by = read_list(in, read_order_item);
  window->frame = accept_frame(in);
  in.expect(")");
  return window;
}

ast::OrderItem read_order_item(Cursor& in) {
  static constexpr Keyword<bool> kDescending[] = {
      {"ASC", false}, {"DESC", true}, {"ASCENDING", false}, {"DESCENDING", true}};
  static constexpr Keyword<bool> kNullsFirst[] = {{"NULLS FIRST", true}, {"NULLS LAST", false}};
  ast::OrderItem item;
  item.expression = read_aliased(in);
  item.descending = in.accept(kDescending).value_or(false);
  item.nulls_first = in.accept(kNullsFirst);
  if (in.accept("COLLATE")) item.collation = in.string("the name of a collation");
  item.with_fill = in.accept("WITH FILL");
  if (!item.with_fill) return item;
  if (in.accept("FROM")) item.fill_from = read_aliased(in);
  if (in.accept("TO")) item.fill_to = read_aliased(in);
  if (in.accept("STEP")) item.fill_step = read_aliased(in);
  if (in.accept("STALENESS")) item.fill_staleness = read_aliased(in);
  return item;
}

}  // namespace varve::sql
