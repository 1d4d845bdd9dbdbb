#include "query/insert/batches.h"

#include <algorithm>

#include "core/memory/budget.h"
#include "query/insert/insert_turn.h"

namespace varve {
namespace {

// A batch becomes one part in each of its partitions. Larger ones mean fewer merges, and more memory.
constexpr size_t kMaxBatchRows = 4 << 20;
constexpr size_t kMaxBatchBytes = 256 << 20;
constexpr size_t kMinBatchBytes = 4 << 20;

// Writing a batch takes a few times its size, and more INSERTs may start while it is read.
size_t batch_limit(size_t available) {
  const size_t shares = 4 * std::max<size_t>(InsertTurn::running(), 2);
  return std::clamp(available / shares, kMinBatchBytes, kMaxBatchBytes);
}

}  // namespace

SelectReader::SelectReader(SelectResult result, std::vector<size_t> positions, const Execution& execution)
    : result_(std::move(result)), positions_(std::move(positions)), reader_(*result_.rows, execution) {}

std::optional<InputChunk> SelectReader::next() {
  std::optional<Chunk> chunk = reader_.next();
  if (!chunk) return std::nullopt;
  if (positions_.empty()) return InputChunk{.chunk = std::move(*chunk)};
  InputChunk input{.chunk = {.rows = chunk->rows}};
  for (const size_t position : positions_) input.chunk.columns.push_back(std::move(chunk->columns[position]));
  return input;
}

// Strings may keep far more memory alive than they show, so the budget's growth counts too.
std::vector<InputChunk> read_batch(FormatReader& reader, const Execution& execution) {
  const std::shared_ptr<MemoryBudget>& budget = MemoryBudget::current();
  const size_t used_before = budget ? budget->used() : 0;
  const size_t available = available_memory();
  const auto holds_too_much = [&] { return budget && budget->used() > used_before + batch_limit(available); };

  std::vector<InputChunk> batch;
  for (size_t rows = 0, bytes = 0; rows < kMaxBatchRows && bytes < batch_limit(available);) {
    execution.check();
    std::optional<InputChunk> input = reader.next();
    if (!input) break;
    rows += input->chunk.rows;
    bytes += input->chunk.byte_size();
    batch.push_back(std::move(*input));
    if (holds_too_much()) break;
  }
  return batch;
}

}  // namespace varve
