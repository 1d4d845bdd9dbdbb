// expr/functions/arrays/bitmaps.h: the functions of bitmaps, which are the states of groupBitmap.
#pragma once

#include "expr/registry.h"

namespace varve {

void register_bitmaps(FunctionRegistry& registry);

}  // namespace varve
