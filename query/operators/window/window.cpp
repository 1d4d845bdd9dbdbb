// The input is sorted once. Runs of whole partitions are then computed apart, on all workers.
#include "query/operators/window.h"

#include <algorithm>

#include "query/operators/shapes/blocking.h"
#include "query/operators/shapes/materialize.h"
#include "query/operators/sort.h"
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

std::vector<Chunk> compute_window(const Chunk& input, const Window& window, const Execution& execution) {
  std::vector<SortKey> keys;
  keys.reserve(window.partition_by.size() + window.order_by.size());
  for (const size_t position : window.partition_by) keys.push_back({position});
  keys.insert(keys.end(), window.order_by.begin(), window.order_by.end());
  const auto partition_by = std::span(keys).first(window.partition_by.size());

  const std::vector<uint32_t> order = sort_in_parallel(input, keys, execution);
  const std::vector<Rows> runs = whole_partitions(input, order, partition_by);
  std::vector<Chunk> results(runs.size());
  execution.for_each(runs.size(), [&](size_t, size_t i) {
    results[i] = with_results(WindowRows(input.take(runs[i]), partition_by, window.order_by), window, execution);
  });
  return results;
}

}  // namespace

SourcePtr make_window(SourcePtr input, Window window, const Execution& execution) {
  for (const WindowCall& call : window.calls) check_frame(call.frame, window);
  return make_blocking(std::move(input), [window = std::move(window), &execution](Source& source) {
    const std::optional<Chunk> rows = materialize(source, execution);
    return make_chunk_source(rows ? compute_window(*rows, window, execution) : std::vector<Chunk>());
  });
}

}  // namespace varve
