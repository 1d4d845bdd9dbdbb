// Rows with the same frame share one result. Short frames are aggregated many at a time, each from nothing. A long
// frame that only adds rows to the one before continues its state, so a running total takes linear time.
// Long frames that slide are put together from the states of blocks.
#include <algorithm>
#include <numeric>

#include "query/operators/window/function.h"
#include "query/operators/window/state_tree.h"

namespace varve {
namespace {

constexpr size_t kShortFrame = 32;
constexpr size_t kFramesInBatch = 256;

class FrameAggregator {
 public:
  FrameAggregator(const AggregateFunction& function, const WindowInput& input)
      : function_(function),
        input_(input),
        arguments_{{input.arguments.begin(), input.arguments.end()}, input.rows.size()} {}

  void add_short(std::span<const RowRange> frames, VectorBuilder& results) const {
    Batch batch(function_, frames.size());
    add_rows(frames, batch);
    function_.finish({batch.states}, results);
  }

  void add_from_tree(std::span<const RowRange> frames, const StateTree& tree, VectorBuilder& results) const {
    constexpr uint32_t kBlock = StateTree::kFanOut;
    std::vector<RowRange> heads;
    std::vector<RowRange> tails;
    for (const auto [begin, end] : frames) {
      heads.push_back({begin, std::min(end, (begin + kBlock - 1) / kBlock * kBlock)});
      tails.push_back({std::max(heads.back().end, end / kBlock * kBlock), end});
    }
    Batch batch(function_, frames.size());
    add_rows(heads, batch);
    for (size_t i = 0; i < frames.size(); ++i) tree.add(batch.states[i], {heads[i].end, tails[i].begin}, batch.arena);
    add_rows(tails, batch);
    function_.finish({batch.states}, results);
  }

  const Chunk& arguments() const { return arguments_; }

  // Takes the first of `frames` and some more with the same start, and returns how many.
  size_t add_long(std::span<const RowRange> frames, VectorBuilder& results) {
    const RowRange first = frames[0];
    if (!state_ || first.begin != aggregated_.begin) {
      state_ = Buffer::zeroed(function_.state_size());
      arena_ = std::make_unique<Arena>();
      aggregated_ = {first.begin, first.begin};
    }
    char* const state = state_.data();
    while (first.end - aggregated_.end > kShortFrame) {
      const size_t count = std::min<size_t>(kVectorRows, first.end - aggregated_.end);
      if (count == kVectorRows) input_.execution.check();
      function_.add_all(state, arguments_.slice(aggregated_.end, count).columns, count, *arena_);
      aggregated_.end += count;
    }

    std::vector<uint32_t> ends;
    for (const RowRange frame : frames) {
      if (frame.begin != first.begin || frame.end - first.end > kVectorRows) break;
      ends.push_back(frame.end - aggregated_.end);
    }
    function_.add_running(state, arguments_.slice(aggregated_.end, ends.back()).columns, ends, results, *arena_);
    aggregated_.end += ends.back();
    return ends.size();
  }

 private:
  struct Batch {
    Batch(const AggregateFunction& function, size_t count) : memory(Buffer::zeroed(count * function.state_size())) {
      for (size_t i = 0; i < count; ++i) states.push_back(memory.data() + i * function.state_size());
    }

    Buffer memory;
    std::vector<char*> states;
    Arena arena;
  };

  // Adds each range to the state with its number.
  void add_rows(std::span<const RowRange> ranges, Batch& batch) const {
    std::vector<char*> groups;
    std::vector<uint32_t> rows;
    for (size_t i = 0; i < ranges.size(); ++i) {
      groups.resize(groups.size() + ranges[i].size(), batch.states[i]);
      rows.resize(groups.size());
      std::iota(rows.end() - ranges[i].size(), rows.end(), ranges[i].begin);
    }
    function_.add({groups}, arguments_.take(rows).columns, batch.arena);
  }

  const AggregateFunction& function_;
  const WindowInput& input_;
  const Chunk arguments_;
  Buffer state_;
  std::unique_ptr<Arena> arena_;
  RowRange aggregated_;
};

// Whether starting afresh for each frame that does not continue the one before would read the rows many times over.
bool slides_far(std::span<const RowRange> frames, size_t rows) {
  constexpr size_t kToleratedReads = 256;
  size_t reads = 0;
  for (size_t i = 1; i < frames.size(); ++i) reads += frames[i].begin == frames[i - 1].begin ? 0 : frames[i].size();
  return reads > kToleratedReads * rows;
}

}  // namespace

Vector aggregate_over_frames(const AggregateFunction& function, const WindowInput& input) {
  std::vector<RowRange> distinct = input.rows.frames(input.frame);
  std::vector<uint32_t> result_of_row(distinct.size());
  for (size_t row = 1; row < distinct.size(); ++row) {
    result_of_row[row] = result_of_row[row - 1] + (distinct[row] != distinct[row - 1]);
  }
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());

  FrameAggregator aggregator(function, input);
  VectorBuilder results(function.result_type(), distinct.size());
  std::optional<StateTree> tree;
  if (slides_far(distinct, input.rows.size())) tree.emplace(function, aggregator.arguments(), input.execution);

  for (std::span<const RowRange> rest = distinct; !rest.empty();) {
    input.execution.check();
    const auto batch = rest.first(std::min(rest.size(), kFramesInBatch));
    if (tree && tree->is_useful()) {
      aggregator.add_from_tree(batch, *tree, results);
      rest = rest.subspan(batch.size());
      continue;
    }
    const auto first_long = std::ranges::find_if(batch, [](RowRange frame) { return frame.size() > kShortFrame; });
    const size_t short_frames = first_long - batch.begin();
    if (short_frames > 0) aggregator.add_short(batch.first(short_frames), results);
    rest = rest.subspan(short_frames > 0 ? short_frames : aggregator.add_long(batch, results));
  }
  return distinct.size() == result_of_row.size() ? results.finish() : results.finish().take(result_of_row);
}

}  // namespace varve
