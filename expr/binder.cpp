#include "expr/binder.h"

#include <algorithm>
#include <utility>

#include "core/text/strings.h"
#include "expr/aggregates/aggregate_function.h"
#include "expr/evaluation/masks.h"
#include "expr/evaluator.h"
#include "expr/functions/arrays/members.h"
#include "expr/functions/typing.h"
#include "expr/registry.h"

namespace varve {
namespace {

// Aliases can make an expression deeper than the parser allowed its text to be.
constexpr size_t kMaxBindDepth = 2000;

// Runs `undo` at the end of the scope.
template <typename Undo>
struct Finally {
  Undo undo;
  ~Finally() { undo(); }
};
template <typename Undo>
Finally(Undo) -> Finally<Undo>;

void refuse_unless_scalar(const ast::Function& call) {
  if (call.window || (!FunctionRegistry::instance().find(call.name) && is_aggregate_function(call.name))) {
    throw Error(ErrorCode::ILLEGAL_AGGREGATION, "The {} function {} cannot be used here.",
                call.window ? "window" : "aggregate", call.name);
  }
  if (!call.parameters.empty() || call.nulls != ast::NullsAction::unspecified) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "Function {} takes one list of arguments and no modifiers.",
                FunctionRegistry::instance().get(call.name).name);
  }
}

// One type for each parameter: the arrays' elements, or the fields of a single array's tuples.
// The lambda of arrayFold first takes the accumulator, whose initial value follows the arrays.
std::vector<Type> parameter_types(size_t count, const std::string& function, const Expressions& arrays) {
  std::vector<Type> types;
  const bool folds = function == "arrayFold" && arrays.size() > 1;
  if (folds) types.push_back(arrays.back()->type());
  for (const ExpressionPtr& array : std::span(arrays).first(arrays.size() - folds)) {
    if (array->type().physical() != Physical::array) {
      throw Error(ErrorCode::ILLEGAL_TYPE_OF_ARGUMENT, "Argument {} of function {} must be an array, but it is {}.",
                  types.size() + 2 - folds, function, array->type().name());
    }
    types.push_back(array->type().element());
  }
  if (count > 1 && types.size() == 1 && types[0].id() == TypeId::tuple) types = std::vector(types[0].fields());
  if (types.empty() || types.size() != count) {
    throw Error(ErrorCode::ILLEGAL_TYPE_OF_ARGUMENT,
                "The lambda of function {} has {} parameters, but the arrays after it supply {}.", function, count,
                types.size());
  }
  return types;
}

class ColumnBinder : public Binder {
 public:
  ColumnBinder(const Columns& columns, const FunctionContext& context) : Binder(context), columns_(columns) {}

 private:
  // The longest run of leading parts that names a column wins, since a column's own name may hold dots.
  ExpressionPtr bind_identifier(const ast::Identifier& identifier) override {
    const std::span<const std::string> parts = identifier.parts;
    for (size_t count = parts.size(); count > 0; --count) {
      const std::string name = join(parts.first(count), ".");
      for (ColumnId id = 0; id < columns_.size(); ++id) {
        if (columns_[id].name != name) continue;
        if (auto found = bind_members(make_column(id, columns_[id].type, name), parts.subspan(count))) return found;
      }
    }
    if (ExpressionPtr call = bind_bare_call(identifier)) return call;
    std::vector<std::string> names;
    for (const Column& column : columns_) names.push_back(column.name);
    const std::string name = identifier.full_name();
    throw Error(ErrorCode::UNKNOWN_IDENTIFIER, "There is no column {}.{}", backquote(name), did_you_mean(name, names));
  }

  const Columns& columns_;
};

}  // namespace

ExpressionPtr Binder::bind(const ast::ExpressionPtr& node) {
  const Finally leave{[&] { --depth_; }};
  if (++depth_ > kMaxBindDepth) {
    throw Error(ErrorCode::TOO_DEEP_AST,
                "An expression is nested more than {} deep once its aliases are expanded. Simplify it.", kMaxBindDepth);
  }
  if (const auto* identifier = node->as<ast::Identifier>()) {
    if (ExpressionPtr parameter = bind_parameter(*identifier)) return parameter;
  }
  if (ExpressionPtr intercepted = intercept(node)) return intercepted;
  return bind_node(node);
}

ExpressionPtr Binder::bind_node(const ast::ExpressionPtr& node) {
  if (const auto* literal = node->as<ast::Literal>()) {
    return literal->is_bool ? make_constant(TypeId::boolean, literal->value) : make_literal(literal->value);
  }
  if (const auto* identifier = node->as<ast::Identifier>()) {
    ExpressionPtr parameter = bind_parameter(*identifier);
    return parameter ? parameter : bind_identifier(*identifier);
  }
  if (const auto* call = node->as<ast::Function>()) return bind_call(*call);
  if (const auto* subquery = node->as<ast::Subquery>()) return bind_subquery(*subquery);
  if (node->as<ast::Lambda>()) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "A lambda can only be the first argument of a function such as arrayMap.");
  }
  throw Error(ErrorCode::UNSUPPORTED_METHOD, "An asterisk cannot be used here. Name the columns.");
}

