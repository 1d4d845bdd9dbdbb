#include "query/analyzer/names/special_calls.h"

#include <utility>

#include "core/text/strings.h"
#include "expr/registry.h"
#include "query/analyzer/names/node_facts.h"
#include "query/analyzer/subquery.h"
#include "query/plan/columns.h"
#include "sql/printer.h"

namespace varve::analyzer {
namespace {

// These calls are computed for whole rows, where a lambda's parameter has no value.
Expressions bind_arguments(const ast::Function& call, ScopeBinder& binder) {
  Expressions arguments = binder.bind_all(call.arguments);
  if (reads_lambda_parameter(arguments)) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "{} cannot read the parameter of a lambda. Move it out of the lambda.",
                call.name);
  }
  return arguments;
}

std::vector<Value> bind_parameters(const ast::Function& call, Scope& scope) {
  std::vector<Value> values;
  values.reserve(call.parameters.size());
  for (const ast::ExpressionPtr& parameter : call.parameters) {
    values.push_back(scope.bind_constant(parameter, "A parameter of " + call.name, ErrorCode::BAD_ARGUMENTS)->value());
  }
  return values;
}

std::string aggregate_name(const ast::Function& call) {
  constexpr std::string_view kCountDistinct = "countDistinct";
  std::string name = canonical_aggregate_name(call.name);
  if (name.starts_with(kCountDistinct)) name.replace(0, kCountDistinct.size(), "uniqExact");
  if (call.nulls != ast::NullsAction::respect) return name;
  name += "_respect_nulls";
  if (!is_aggregate_function(name)) refuse("RESPECT NULLS for " + call.name);
  return name;
}

// `window` with what it inherits from named windows.
ast::Window complete_window(const ast::Window& window, Scope& scope) {
  if (window.base.empty()) return window;
  const Analysis::Level level(scope.analysis(), 1);
  ast::Window complete = complete_window(scope.named_window(window.base), scope);
  const bool adds_order = !window.order_by.empty();
  if (!window.partition_by.empty() || (adds_order && !complete.order_by.empty()) ||
      (complete.frame && (adds_order || window.frame))) {
    throw Error(ErrorCode::BAD_ARGUMENTS,
                "A window that is based on {} can only add an ORDER BY or a frame that it lacks.",
                backquote(window.base));
  }
  if (adds_order) complete.order_by = window.order_by;
  if (window.frame) complete.frame = window.frame;
  return complete;
}

FrameBound bind_bound(const ast::FrameBound& bound, Scope& scope) {
  using From = ast::FrameBound::Kind;
  using To = FrameBound::Kind;
  if (bound.kind == From::unbounded_preceding) return {To::unbounded_preceding};
  if (bound.kind == From::unbounded_following) return {To::unbounded_following};
  if (bound.kind == From::current_row) return {To::current_row};

  const ExpressionPtr offset = scope.bind_constant(bound.offset, "The offset of a frame", ErrorCode::BAD_ARGUMENTS);
  const Type& type = offset->type();
  if ((!type.is_integer() && !type.is_float()) || offset->value().is_null() || compare(offset->value(), 0) < 0) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "The offset of a frame must be a number that is not negative, but it is {}.",
                to_sql(*bound.offset));
  }
  return {bound.kind == From::preceding ? To::preceding : To::following, offset->value()};
}

WindowFrame bind_frame(const std::optional<ast::Frame>& frame, Scope& scope) {
  if (!frame) return {};
  WindowFrame bound{.start = bind_bound(frame->begin, scope), .end = bind_bound(frame->end, scope)};
  if (frame->unit == ast::Frame::Unit::rows) bound.unit = WindowFrame::Unit::rows;
  if (frame->unit == ast::Frame::Unit::groups) bound.unit = WindowFrame::Unit::groups;
  return bound;
}

ExpressionPtr bind_window_call(const ast::Function& call, std::string text, ScopeBinder& binder) {
  Scope& scope = binder.scope();
  const ast::Window written = complete_window(*call.window, scope);
  plan::Window window;
  for (const ast::ExpressionPtr& key : written.partition_by) window.partition_by.push_back(scope.bind(key));
  for (const ast::OrderItem& item : written.order_by) {
    if (item.with_fill) refuse("WITH FILL in a window");
    window.order_by.push_back({scope.bind(item.expression), sort_order(item)});
  }

  const bool is_aggregate = is_aggregate_function(call.name);
  if (!is_aggregate && call.nulls == ast::NullsAction::ignore) refuse("IGNORE NULLS for " + call.name);
  Expressions arguments = bind_arguments(call, binder);
  WindowFunctionPtr function = bind_window_function(is_aggregate ? aggregate_name(call) : call.name,
                                                    bind_parameters(call, scope), plan::types_of(arguments));
  WindowFrame frame = bind_frame(written.frame, scope);
  ExpressionPtr column = scope.analysis().columns.make(result_type(*function), std::move(text));
  window.calls.push_back({std::move(column), std::move(arguments), std::move(function), std::move(frame)});
  return scope.deferred().add_window(std::move(window));
}

void require_arguments(const ast::Function& call, size_t most) {
  if (!call.arguments.empty() && call.arguments.size() <= most) return;
  throw Error(ErrorCode::NUMBER_OF_ARGUMENTS_DOESNT_MATCH, "{} takes {}, but it was given {}.", call.name,
              most == 1 ? "one argument" : fmt::format("1 to {} arguments", most), call.arguments.size());
}

}  // namespace

ExpressionPtr bind_special_call(const ast::ExpressionPtr& node, ScopeBinder& binder) {
  const auto& call = *node->as<ast::Function>();
  Scope& scope = binder.scope();
  if (call.window) return bind_window_call(call, column_name(*node), binder);

  if (call.name == "arrayJoin") {
    require_arguments(call, 1);
    return scope.deferred().add_array_join(bind_arguments(call, binder)[0]);
  }
  if (equals_ignoring_case(call.name, "grouping")) {
    require_arguments(call, 64);
    return scope.deferred().add_grouping(bind_arguments(call, binder));
  }
  if (call.name == "exists" && call.arguments.size() == 1 && call.arguments[0]->as<ast::Subquery>()) {
    return bind_exists_subquery(*call.arguments[0]->as<ast::Subquery>()->query, scope);
  }

  if (FunctionRegistry::instance().find(call.name)) return bind_node_fact(call, scope);
  if (is_window_function(call.name))
    throw Error(ErrorCode::BAD_ARGUMENTS, "The window function {} needs OVER.", call.name);
  if (!is_aggregate_function(call.name)) return nullptr;
  Expressions arguments = bind_arguments(call, binder);
  return scope.deferred().add_aggregate(column_name(*node), aggregate_name(call), bind_parameters(call, scope),
                                        std::move(arguments));
}

SortOrder sort_order(const ast::OrderItem& item) {
  if (!item.collation.empty()) refuse("COLLATE");
  return {item.descending, item.nulls_first.value_or(false)};
}

}  // namespace varve::analyzer
