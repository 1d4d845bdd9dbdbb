// storage/encoding/deduplicate.h: finds the distinct strings of a segment.
#pragma once

#include "core/vector/vector.h"

namespace varve {

// The flat vector `strings` as a dictionary vector whose entries are distinct and in the order of their first rows.
// The entries have their own copy of the text, which lies together however scattered the rows' was.
Vector deduplicate(const Vector& strings);

}  // namespace varve
