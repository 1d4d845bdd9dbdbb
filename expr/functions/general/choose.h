// expr/functions/general/choose.h: picks each row from one of two vectors.
#pragma once

#include "core/vector/vector.h"

namespace varve {

// `if_set` where `mask` is 1, and `otherwise` elsewhere. Both have any form and the layout of `type`.
Vector choose(const Type& type, const Buffer& mask, const Vector& if_set, const Vector& otherwise);

}  // namespace varve