ExpressionPtr Binder::intercept(const ast::ExpressionPtr&) { return nullptr; }
ValueSetPtr Binder::bind_set(const Type&, const ast::ExpressionPtr&) { return nullptr; }
const ast::Lambda* Binder::find_lambda(const std::string&) { return nullptr; }

ExpressionPtr Binder::bind_bare_call(const ast::Identifier& identifier) const {
  static constexpr std::pair<std::string_view, std::string_view> kCalls[] = {{"CURRENT_DATE", "today"},
                                                                             {"CURRENT_TIMESTAMP", "now"},
                                                                             {"LOCALTIMESTAMP", "now"},
                                                                             {"CURRENT_USER", "currentUser"},
                                                                             {"CURRENT_DATABASE", "currentDatabase"}};
  for (const auto& [word, function] : kCalls) {
    if (equals_ignoring_case(word, identifier.full_name())) return make_call(function, {}, context_);
  }
  return nullptr;
}

ExpressionPtr Binder::bind_identifier(const ast::Identifier& identifier) {
  if (ExpressionPtr call = bind_bare_call(identifier)) return call;
  throw Error(ErrorCode::UNKNOWN_IDENTIFIER,
              "Only a constant can stand here, but {} is a name. Quote it if it is text.",
              backquote(identifier.full_name()));
}

ExpressionPtr Binder::bind_subquery(const ast::Subquery&) {
  throw Error(ErrorCode::NOT_IMPLEMENTED, "A subquery cannot be used here.");
}

ExpressionPtr Binder::bind_members(ExpressionPtr base, std::span<const std::string> path) const {
  for (const std::string& name : path) {
    base = make_member(base, name);
    if (!base) break;
  }
  return base;
}

const Binder::Parameter* Binder::find_parameter(const std::string& name) const {
  for (size_t index = parameters_.size(); index-- > 0;) {
    if (parameters_[index].name == name) return &parameters_[index];
  }
  return nullptr;
}

ExpressionPtr Binder::bind_parameter(const ast::Identifier& identifier) const {
  const Parameter* parameter = find_parameter(identifier.parts[0]);
  if (!parameter) return nullptr;
  if (parameter->value) return bind_members(parameter->value, std::span(identifier.parts).subspan(1));
  throw Error(ErrorCode::BAD_ARGUMENTS, "{} was given a lambda, so it can only be called or passed on.",
              backquote(parameter->name));
}

const ast::Lambda* Binder::lambda_named(const std::string& name) {
  const Parameter* parameter = find_parameter(name);
  return parameter && parameter->lambda ? parameter->lambda : find_lambda(name);
}

const ast::Lambda* Binder::as_lambda(const ast::Expression& node) {
  const auto* identifier = node.as<ast::Identifier>();
  if (!identifier) return node.as<ast::Lambda>();
  if (identifier->parts.size() > 1) return nullptr;
  const Parameter* parameter = find_parameter(identifier->parts[0]);
  return parameter ? parameter->lambda : find_lambda(identifier->parts[0]);
}

// arrayMap(f, a) is arrayMap(x -> f(x), a), if f is a function and names no value.
std::optional<ast::Lambda> Binder::function_as_lambda(std::span<const ast::ExpressionPtr> arguments) {
  const auto* name = arguments.size() > 1 ? arguments[0]->as<ast::Identifier>() : nullptr;
  if (!name || !FunctionRegistry::instance().find(name->full_name())) return std::nullopt;
  try {
    bind(arguments[0]);
    return std::nullopt;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::UNKNOWN_IDENTIFIER) throw;
  }
  ast::Lambda lambda;
  ast::Expressions parameters;
  for (size_t index = 1; index < arguments.size(); ++index)
    parameters.push_back(ast::make_identifier(lambda.parameters.emplace_back("x" + std::to_string(index))));
  lambda.body = ast::make_call(name->full_name(), std::move(parameters));
  return lambda;
}

