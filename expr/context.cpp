#include "expr/context.h"

#include "config/settings.h"

namespace varve {

void FunctionContext::adopt(const Settings& settings) {
  transform_null_in = settings.transform_null_in;
  cast_keep_nullable = settings.cast_keep_nullable;
}

}  // namespace varve
