// formats/binary/valid_values.h: not every pattern of bytes is a value of its type.
#pragma once

#include "core/vector/vector.h"

namespace varve {

// Throws CastError for the first Bool, Enum, Decimal, date, time or aggregate state that its type does not have. One
// that lies under a NULL is overwritten instead, so `values` must be flat and not yet shared.
void require_valid_values(const Vector& values);

}  // namespace varve
