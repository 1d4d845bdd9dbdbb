// expr/functions/arrays/members.h: the parts of a value that a dot can name.
#pragma once

#include <string_view>

#include "expr/expression.h"

namespace varve {

// A tuple's field, also inside arrays; a map's `keys` or `values`; an array's `size0`; a Nullable's `null`.
// Null if `base` has no such part.
ExpressionPtr make_member(const ExpressionPtr& base, std::string_view name);

// One expression for each field of a tuple.
Expressions fields_of(const ExpressionPtr& tuple);
ExpressionPtr reversed_tuple(const ExpressionPtr& tuple);  // The fields keep their names.

}  // namespace varve
