// expr/functions/numbers/string_bits.h: the bit functions on strings, whose first byte has the highest bits.
#pragma once

#include "expr/function.h"

namespace varve {

// For two FixedStrings of one length.
BoundFunction bind_bytewise(CallSite& call, char (*combine)(char, char));

BoundFunction bind_string_not(CallSite& call);
BoundFunction bind_string_bit_count(CallSite& call);

// A FixedString keeps its length. A String grows to the left, and shrinks to the right.
BoundFunction bind_string_shift(CallSite& call, bool to_left);

}  // namespace varve
