#include "expr/expression.h"

#include <algorithm>

#include "core/hash.h"
#include "core/vector/binary.h"
#include "core/vector/builder.h"
#include "expr/function.h"
#include "expr/value_set.h"

namespace varve {
namespace {

// Every pass over a tree recurses, and visits a shared subtree as often as it occurs.
constexpr uint32_t kMaxDepth = 3000;
constexpr uint32_t kMaxNodes = 500'000;

std::string bytes_of(const Vector& constant) {
  std::string bytes;
  ByteWriter writer(bytes);
  write_binary(constant, 0, writer);
  return bytes;
}

uint64_t hash_of(const Vector& constant) {
  constexpr size_t kBytesWorthHashing = 4096;
  const size_t size = constant.byte_size();
  return size > kBytesWorthHashing && !constant.is_null(0) ? size : hash_bytes(bytes_of(constant));
}

bool same_members(const ValueSet* left, const ValueSet* right) {
  if (left == right) return true;
  if (!left || !right || left->size() != right->size() || left->type() != right->type()) return false;
  if (left->has_null() != right->has_null()) return false;
  std::vector<uint8_t> found(left->size());
  right->contains(left->members(), found.data());
  return std::find(found.begin(), found.end(), 0) == found.end();
}

Type integer_literal_type(const Value& value) {
  if (value.is<uint64_t>() || value.as<int64_t>() >= 0) {
    const auto number = value.as<uint64_t>();
    return Type::integer(false, number <= UINT8_MAX ? 1 : number <= UINT16_MAX ? 2 : number <= UINT32_MAX ? 4 : 8);
  }
  const auto number = value.as<int64_t>();
  return Type::integer(true, number >= INT8_MIN ? 1 : number >= INT16_MIN ? 2 : number >= INT32_MIN ? 4 : 8);
}

void collect_columns(const Expression& expression, std::vector<ColumnId>& ids) {
  if (expression.is_column()) ids.push_back(expression.column_id());
  const Expressions& arguments = expression.arguments();
  if (!expression.is_lambda()) {
    for (const ExpressionPtr& argument : arguments) collect_columns(*argument, ids);
    return;
  }
  for (const ColumnId id : columns_used(arguments.back())) {
    const auto is_parameter = [&](const ExpressionPtr& parameter) { return parameter->column_id() == id; };
    if (std::none_of(arguments.begin(), arguments.end() - 1, is_parameter)) ids.push_back(id);
  }
}

}  // namespace

Expression::Expression(Parts parts) : parts_(std::move(parts)) {
  hash_ = mix_hash(static_cast<uint64_t>(kind()), static_cast<uint64_t>(type().id()));
  if (is_column()) hash_ = mix_hash(hash_, column_id());
  if (is_constant()) hash_ = mix_hash(hash_, hash_of(constant()));
  if (is_call()) {
    hash_ = mix_hash(hash_, hash_bytes(name()));
    can_throw_ = function().can_throw;
    is_costly_ = function().is_costly;
    parts_.volatility = function().volatility;
  }
  for (const ExpressionPtr& argument : arguments()) {
    hash_ = mix_hash(hash_, argument->hash_);
    depth_ = std::max(depth_, argument->depth_ + 1);
    nodes_ = std::min(nodes_ + argument->nodes_, kMaxNodes + 1);
    can_throw_ |= argument->can_throw_ || argument->is_lambda();  // A lambda's arrays may differ in length.
    is_costly_ |= argument->is_costly_;
    parts_.volatility = std::max(parts_.volatility, argument->volatility());
  }
  if (depth_ > kMaxDepth) {
    throw Error(ErrorCode::TOO_DEEP_AST, "An expression is nested more than {} deep. Simplify it.", kMaxDepth);
  }
  if (nodes_ > kMaxNodes) {
    throw Error(ErrorCode::TOO_BIG_AST,
                "An expression has more than {} parts once its aliases are expanded. Simplify it.", kMaxNodes);
  }
}

const ValueSet* Expression::set() const { return is_call() ? function().set.get() : nullptr; }

bool Expression::operator==(const Expression& other) const {
  if (this == &other) return true;
  if (hash_ != other.hash_ || kind() != other.kind() || type() != other.type()) return false;
  if (is_column()) return column_id() == other.column_id();
  if (is_constant()) return bytes_of(constant()) == bytes_of(other.constant());
  return name() == other.name() &&
         std::equal(arguments().begin(), arguments().end(), other.arguments().begin(), other.arguments().end(),
                    SameExpression()) &&
         same_members(set(), other.set());
}

ExpressionPtr Expression::with_arguments(Expressions arguments) const {
  if (is_call()) return make_bound_call(name(), type(), std::move(arguments), function());
  return std::make_shared<Expression>(Parts{.kind = kind(), .type = type(), .arguments = std::move(arguments)});
}

ExpressionPtr make_column(ColumnId id, Type type, std::string label) {
  return std::make_shared<Expression>(
      Expression::Parts{.type = std::move(type), .name = std::move(label), .column_id = id});
}

ExpressionPtr make_constant(const Type& type, const Value& value) {
  return make_constant(make_vector(type, {value}), 0);
}

ExpressionPtr make_constant(const Vector& source, size_t row, Volatility volatility) {
  const Vector& base = source.base();
  return std::make_shared<Expression>(
      Expression::Parts{.kind = Expression::Kind::constant,
                        .type = source.type(),
                        .constant = base.size() == 1 ? base : Vector::constant(source, row, 1).base(),
                        .volatility = volatility});
}

ExpressionPtr make_lambda(Expressions parameters, ExpressionPtr body) {
  Type type = body->type();
  parameters.push_back(std::move(body));
  return std::make_shared<Expression>(
      Expression::Parts{.kind = Expression::Kind::lambda, .type = std::move(type), .arguments = std::move(parameters)});
}

ExpressionPtr make_literal(const Value& value) {
  if (value.is_null()) return make_constant(Type::null(), value);
  if (value.is<std::string>()) return make_constant(TypeId::string, value);
  if (value.is<double>()) return make_constant(TypeId::float64, value);
  if (value.is<Int128>()) return make_constant(TypeId::int128, value);
  if (value.is<UInt128>()) return make_constant(TypeId::uint128, value);
  if (value.is_number()) return make_constant(integer_literal_type(value), value);
  Expressions elements;
  for (const Value& element : value.list()) elements.push_back(make_literal(element));
  return make_call("array", std::move(elements));
}

Expressions split_conjuncts(const ExpressionPtr& condition) {
  if (!condition->is_call("and")) return {condition};
  Expressions conjuncts;
  for (const ExpressionPtr& argument : condition->arguments()) {
    for (ExpressionPtr& conjunct : split_conjuncts(argument)) conjuncts.push_back(std::move(conjunct));
  }
  return conjuncts;
}

ExpressionPtr make_conjunction(Expressions conditions) {
  if (conditions.empty()) return make_literal(1);
  return conditions.size() == 1 ? conditions[0] : make_call("and", std::move(conditions));
}

std::vector<ColumnId> columns_used(const ExpressionPtr& expression) { return columns_used(Expressions{expression}); }

std::vector<ColumnId> columns_used(const Expressions& expressions) {
  std::vector<ColumnId> ids;
  for (const ExpressionPtr& expression : expressions) collect_columns(*expression, ids);
  std::sort(ids.begin(), ids.end());
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

ExpressionPtr substitute(const ExpressionPtr& expression,
                         const std::function<ExpressionPtr(const ExpressionPtr&)>& replacement) {
  // A lambda and its parameters mean nothing outside their call, so they are never offered.
  const bool is_parameter = expression->is_column() && expression->column_id() >= kFirstLambdaParameter;
  if (!is_parameter && !expression->is_lambda()) {
    if (ExpressionPtr replaced = replacement(expression)) return replaced;
  }
  Expressions arguments;
  for (const ExpressionPtr& argument : expression->arguments()) arguments.push_back(substitute(argument, replacement));
  return arguments == expression->arguments() ? expression : expression->with_arguments(std::move(arguments));
}

Monotonicity monotonicity(const Expression& expression, const Expression& input) {
  if (expression == input) return Monotonicity::increasing;
  if (!expression.is_call() || expression.function().monotonicity == Monotonicity::none) return Monotonicity::none;
  const Expression* varying = nullptr;
  for (const ExpressionPtr& argument : expression.arguments()) {
    if (argument->is_constant()) continue;
    if (varying) return Monotonicity::none;
    varying = argument.get();
  }
  const Monotonicity inner = varying ? monotonicity(*varying, input) : Monotonicity::none;
  if (inner == Monotonicity::none) return inner;
  return inner == expression.function().monotonicity ? Monotonicity::increasing : Monotonicity::decreasing;
}

}  // namespace varve
