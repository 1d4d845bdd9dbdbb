// storage/encoding/numbers.h: every fixed-width layout, reduced to arrays of integers.
//
// A 128-bit value is two 64-bit arrays. Floats that are short decimals are scaled by a power of ten, with a list of
// the ones that do not come back exactly; other floats are stored by their bits.
#pragma once

#include <string>

#include "core/io/bytes.h"
#include "core/vector/vector.h"

namespace varve {

// `values` is flat. Its NULL mask is ignored.
void encode_numbers(const Vector& values, std::string& out);

// The result is flat, or constant if the encoding shows at once that all the values are equal.
Vector decode_numbers(ByteReader& in, const Type& type, size_t count);

}  // namespace varve
