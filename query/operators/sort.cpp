#include "query/operators/sort.h"

#include <algorithm>
#include <numeric>

#include "core/memory/budget.h"
#include "core/types/dispatch.h"
#include "query/operators/limit.h"
#include "query/operators/shapes/blocking.h"
#include "query/operators/shapes/materialize.h"
#include "query/operators/spill/sorted_runs.h"
#include "query/operators/string_ranks.h"

namespace varve {
namespace {

// Rows that divide the order into `count` ranges of about the same size.
std::vector<uint32_t> choose_splitters(const Chunk& keys_only, std::span<const SortKey> keys, size_t count) {
  constexpr size_t kSamplesPerRange = 256;
  std::vector<uint32_t> sample(count * kSamplesPerRange);
  for (size_t i = 0; i < sample.size(); ++i) sample[i] = i * keys_only.rows / sample.size();
  const std::vector<uint32_t> order = sort_rows(keys_only.take(sample).columns, sample.size(), keys);

  std::vector<uint32_t> splitters;
  for (size_t i = 1; i < count; ++i) splitters.push_back(sample[order[i * kSamplesPerRange]]);
  return splitters;
}

bool is_plain_integer(const Vector& column) {
  return column.is_flat() && !column.nulls() && column.type().is_fixed_width() && !column.type().is_float();
}

// The sort is stable, so a last key that the rows already follow, such as their time, decides nothing.
std::span<const SortKey> without_followed_keys(const Chunk& chunk, std::span<const SortKey> keys) {
  for (; !keys.empty(); keys = keys.first(keys.size() - 1)) {
    const Vector& column = chunk.columns[keys.back().column];
    if (keys.back().order.descending || !is_plain_integer(column)) break;
    const auto is_sorted = [&]<typename T>() { return std::ranges::is_sorted(column.values<T>()); };
    if (!dispatch_integer(column.type().physical(), is_sorted)) break;
  }
  return keys;
}

// For `count` rows from `first`, how many of the splitters do not come after each.
std::vector<uint16_t> find_ranges(const Chunk& chunk, std::span<const SortKey> keys, Rows splitters, size_t first,
                                  size_t count) {
  std::vector<uint16_t> ranges(count);
  const auto rank_all = [&](auto comes_before) {
    for (size_t i = 0; i < count; ++i) {
      ranges[i] = std::ranges::upper_bound(splitters, first + i, comes_before) - splitters.begin();
    }
  };
  const auto by_all_keys = [&](uint32_t left, uint32_t right) {
    return compare_rows(chunk.columns, left, chunk.columns, right, keys) < 0;
  };
  const Vector& leading = chunk.columns[keys[0].column];
  if (!is_plain_integer(leading)) {
    rank_all(by_all_keys);
    return ranges;
  }
  dispatch_integer(leading.type().physical(), [&]<typename T>() {
    rank_all([&, values = leading.values<T>(), descending = keys[0].order.descending](uint32_t left, uint32_t right) {
      return values[left] == values[right] ? by_all_keys(left, right) : (values[left] < values[right]) != descending;
    });
  });
  return ranges;
}

// The best `count` rows that one worker has seen, and others that are still to be weeded out.
class TopRows {
 public:
  TopRows(std::span<const SortKey> keys, size_t count, TopBound* bound) : keys_(keys), count_(count), bound_(bound) {}

  void add(const Chunk& chunk) {
    Chunk candidates = worst_ ? chunk.take(better_than_worst(chunk)) : chunk;
    if (candidates.rows == 0) return;
    rows_ += candidates.rows;
    // A few survivors must not keep a whole decoded segment alive for long.
    chunks_.push_back(worst_ || candidates.rows < count_ ? detach(candidates) : std::move(candidates));
    if (rows_ >= (worst_ ? 2 * count_ : count_)) weed_out();
  }

  std::vector<Chunk>& chunks() { return chunks_; }

 private:
  void weed_out() {
    const Chunk all = concatenate(chunks_);
    const std::vector<uint32_t> order = sort_rows(all.columns, all.rows, keys_);
    chunks_ = {detach(all.take(Rows(order).first(count_)))};
    rows_ = count_;
    worst_ = chunks_[0].slice(count_ - 1, 1);
    if (bound_) bound_->offer({worst_key(0), worst_key(1)});
  }

  Value worst_key(size_t index) const {
    if (index >= keys_.size()) return {};
    const Vector& column = worst_->columns[keys_[index].column];
    return column.type().is_nested() ? Value() : column.value(0);
  }

  std::vector<uint32_t> better_than_worst(const Chunk& chunk) const {
    std::vector<uint32_t> rows = not_worse_in_first_key(chunk.columns[keys_[0].column]);
    std::erase_if(rows, [&](uint32_t row) { return compare_rows(chunk.columns, row, worst_->columns, 0, keys_) >= 0; });
    return rows;
  }

  // A cheap first pass, which nearly every row fails. It lets NULL and NaN through.
  std::vector<uint32_t> not_worse_in_first_key(const Vector& column) const {
    const Vector& worst = worst_->columns[keys_[0].column];
    std::vector<uint32_t> rows;
    if (column.type().is_nested() || worst.is_null(0)) {
      rows.resize(column.size());
      std::iota(rows.begin(), rows.end(), 0);
      return rows;
    }
    const Vector flat = column.flatten();
    const uint8_t* nulls = flat.nulls();
    const bool descending = keys_[0].order.descending;
    dispatch_scalar(flat.type().physical(), [&]<typename T>() {
      const T limit = worst.values<T>()[0];
      const auto values = flat.values<T>();
      const bool keeps_ties = keys_.size() > 1 || std::is_floating_point_v<T>;
      for (uint32_t row = 0; row < values.size(); ++row) {
        const T& lower = descending ? limit : values[row];
        const T& higher = descending ? values[row] : limit;
        if ((keeps_ties ? !(higher < lower) : lower < higher) || (nulls && nulls[row])) rows.push_back(row);
      }
    });
    return rows;
  }

