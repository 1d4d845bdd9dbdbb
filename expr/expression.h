// expr/expression.h: a scalar expression whose names and types are resolved.
//
// Invariants: a call whose arguments are all constant is folded, unless it varies by row as rand() does. A comparison
// with a constant has the constant on the right, already in the type of the left side if that type can hold it.
// Operators are calls under their function names: equals, less, and, not, plus, like, isNull, in, CAST.
//
// Immutable and thread-safe. Subtrees are shared freely.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/vector/vector.h"
#include "expr/cast.h"
#include "expr/context.h"

namespace varve {

// Names a column, uniquely within a query. Ids from kFirstLambdaParameter on belong to lambdas.
using ColumnId = uint32_t;
inline constexpr ColumnId kFirstLambdaParameter = 1U << 31;

class Expression;
class ValueSet;
struct BoundFunction;
using ExpressionPtr = std::shared_ptr<const Expression>;
using Expressions = std::vector<ExpressionPtr>;
using ValueSetPtr = std::shared_ptr<const ValueSet>;

// What a result depends on besides its arguments: nothing, the statement (now), or the row (rand).
enum class Volatility : uint8_t { none, statement, row };

// Not strict: toYYYYMM is increasing.
enum class Monotonicity : uint8_t { none, increasing, decreasing };

class Expression {
 public:
  enum class Kind : uint8_t { column, constant, call, lambda };

  // For the make_ functions below.
  struct Parts {
    Kind kind = Kind::column;
    Type type;
    std::string name;
    ColumnId column_id = 0;
    Vector constant;
    Expressions arguments;
    std::shared_ptr<const BoundFunction> function;
    Volatility volatility = Volatility::none;
  };
  explicit Expression(Parts parts);  // Throws TOO_DEEP_AST or TOO_BIG_AST.

  Kind kind() const { return parts_.kind; }
  bool is_column() const { return kind() == Kind::column; }
  bool is_constant() const { return kind() == Kind::constant; }
  bool is_call() const { return kind() == Kind::call; }
  bool is_call(std::string_view function) const { return is_call() && name() == function; }
  bool is_lambda() const { return kind() == Kind::lambda; }

  const Type& type() const { return parts_.type; }
  const std::string& name() const { return parts_.name; }  // A column's label, or a function's canonical name.
  ColumnId column_id() const { return parts_.column_id; }

  const Vector& constant() const { return parts_.constant; }  // Flat, with one row.
  Value value() const { return parts_.constant.value(0); }

  // Of a call. A lambda has its parameters here, as columns, and then its body; its type is the body's.
  const Expressions& arguments() const { return parts_.arguments; }
  const BoundFunction& function() const { return *parts_.function; }
  const ValueSet* set() const;  // The right side of in(x) and notIn(x); otherwise null.

  // These cover the whole tree, and what was folded into it.
  Volatility volatility() const { return parts_.volatility; }
  bool is_deterministic() const { return volatility() != Volatility::row; }  // Within one statement.
  bool can_throw() const { return can_throw_; }
  bool is_costly() const { return is_costly_; }  // Far slower than arithmetic, as LIKE is.

  // Structural. Columns compare by id, whatever their labels.
  bool operator==(const Expression& other) const;
  uint64_t hash() const { return hash_; }

  // The same call or lambda over other arguments, which have the types of the present ones.
  ExpressionPtr with_arguments(Expressions arguments) const;

  std::string to_string() const;  // For people: (a + 1) > toDate(b).

 private:
  Parts parts_;
  uint64_t hash_ = 0;
  uint32_t depth_ = 1;
  uint32_t nodes_ = 1;
  bool can_throw_ = false;
  bool is_costly_ = false;
};

// The hash and the equality of unordered containers that are keyed by structure.
struct SameExpression {
  size_t operator()(const ExpressionPtr& expression) const { return expression->hash(); }
  bool operator()(const ExpressionPtr& left, const ExpressionPtr& right) const { return *left == *right; }
};

ExpressionPtr make_column(ColumnId id, Type type, std::string label = {});
ExpressionPtr make_constant(const Type& type, const Value& value);
ExpressionPtr make_constant(const Vector& source, size_t row, Volatility volatility = Volatility::none);
ExpressionPtr make_lambda(Expressions parameters, ExpressionPtr body);

// Typed as a literal is: the narrowest integer, Float64, String, or an array of the elements' common type.
ExpressionPtr make_literal(const Value& value);

// Finds the function under any of its names and checks the arguments. The result may be another kind of expression.
ExpressionPtr make_call(std::string_view name, Expressions arguments, const FunctionContext& context = {});

// Returns `source` itself if it has the type already.
ExpressionPtr make_cast(ExpressionPtr source, const Type& target, CastMode mode = CastMode::wrap);

// `set` was built for the type of `left`. With `nulls_match`, NULL is a value like any other.
ExpressionPtr make_in(ExpressionPtr left, ValueSetPtr set, bool negated = false, bool nulls_match = false);

// The conditions that are joined by AND at the top of `condition`; and the reverse, which is constant 1 for none.
Expressions split_conjuncts(const ExpressionPtr& condition);
ExpressionPtr make_conjunction(Expressions conditions);

// Ascending and without repeats. The parameters of lambdas inside are left out.
std::vector<ColumnId> columns_used(const ExpressionPtr& expression);
std::vector<ColumnId> columns_used(const Expressions& expressions);

// Offers each subtree to `replacement`, outermost first, which returns one of the same type or null to look inside.
ExpressionPtr substitute(const ExpressionPtr& expression,
                         const std::function<ExpressionPtr(const ExpressionPtr&)>& replacement);

// How `expression` moves as its subtree `input` grows, if all else in it is constant. NULL and NaN are left aside.
Monotonicity monotonicity(const Expression& expression, const Expression& input);

}  // namespace varve
