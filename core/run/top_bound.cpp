#include "core/run/top_bound.h"

#include <cmath>

namespace varve {
namespace {

bool is_gap(const Value& value) { return value.is_null() || (value.is<double>() && std::isnan(value.as<double>())); }

}  // namespace

int compare_in_order(const Value& left, const Value& right, SortOrder order) {
  const auto ascending = compare(left, right);
  if (ascending == 0) return 0;
  return (ascending < 0) == order.descending ? 1 : -1;
}

std::optional<TopKeys> TopBound::get() const {
  const std::lock_guard lock(mutex_);
  return bound_;
}

void TopBound::offer(TopKeys worst_kept) {
  if (is_gap(worst_kept.first)) return;
  if (is_gap(worst_kept.second)) worst_kept.second = {};
  const std::lock_guard lock(mutex_);
  int order = bound_ ? compare_in_order(worst_kept.first, bound_->first, order_) : -1;
  if (order == 0 && !worst_kept.second.is_null())
    order = bound_->second.is_null() ? -1 : compare_in_order(worst_kept.second, bound_->second, second_order_);
  if (order < 0) bound_ = std::move(worst_kept);
}

}  // namespace varve
