// expr/functions/general/comparison.h: what comparisons share with IN.
#pragma once

#include "expr/expression.h"

namespace varve {

// The constant that the string constant `text` spells, for comparing with values of `type`. It has that type, or a
// wider one if it is out of range, or stays a string if it names no member of an enum. Throws TYPE_MISMATCH.
ExpressionPtr read_operand(const ExpressionPtr& text, const Type& type);

}  // namespace varve
