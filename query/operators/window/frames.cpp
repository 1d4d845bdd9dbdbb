#include "query/operators/window/frames.h"

#include <algorithm>
#include <cmath>

#include "core/types/dispatch.h"

namespace varve {
namespace {

using Kind = FrameBound::Kind;
using Unit = WindowFrame::Unit;

bool has_offset(const FrameBound& bound) { return bound.kind == Kind::preceding || bound.kind == Kind::following; }

// How far a bound lies after the current row.
double distance(const FrameBound& bound) {
  switch (bound.kind) {
    case Kind::unbounded_preceding: return -INFINITY;
    case Kind::preceding: return -bound.offset.as<double>();
    case Kind::current_row: return 0;
    case Kind::following: return bound.offset.as<double>();
    default: return INFINITY;
  }
}

void check_offset(const FrameBound& bound, Unit unit, const Window& window) {
  if (!has_offset(bound)) return;
  const bool is_whole = bound.offset.is_number() && !bound.offset.is<double>();
  if (!bound.offset.is_number() || !(bound.offset.as<double>() >= 0) || (unit != Unit::range && !is_whole)) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "The offset of a window frame must be an integer that is not negative");
  }
  if (unit != Unit::range) return;
  if (window.order_by.size() != 1) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "A RANGE frame with an offset needs exactly one ORDER BY key, not {}",
                window.order_by.size());
  }
  const Type& key = window.input_types[window.order_by[0].column];
  if (!(key.is_number() || key.is_temporal()) || key.scale() > 0 || key.width() > 8) {
    throw Error(ErrorCode::NOT_IMPLEMENTED, "A RANGE frame with an offset is not implemented for {}", key.name());
  }
}

}  // namespace

void check_frame(const WindowFrame& frame, const Window& window) {
  check_offset(frame.start, frame.unit, window);
  check_offset(frame.end, frame.unit, window);
  if (frame.start.kind == Kind::unbounded_following || frame.end.kind == Kind::unbounded_preceding ||
      distance(frame.start) > distance(frame.end)) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "A window frame must not end before it starts");
  }
}

WindowRows::WindowRows(Chunk sorted, std::span<const SortKey> partition_by, std::span<const SortKey> order_by)
    : chunk_(std::move(sorted)), order_by_(order_by), partition_of_(chunk_.rows), peer_group_of_(chunk_.rows) {
  for (uint32_t row = 0; row < chunk_.rows; ++row) {
    const auto differs = [&](std::span<const SortKey> keys) {
      return row == 0 || compare_rows(chunk_.columns, row - 1, chunk_.columns, row, keys) != 0;
    };
    const bool starts_partition = differs(partition_by);
    if (starts_partition) partitions_.push_back({row, row});
    if (starts_partition || differs(order_by)) peer_groups_.push_back({row, row});
    partitions_.back().end = peer_groups_.back().end = row + 1;
    partition_of_[row] = partitions_.size() - 1;
    peer_group_of_[row] = peer_groups_.size() - 1;
  }
}

std::vector<RowRange> WindowRows::frames(const WindowFrame& frame) const {
  std::vector<RowRange> frames(size());
  for (size_t row = 0; row < size(); ++row) {
    const uint32_t begin = edge(row, frame.unit, frame.start, false);
    frames[row] = {begin, std::max(begin, edge(row, frame.unit, frame.end, true))};
  }
  return frames;
}

uint32_t WindowRows::edge(size_t row, Unit unit, const FrameBound& bound, bool is_end) const {
  const RowRange whole = partition(row);
  if (unit == Unit::rows) return std::clamp<double>(row + distance(bound) + is_end, whole.begin, whole.end);
  if (unit == Unit::range && has_offset(bound)) return edge_by_value(row, bound, is_end);

  const double group = peer_group(row) + distance(bound);
  if (group < peer_group(whole.begin)) return whole.begin;
  if (group > peer_group(whole.end - 1)) return whole.end;
  const RowRange peers = peer_groups_[static_cast<size_t>(group)];
  return is_end ? peers.end : peers.begin;
}

uint32_t WindowRows::edge_by_value(size_t row, const FrameBound& bound, bool is_end) const {
  const auto [position, order] = order_by_[0];
  const Vector& key = chunk_.columns[position];
  return dispatch_number(key.type().physical(), [&, order = order]<typename T>() {
    using Exact = std::conditional_t<std::is_floating_point_v<T>, double, long double>;  // Holds any 64-bit integer.
    const auto values = key.values<T>();
    const auto is_missing = [&](size_t at) { return key.is_null(at) || std::isnan(static_cast<double>(values[at])); };
    if (is_missing(row)) return is_end ? peers(row).end : peers(row).begin;

    const Exact direction = order.descending ? -1 : 1;
    const Exact offset = bound.offset.as<Exact>() * (bound.kind == Kind::preceding ? -1 : 1);
    const Exact target = direction * static_cast<Exact>(values[row]) + offset;
    const auto is_before_edge = [&](const T& value) {
      if (is_missing(&value - values.data())) return order.nulls_first;
      return is_end ? direction * static_cast<Exact>(value) <= target : direction * static_cast<Exact>(value) < target;
    };
    const RowRange whole = partition(row);
    const auto found = std::partition_point(values.begin() + whole.begin, values.begin() + whole.end, is_before_edge);
    return static_cast<uint32_t>(found - values.begin());
  });
}

}  // namespace varve