  std::span<const SortKey> keys_;
  size_t count_;
  TopBound* bound_;
  std::vector<Chunk> chunks_;
  size_t rows_ = 0;
  std::optional<Chunk> worst_;
};

SourcePtr first_in_order(std::optional<Chunk> rows, std::span<const SortKey> keys, size_t count,
                         const Execution& execution) {
  if (!rows) return make_chunk_source({});
  std::vector<uint32_t> order = sort_in_parallel(*rows, keys, execution);
  order.resize(std::min(count, order.size()));
  return make_gather_source(std::move(*rows), std::move(order));
}

SourcePtr sort_all(Source& input, const std::vector<SortKey>& keys, size_t count, const Execution& execution) {
  SortedRuns runs(keys, execution);
  const Overflow overflow{kSortBytesPerRow, [&](const Chunk& rows) { runs.add(rows, count); }};
  Materialized all = materialize(input, overflow, execution);
  if (!all.spilled) return first_in_order(std::move(all.rows), keys, count, execution);
  return make_limit(make_generated(1, [merged = runs.merge()](size_t) { return merged; }), 0, count, execution);
}

}  // namespace

// Splits the rows into ranges of the order, which are then sorted apart.
std::vector<uint32_t> sort_in_parallel(const Chunk& chunk, std::span<const SortKey> keys, const Execution& execution) {
  constexpr size_t kRowsPerTask = 64 << 10;
  keys = without_followed_keys(chunk, keys);
  const size_t ranges = std::min(execution.workers(), chunk.rows / kRowsPerTask);
  if (ranges == 0 || keys.empty()) return sort_rows(chunk.columns, chunk.rows, keys);

  Chunk keys_only{.rows = chunk.rows};
  std::vector<SortKey> own_keys;
  for (const SortKey& key : keys) {
    // A later key is compared only where the earlier ones tie, which is too seldom to pay for ranking it.
    const Vector& column = chunk.columns[key.column];
    const std::optional<Vector> ranks = own_keys.empty() ? rank_strings(column, key.order, execution) : std::nullopt;
    own_keys.push_back({keys_only.columns.size(), ranks ? SortOrder() : key.order});
    keys_only.columns.push_back(ranks.value_or(column));
  }
  if (ranges == 1) return sort_rows(keys_only.columns, chunk.rows, own_keys);

  const std::vector<uint32_t> splitters = choose_splitters(keys_only, own_keys, ranges);
  const size_t tasks = (chunk.rows + kRowsPerTask - 1) / kRowsPerTask;
  std::vector<std::vector<std::vector<uint32_t>>> found(tasks, std::vector<std::vector<uint32_t>>(ranges));
  execution.for_each(tasks, [&](size_t, size_t task) {
    size_t row = task * kRowsPerTask;
    const size_t count = std::min(kRowsPerTask, chunk.rows - row);
    for (const uint16_t range : find_ranges(keys_only, own_keys, splitters, row, count))
      found[task][range].push_back(row++);
  });

  std::vector<uint32_t> order;
  order.reserve(chunk.rows);
  std::vector<size_t> starts = {0};
  for (size_t range = 0; range < ranges; ++range) {
    for (const auto& task : found) order.insert(order.end(), task[range].begin(), task[range].end());
    starts.push_back(order.size());
  }
  execution.for_each(ranges, [&](size_t, size_t range) {
    const auto rows = std::span(order).subspan(starts[range], starts[range + 1] - starts[range]);
    std::vector<uint32_t> sorted = sort_rows(keys_only.take(rows).columns, rows.size(), own_keys);
    for (uint32_t& row : sorted) row = rows[row];
    std::ranges::copy(sorted, rows.begin());
  });
  return order;
}

SourcePtr make_sort(SourcePtr input, std::vector<SortKey> keys, const Execution& execution) {
  return make_blocking(std::move(input), [keys = std::move(keys), &execution](Source& rows) {
    return sort_all(rows, keys, SIZE_MAX, execution);
  });
}

SourcePtr make_top(SourcePtr input, std::vector<SortKey> keys, size_t count, std::shared_ptr<TopBound> bound,
                   const Execution& execution) {
  if (count == 0) return make_chunk_source({});
  VARVE_ASSERT(!keys.empty());
  return make_blocking(std::move(input), [keys = std::move(keys), count, bound = std::move(bound),
                                          &execution](Source& rows) {
    // Each worker holds a few times `count` rows, of a size that is not known yet.
    constexpr size_t kMostWeeded = 1 << 18;
    constexpr size_t kAssumedBytesPerRow = 2 << 10;
    if (count > kMostWeeded || should_spill(0, count * execution.workers() * kAssumedBytesPerRow)) {
      return sort_all(rows, keys, count, execution);
    }

    std::vector<TopRows> tops(execution.workers(), TopRows(keys, count, bound.get()));
    consume_in_parallel(rows, execution, [&](size_t worker, size_t, const Chunk& chunk) { tops[worker].add(chunk); });
    std::vector<Chunk> chunks;
    for (TopRows& top : tops) std::ranges::move(top.chunks(), std::back_inserter(chunks));
    return first_in_order(chunks.empty() ? std::nullopt : std::optional(concatenate(chunks)), keys, count, execution);
  });
}

}  // namespace varve
