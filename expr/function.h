// expr/function.h: what a scalar function is made of.
//
// A function has a bind step, which runs once for each call in a statement: it checks the arguments' types, prepares
// what is constant, and returns a kernel. The kernel then runs on each batch of rows, from many threads at once.
// NULLs, dictionaries, constant folding and LowCardinality are handled around it.
#pragma once

#include <functional>
#include <limits>
#include <span>
#include <string>
#include <string_view>

#include "core/error.h"
#include "expr/expression.h"

namespace varve {

// Each argument is flat or constant, and at least one is flat; so a lone argument is always flat.
struct Batch {
  std::span<const Vector> arguments;
  size_t rows = 0;
  const Type& result_type;

  const Vector& operator[](size_t index) const { return arguments[index]; }
  size_t size() const { return arguments.size(); }
};

// Returns batch.rows values of batch.result_type, in any form.
using Kernel = std::function<Vector(const Batch& batch)>;

enum class Nulls : uint8_t {
  propagate,  // A NULL argument gives NULL. The function sees types that are not Nullable.
  visible,    // The function sees Nullable types and their masks.
};

struct BoundFunction {
  Type result_type;
  Kernel kernel;

  // Unless this is set, the kernel is also given meaningless values, from under NULLs and from rows not asked for.
  bool can_throw = false;
  bool is_costly = false;                          // Worth skipping for rows whose result is not needed.
  Monotonicity monotonicity = Monotonicity::none;  // In the only argument that is not constant, over all its values.

  bool takes_dictionaries = false;  // Spares flattening, for a kernel that reads through Vector::base_row().

  ExpressionPtr replacement;  // Stands for the call, in place of all the above.
  ValueSetPtr set;            // Of in and notIn.

  // Copied from the registration.
  Nulls nulls = Nulls::propagate;
  Volatility volatility = Volatility::none;
};

// The call is the same as `expression`: a constant, or other functions of CallSite::expression().
inline BoundFunction replace_with(ExpressionPtr expression) { return {.replacement = std::move(expression)}; }

// One call that is being bound. Every check throws an error that names the function and the argument.
class CallSite {
 public:
  static constexpr size_t kAnyCount = std::numeric_limits<size_t>::max();

  CallSite(std::string_view name, Expressions arguments, Nulls nulls, const FunctionContext& context);

  std::string_view name() const { return name_; }
  const FunctionContext& context() const { return context_; }
  size_t size() const { return arguments_.size(); }

  // As the kernel will see it: never LowCardinality, and Nullable only under Nulls::visible.
  // A lambda arrives as the array of its results.
  Type type(size_t index) const;
  const ExpressionPtr& expression(size_t index) const;
  const Expressions& expressions() const { return arguments_; }

  void require_count(size_t exactly) const { require_count(exactly, exactly); }
  void require_count(size_t least, size_t most) const;

  // `expected` reads as "a string" or "a date or a time".
  void require(size_t index, bool type_is_right, std::string_view expected) const;
  [[noreturn]] void refuse(size_t index, std::string_view expected) const;
  void require_string(size_t index) const { require(index, type(index).is_string(), "a string"); }
  void require_integer(size_t index) const { require(index, type(index).is_integer(), "an integer"); }
  void require_number(size_t index) const { require(index, type(index).is_number(), "a number"); }

  bool is_constant(size_t index) const { return expression(index)->is_constant(); }
  Value constant(size_t index) const;
  std::string constant_string(size_t index) const;
  int64_t constant_integer(size_t index) const;

  // Casts an argument before the kernel sees it. Under Nulls::propagate its NULLs stay NULLs.
  void convert(size_t index, const Type& target);

  // Replaces an argument; or adds one at the end, such as the default of an optional argument.
  void replace(size_t index, ExpressionPtr argument) { arguments_[index] = std::move(argument); }
  void append(ExpressionPtr argument) { arguments_.push_back(std::move(argument)); }

  // Binds another function in the same statement, for replace_with().
  ExpressionPtr call(std::string_view function, Expressions arguments) const;

 private:
  std::string_view name_;
  Expressions arguments_;
  Nulls nulls_;
  const FunctionContext& context_;
};

// A call of a function that is bound already; folded if it can be.
ExpressionPtr make_bound_call(std::string_view name, const Type& type, Expressions arguments, BoundFunction function);

using Bind = std::function<BoundFunction(CallSite& call)>;

}  // namespace varve
