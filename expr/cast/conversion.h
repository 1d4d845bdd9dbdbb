// expr/cast/conversion.h: the steps that casts are made of.
//
// A step never throws for a value. It marks the rows that it could not convert, and the caller decides whether those
// are errors, NULLs, or were NULL anyway. Every source is flat.
#pragma once

#include <functional>

#include "expr/cast.h"

namespace varve {

enum class Strictness : uint8_t {
  wrap,   // Fails only where there is no value to give.
  range,  // Fails outside the target's range, but cuts fractional digits.
  exact,  // Fails if a number would change.
};

struct Conversion {
  Vector values;                             // Readable but meaningless in the rows that failed.
  Buffer failed;                             // An optional mask.
  std::function<Error(size_t row)> explain;  // If empty, the value was out of range.
};

// For any two types, Nullable and nested ones too. Throws if require_castable() does. Sets `explain` if a row failed.
Conversion try_cast(const Vector& source, const Type& target, Strictness strictness);

// Returns the values, or throws the CastError of the first row that failed.
Vector values_or_throw(Conversion conversion);

// The rest take types that are neither Nullable nor LowCardinality.

// Between the numbers that two fixed-width types are stored as, whatever the types mean by them.
Conversion convert_numbers(const Vector& source, const Type& target, Strictness strictness);
Vector wrap_numbers(const Vector& source, const Type& target);

// Between numbers of which at least one has a scale: a Decimal or a DateTime64.
Conversion convert_scaled(const Vector& source, const Type& target, Strictness strictness);

// To a date or a time, from another or from a number. Under `wrap`, values stop at the ends of the target.
Conversion convert_to_temporal(const Vector& source, const Type& target, Strictness strictness);
Conversion convert_interval(const Vector& source, const Type& target);

Conversion convert_to_string(const Vector& source, const Type& target);
Conversion convert_from_string(const Vector& source, const Type& target, Strictness strictness);

// Marks the rows of `stored`, which holds integers, that are outside [least, most], a range that includes 0.
Buffer outside_range(const Vector& stored, Int128 least, Int128 most);

Int128 power_of_ten(unsigned exponent);  // Up to 38.

// The Decimal with the most digits in `width` bytes.
Type decimal_of_width(size_t width, unsigned scale);

}  // namespace varve
