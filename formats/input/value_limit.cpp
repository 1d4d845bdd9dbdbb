#include "formats/input/value_limit.h"

#include "config/config.h"

namespace varve {
namespace {

size_t limit = LimitsConfig().max_value_size;

}  // namespace

size_t max_value_size() { return limit; }

void set_max_value_size(size_t bytes) { limit = bytes; }

}  // namespace varve
