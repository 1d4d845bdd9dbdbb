#include "storage/scan/top_pruner.h"

#include <algorithm>
#include <numeric>

#include "storage/part/part_reader.h"
#include "storage/scan/column_ids.h"

namespace varve {

std::optional<TopPruner> TopPruner::make(const ScanRequest& request) {
  if (!request.bound) return std::nullopt;
  const Type type = scan_column_type(*request.schema, request.columns[request.bound_column]);
  const bool has_gaps = type.is_nullable() || type.is_float();
  if (!has_bounds(type) || (has_gaps && request.bound->order().nulls_first)) return std::nullopt;
  return TopPruner(request);
}

ExpressionPtr TopPruner::condition(const Value& bound) const {
  const ExpressionPtr input = reference_to(*request_.schema, column());
  return make_call(request_.bound->order().descending ? "greaterOrEquals" : "lessOrEquals",
                   {input, make_constant(input->type().plain(), bound)});
}

Value TopPruner::best_in(const PlannedGranule& granule) const {
  if (column().kind != ScanColumn::Kind::values) return {};
  const PartReader& part = request_.parts[granule.part].part->reader();
  const GranuleBounds* bounds = part.column_bounds(request_.schema->columns[column().column]);
  return bounds ? bounds->extremes.value(2 * granule.granule + request_.bound->order().descending) : Value();
}

void TopPruner::improve(Value& best, const PlannedGranule& granule) const {
  Value other = best_in(granule);
  if (sorts_before(other, best)) best = std::move(other);
}

bool TopPruner::sorts_before(const Value& left, const Value& right) const {
  if (left.is_null() || right.is_null()) return !right.is_null();
  return request_.bound->order().descending ? compare(left, right) > 0 : compare(left, right) < 0;
}

bool TopPruner::excludes(const PlannedGranule& granule) const {
  const std::optional<Value> present = bound();
  return present && sorts_before(*present, best_in(granule));
}

std::vector<uint32_t> TopPruner::best_first(std::span<const Value> bests) const {
  std::vector<uint32_t> order(bests.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](uint32_t left, uint32_t right) { return sorts_before(bests[left], bests[right]); });
  return order;
}

}  // namespace varve