ExpressionPtr Binder::bind_call(const ast::Function& call) {
  refuse_unless_scalar(call);
  if (const ast::Lambda* named = lambda_named(call.name)) return call_lambda(*named, call.arguments);

  const ScalarFunction& function = FunctionRegistry::instance().get(call.name);
  const std::string& name = function.name;
  const std::span<const ast::ExpressionPtr> nodes = call.arguments;
  if ((name == "in" || name == "notIn") && nodes.size() == 2) return bind_in(call, name == "notIn");
  if (name == "if" && nodes.size() == 3) return bind_if(call);

  const ast::Lambda* lambda = function.takes_lambda && !nodes.empty() ? as_lambda(*nodes[0]) : nullptr;
  const std::optional<ast::Lambda> implied =
      function.takes_lambda && !lambda ? function_as_lambda(nodes) : std::nullopt;
  if (implied) lambda = &*implied;
  Expressions arguments = bind_all(nodes.subspan(lambda ? 1 : 0));
  if (lambda) {
    const bool starts_with_count = name.starts_with("arrayPartial") && !arguments.empty();
    const Expressions arrays(arguments.begin() + starts_with_count, arguments.end());
    arguments.insert(arguments.begin(), bind_lambda(*lambda, name, arrays));
  }
  return make_call(name, std::move(arguments), context_);
}

Expressions Binder::bind_all(std::span<const ast::ExpressionPtr> nodes) {
  Expressions bound;
  bound.reserve(nodes.size());
  for (const ast::ExpressionPtr& node : nodes) bound.push_back(bind(node));
  return bound;
}

ExpressionPtr Binder::bind_in(const ast::Function& call, bool negated) {
  ExpressionPtr left = bind(call.arguments[0]);
  const ast::ExpressionPtr& right = call.arguments[1];
  const auto* identifier = right->as<ast::Identifier>();
  if (right->as<ast::Subquery>() || (identifier && !bind_parameter(*identifier))) {
    if (ValueSetPtr set = bind_set(left->type(), right)) {
      return make_in(std::move(left), std::move(set), negated, context_.transform_null_in);
    }
  }
  return make_call(call.name, {left, bind(right)}, context_);
}

// Under a constant condition the other branch need not be valid, as in if(n = 0, 0, intDiv(1, n)) for a constant n.
ExpressionPtr Binder::bind_if(const ast::Function& call) {
  Expressions arguments = {bind(call.arguments[0]), nullptr, nullptr};
  const bool is_decided = arguments[0]->is_constant() && is_plain_number(arguments[0]->type());
  const size_t chosen = is_decided && *truth_mask(arguments[0]->constant()).data() == 0 ? 2 : 1;
  const size_t other = 3 - chosen;
  arguments[chosen] = bind(call.arguments[chosen]);
  try {
    arguments[other] = bind(call.arguments[other]);
  } catch (const Error&) {
    if (!is_decided) throw;
    return arguments[chosen];
  }
  return make_call("if", std::move(arguments), context_);
}

ExpressionPtr Binder::bind_lambda(const ast::Lambda& lambda, const std::string& function, const Expressions& arrays) {
  const std::vector<std::string>& names = lambda.parameters;
  Expressions parameters;
  std::vector<Parameter> arguments;
  for (const Type& type : parameter_types(names.size(), function, arrays)) {
    // Numbering by position among the enclosing parameters makes equal lambdas equal, whatever their names.
    const ColumnId id = kFirstLambdaParameter + parameters_.size() + parameters.size();
    parameters.push_back(make_column(id, type, names[parameters.size()]));
    arguments.push_back({.value = parameters.back()});
  }
  return make_lambda(parameters, bind_body(lambda, std::move(arguments)));
}

ExpressionPtr Binder::call_lambda(const ast::Lambda& lambda, const ast::Expressions& arguments) {
  std::vector<Parameter> bound;
  for (const ast::ExpressionPtr& node : arguments) {
    Parameter argument{.lambda = as_lambda(*node)};
    if (!argument.lambda) argument.value = bind(node);
    bound.push_back(std::move(argument));
  }
  return bind_body(lambda, std::move(bound));
}

ExpressionPtr Binder::bind_body(const ast::Lambda& lambda, std::vector<Parameter> arguments) {
  const std::vector<std::string>& names = lambda.parameters;
  if (arguments.size() != names.size()) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "A lambda with {} parameters was given {} arguments.", names.size(),
                arguments.size());
  }
  const Finally leave{[&, outer = parameters_.size()] { parameters_.resize(outer); }};
  for (size_t index = 0; index < names.size(); ++index)
    parameters_.emplace_back(std::move(arguments[index])).name = names[index];
  return bind(lambda.body);
}

ExpressionPtr bind_to_columns(const ast::ExpressionPtr& node, const Columns& columns, const FunctionContext& context) {
  return ColumnBinder(columns, context).bind(node);
}

ExpressionPtr evaluate_constant(const ast::ExpressionPtr& node, const FunctionContext& context) {
  ExpressionPtr bound = Binder(context).bind(node);
  if (bound->is_constant()) return bound;
  return make_constant(Evaluator({bound}, {}).evaluate({.rows = 1}).columns[0], 0, Volatility::statement);
}

}  // namespace varve
