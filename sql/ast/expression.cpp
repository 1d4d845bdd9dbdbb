#include "sql/ast/expression.h"

#include "core/text/strings.h"

namespace varve::ast {
namespace {

// Self is Window or const Window.
template <typename Self, typename Visit>
void for_each_key(Self& window, const Visit& visit) {
  for (auto& key : window.partition_by) visit(key);
  for (auto& item : window.order_by) visit(item.expression);
}

}  // namespace

std::string Identifier::full_name() const { return join(parts, "."); }

const Function* Expression::as_call(std::string_view name) const {
  const auto* call = as<Function>();
  return call && call->name == name ? call : nullptr;
}

ExpressionPtr make_expression(Expression expression) { return std::make_shared<Expression>(std::move(expression)); }

ExpressionPtr make_literal(Value value) { return make_expression({Literal{std::move(value)}}); }

ExpressionPtr make_identifier(std::string name) { return make_expression({Identifier{{std::move(name)}}}); }

ExpressionPtr make_call(std::string name, Expressions arguments) {
  return make_expression({Function{std::move(name), std::move(arguments)}});
}

ExpressionPtr with_alias(const ExpressionPtr& expression, std::string alias) {
  if (expression->alias == alias) return expression;
  return make_expression({expression->node, std::move(alias)});
}

void for_each_child(const Expression& expression, const std::function<void(const ExpressionPtr&)>& visit) {
  if (const auto* lambda = expression.as<Lambda>()) visit(lambda->body);
  const auto* call = expression.as<Function>();
  if (!call) return;
  for (const auto& parameter : call->parameters) visit(parameter);
  for (const auto& argument : call->arguments) visit(argument);
  if (call->window) for_each_key(*call->window, visit);
}

ExpressionPtr map_children(const ExpressionPtr& expression,
                           const std::function<ExpressionPtr(const ExpressionPtr&)>& replace) {
  if (!expression->as<Function>() && !expression->as<Lambda>()) return expression;
  bool changed = false;
  const auto update = [&](ExpressionPtr& child) {
    ExpressionPtr replacement = replace(child);
    changed |= replacement != child;
    child = std::move(replacement);
  };

  auto copy = std::make_shared<Expression>(*expression);
  if (auto* lambda = std::get_if<Lambda>(&copy->node)) update(lambda->body);
  if (auto* call = std::get_if<Function>(&copy->node)) {
    for (auto& parameter : call->parameters) update(parameter);
    for (auto& argument : call->arguments) update(argument);
    if (call->window) {
      auto window = std::make_shared<Window>(*call->window);
      for_each_key(*window, update);
      call->window = std::move(window);
    }
  }
  return changed ? copy : expression;
}

}  // namespace varve::ast
