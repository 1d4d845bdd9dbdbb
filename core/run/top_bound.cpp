#include "core/run/top_bound.h"

#include <cmath>

namespace varve {

std::optional<Value> TopBound::get() const {
  const std::lock_guard lock(mutex_);
  return bound_;
}

void TopBound::offer(const Value& worst_kept) {
  if (worst_kept.is_null() || (worst_kept.is<double>() && std::isnan(worst_kept.as<double>()))) return;
  const std::lock_guard lock(mutex_);
  const int direction = order_.descending ? -1 : 1;
  if (!bound_ || direction * compare(worst_kept, *bound_) < 0) bound_ = worst_kept;
}

}  // namespace varve
