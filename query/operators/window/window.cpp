// The input is sorted once, on disk if need be. Runs of whole partitions are then computed apart, on all workers.
#include "query/operators/window.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "query/operators/shapes/blocking.h"
#include "query/operators/shapes/materialize.h"
#include "query/operators/sort.h"
#include "query/operators/spill/sorted_runs.h"
#include "query/operators/window/function.h"

namespace varve {
namespace {

// Cuts `order` into runs that end where a partition does.
std::vector<Rows> whole_partitions(const Chunk& input, Rows order, std::span<const SortKey> partition_by) {
  constexpr size_t kRunRows = 8 * kVectorRows;
  std::vector<Rows> runs;
  while (!order.empty()) {
    const uint32_t last = order[std::min(kRunRows, order.size()) - 1];
    const auto end = std::ranges::partition_point(
        order, [&](uint32_t row) { return compare_rows(input.columns, row, input.columns, last, partition_by) <= 0; });
    runs.emplace_back(order.begin(), end);
    order = {end, order.end()};
  }
  return runs;
}

Chunk with_results(const WindowRows& rows, const Window& window, const Execution& execution) {
  Chunk result = rows.chunk();
  for (const WindowCall& call : window.calls) {
    std::vector<Vector> arguments;
    arguments.reserve(call.arguments.size());
    for (const size_t position : call.arguments) arguments.push_back(result.columns[position]);
    result.columns.push_back(call.function->compute({rows, arguments, call.frame, execution}));
  }
  return result;
}

std::vector<SortKey> partition_keys(const Window& window) {
  std::vector<SortKey> keys;
  keys.reserve(window.partition_by.size());
  for (const size_t position : window.partition_by) keys.push_back({position});
  return keys;
}

// `order` lists whole partitions.
std::vector<Chunk> compute_window(const Chunk& input, Rows order, const Window& window, const Execution& execution) {
  const std::vector<SortKey> partition_by = partition_keys(window);
  const std::vector<Rows> runs = whole_partitions(input, order, partition_by);
  std::vector<Chunk> results(runs.size());
  execution.for_each(runs.size(), [&](size_t, size_t i) {
    results[i] = with_results(WindowRows(input.take(runs[i]), partition_by, window.order_by), window, execution);
  });
  return results;
}

// Computes the window over batches of sorted rows. Only a partition must fit in memory.
class WindowOverBatches {
 public:
  WindowOverBatches(ChunkGenerator batches, const Window& window, const Execution& execution)
      : batches_(std::move(batches)), window_(window), execution_(execution) {}

  std::optional<Chunk> operator()() {
    while (next_result_ == results_.size()) {
      results_.clear();
      next_result_ = 0;
      const std::vector<Chunk> whole = read_whole_partitions();
      if (whole.empty()) return std::nullopt;
      const Chunk rows = concatenate(whole);
      results_ = compute_window(rows, all_rows(rows), window_, execution_);
    }
    return std::move(results_[next_result_++]);
  }

 private:
  static std::vector<uint32_t> all_rows(const Chunk& chunk) {
    std::vector<uint32_t> rows(chunk.rows);
    std::iota(rows.begin(), rows.end(), 0);
    return rows;
  }

  // A batch's last partition may go on in the next batch, so it is held back.
  std::vector<Chunk> read_whole_partitions() {
    const std::vector<SortKey> keys = partition_keys(window_);
    while (std::optional<Chunk> batch = batches_()) {
      const std::vector<uint32_t> rows = all_rows(*batch);
      const auto precedes_last = [&](uint32_t row) {
        return compare_rows(batch->columns, row, batch->columns, batch->rows - 1, keys) != 0;
      };
      const size_t cut = std::ranges::partition_point(rows, precedes_last) - rows.begin();
      const bool goes_on =
          cut == 0 && (open_.empty() || compare_rows(open_[0].columns, 0, batch->columns, 0, keys) == 0);
      if (goes_on) {
        open_.push_back(std::move(*batch));
        continue;
      }
      open_.push_back(batch->slice(0, cut));
      return std::exchange(open_, {detach(batch->slice(cut, batch->rows - cut))});
    }
    return std::exchange(open_, {});
  }

  ChunkGenerator batches_;
  const Window& window_;
  const Execution& execution_;
  std::vector<Chunk> open_;  // The rows so far of one partition.
  std::vector<Chunk> results_;
  size_t next_result_ = 0;
};

SourcePtr sort_and_compute(Source& input, const Window& window, const Execution& execution) {
  std::vector<SortKey> keys = partition_keys(window);
  keys.insert(keys.end(), window.order_by.begin(), window.order_by.end());

  SortedRuns runs(keys, execution);
  const size_t result_bytes = window.calls.size() * sizeof(StringRef);
  const Overflow overflow{kSortBytesPerRow + result_bytes, [&](const Chunk& rows) { runs.add(rows); }};
  const auto [rows, spilled] = materialize(input, overflow, execution);
  if (spilled) {
    return make_generated(1,
                          [&, sorted = runs.merge()](size_t) { return WindowOverBatches(sorted, window, execution); });
  }
  if (!rows) return make_chunk_source({});
  return make_chunk_source(compute_window(*rows, sort_in_parallel(*rows, keys, execution), window, execution));
}

}  // namespace

SourcePtr make_window(SourcePtr input, Window window, const Execution& execution) {
  for (const WindowCall& call : window.calls) check_frame(call.frame, window);
  return make_blocking(std::move(input), [window = std::move(window), &execution](Source& rows) {
    return sort_and_compute(rows, window, execution);
  });
}

}  // namespace varve
