#include "storage/scan/top_pruner.h"

#include <algorithm>
#include <numeric>

#include "storage/part/part_reader.h"
#include "storage/scan/column_ids.h"

namespace varve {
namespace {

bool has_useful_bounds(const ScanRequest& request, size_t column, SortOrder order) {
  const Type type = scan_column_type(*request.schema, request.columns[column]);
  const bool has_gaps = type.is_nullable() || type.is_float();
  return has_bounds(type) && !(has_gaps && order.nulls_first);
}

int compare_bests(const Value& left, const Value& right, SortOrder order) {
  if (left.is_null() || right.is_null()) return int{right.is_null()} - int{left.is_null()};
  return compare_in_order(left, right, order);
}

}  // namespace

std::optional<TopPruner> TopPruner::make(const ScanRequest& request) {
  if (!request.bound || !has_useful_bounds(request, request.bound_column, request.bound->order())) return std::nullopt;
  return TopPruner(request);
}

TopPruner::TopPruner(const ScanRequest& request) : request_(request) {
  const std::optional<size_t> second = request.second_bound_column;
  if (second && has_useful_bounds(request, *second, request.bound->second_order())) second_column_ = second;
}

std::optional<Value> TopPruner::bound() const {
  std::optional<TopKeys> present = request_.bound->get();
  return present ? std::optional(std::move(present->first)) : std::nullopt;
}

ExpressionPtr TopPruner::condition(const Value& bound) const {
  const ExpressionPtr input = reference_to(*request_.schema, request_.columns[request_.bound_column]);
  return make_call(request_.bound->order().descending ? "greaterOrEquals" : "lessOrEquals",
                   {input, make_constant(input->type().plain(), bound)});
}

Value TopPruner::best_in(const PlannedGranule& granule, size_t column, SortOrder order) const {
  const ScanColumn& scanned = request_.columns[column];
  if (scanned.kind != ScanColumn::Kind::values) return {};
  const PartReader& part = request_.parts[granule.part].part->reader();
  const GranuleBounds* bounds = part.column_bounds(request_.schema->columns[scanned.column]);
  return bounds ? bounds->extremes.value(2 * granule.granule + order.descending) : Value();
}

TopKeys TopPruner::best_in(const PlannedGranule& granule) const {
  return {best_in(granule, request_.bound_column, request_.bound->order()),
          second_column_ ? best_in(granule, *second_column_, request_.bound->second_order()) : Value()};
}

void TopPruner::improve(TopKeys& best, const PlannedGranule& granule) const {
  TopKeys other = best_in(granule);
  if (sorts_before(other, best)) best = std::move(other);
}

bool TopPruner::sorts_before(const TopKeys& left, const TopKeys& right) const {
  const int order = compare_bests(left.first, right.first, request_.bound->order());
  return (order != 0 ? order : compare_bests(left.second, right.second, request_.bound->second_order())) < 0;
}

bool TopPruner::excludes(const PlannedGranule& granule) const {
  const std::optional<TopKeys> present = request_.bound->get();
  if (!present) return false;
  TopKeys best = best_in(granule);
  if (present->second.is_null()) best.second = {};  // Any row that ties on the first key may then be better.
  return sorts_before(*present, best);
}

std::vector<uint32_t> TopPruner::best_first(std::span<const TopKeys> bests) const {
  std::vector<uint32_t> order(bests.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](uint32_t left, uint32_t right) { return sorts_before(bests[left], bests[right]); });
  return order;
}

}  // namespace varve
