// expr/functions/typing.h: rules for result types that several families of functions share.
#pragma once

#include <span>

#include "expr/function.h"

namespace varve {

Type nullable_if_possible(const Type& type);
Type low_cardinality_if_possible(const Type& type);

// Whether one argument is LowCardinality and all the others are constant.
bool passes_low_cardinality(const Expressions& arguments);

// An integer or a float: a number that has no scale.
inline bool is_plain_number(const Type& type) { return type.is_integer() || type.is_float(); }

// Twice the width, except that 64 bits do not grow.
inline size_t next_width(size_t width) { return width < 8 ? width * 2 : width; }

// A parameter for a lambda that a bind step makes. Its id is far above those of the lambdas that users write.
inline ExpressionPtr make_parameter(size_t index, const Type& type) {
  return make_column(kFirstLambdaParameter + (1U << 30) + index, type, "element");
}

// The type in which `values` can stand side by side, as the branches of if() do. Beyond common_type(), it mixes
// UInt64 with signed integers in Int128, and any number with a float in Float64. Throws NO_COMMON_TYPE.
Type unify(const Expressions& values);

// Converts the arguments at `indexes` to their unified type, which is returned as the kernel sees it.
Type unify_arguments(CallSite& call, std::span<const size_t> indexes);
Type unify_arguments(CallSite& call);

}  // namespace varve
