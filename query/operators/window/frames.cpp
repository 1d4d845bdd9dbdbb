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

// Cut to what no window reaches.
int64_t whole_distance(const FrameBound& bound) {
  constexpr double kTooFar = UINT32_MAX;
  return static_cast<int64_t>(std::clamp(distance(bound), -kTooFar, kTooFar));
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

// Sets the flag of each row that differs from the row before in one of `keys`.
void mark_changes(const Chunk& chunk, std::span<const SortKey> keys, std::span<uint8_t> flags) {
  for (const SortKey& key : keys) {
    const Vector& column = chunk.columns[key.column];
    const Type& type = column.type();
    if (!column.is_flat() || column.nulls() || !type.is_fixed_width() || type.is_float()) {
      for (size_t row = 1; row < chunk.rows; ++row)
        flags[row] = flags[row] || compare_rows(column, row - 1, column, row);
      continue;
    }
    dispatch_width(type.width(), [&]<typename T>() {
      const std::span<const T> values = column.values<T>();
      for (size_t row = 1; row < values.size(); ++row) flags[row] |= values[row] != values[row - 1];
    });
  }
}

// The runs of rows that begin at the flags. `run_of` gets each row's.
std::vector<RowRange> runs_from(std::span<const uint8_t> starts, std::span<uint32_t> run_of) {
  if (starts.empty()) return {};
  std::vector<RowRange> runs(1 + std::count(starts.begin() + 1, starts.end(), 1));
  uint32_t run = 0;
  for (uint32_t row = 0; row < starts.size(); ++row) {
    run += starts[row];
    run_of[row] = run;
    runs[run].end = row + 1;
  }
  for (size_t i = 1; i < runs.size(); ++i) runs[i].begin = runs[i - 1].end;
  return runs;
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
  std::vector<uint8_t> starts(chunk_.rows);
  mark_changes(chunk_, partition_by, starts);
  partitions_ = runs_from(starts, partition_of_);
  mark_changes(chunk_, order_by, starts);
  peer_groups_ = runs_from(starts, peer_group_of_);
}

std::vector<RowRange> WindowRows::frames(const WindowFrame& frame) const {
  const Edge start{frame.unit, frame.start, whole_distance(frame.start), false};
  const Edge end{frame.unit, frame.end, whole_distance(frame.end), true};
  std::vector<RowRange> frames(size());
  for (size_t row = 0; row < size(); ++row) {
    const uint32_t begin = find(start, row);
    frames[row] = {begin, std::max(begin, find(end, row))};
  }
  return frames;
}

inline uint32_t WindowRows::find(const Edge& edge, size_t row) const {
  const RowRange whole = partition(row);
  if (edge.unit == Unit::rows) return std::clamp<int64_t>(row + edge.distance + edge.is_end, whole.begin, whole.end);
  if (edge.unit == Unit::range && has_offset(edge.bound)) return edge_by_value(row, edge.bound, edge.is_end);

  const int64_t group = peer_group_of_[row] + edge.distance;
  if (group < peer_group_of_[whole.begin]) return whole.begin;
  if (group > peer_group_of_[whole.end - 1]) return whole.end;
  return edge.is_end ? peer_groups_[group].end : peer_groups_[group].begin;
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
