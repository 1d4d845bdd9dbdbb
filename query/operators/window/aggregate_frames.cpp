// Rows with the same frame share one result. Short frames are aggregated many at a time, each from nothing. A long
// frame that only adds rows to the one before continues its state, so a running total takes linear time.
#include <algorithm>
#include <numeric>

#include "query/operators/window/function.h"

namespace varve {
namespace {

constexpr size_t kShortFrame = 32;

class FrameAggregator {
 public:
  FrameAggregator(const AggregateFunction& function, const WindowInput& input)
      : function_(function),
        input_(input),
        arguments_{{input.arguments.begin(), input.arguments.end()}, input.rows.size()} {}

  void add_short(std::span<const RowRange> frames, VectorBuilder& results) const {
    const Buffer memory = Buffer::zeroed(frames.size() * function_.state_size());
    std::vector<char*> states(frames.size());
    std::vector<char*> groups;
    std::vector<uint32_t> rows;
    for (size_t i = 0; i < frames.size(); ++i) {
      states[i] = memory.data() + i * function_.state_size();
      groups.resize(groups.size() + frames[i].size(), states[i]);
      rows.resize(groups.size());
      std::iota(rows.end() - frames[i].size(), rows.end(), frames[i].begin);
    }
    Arena arena;
    function_.add({groups}, arguments_.take(rows).columns, arena);
    function_.finish({states}, results);
  }

  void add_long(RowRange frame, VectorBuilder& results) {
    if (!state_ || frame.begin != aggregated_.begin) {
      state_ = Buffer::zeroed(function_.state_size());
      arena_ = std::make_unique<Arena>();
      aggregated_ = {frame.begin, frame.begin};
    }
    char* const state = state_.data();
    while (aggregated_.end < frame.end) {
      const size_t count = std::min<size_t>(kVectorRows, frame.end - aggregated_.end);
      if (count == kVectorRows) input_.execution.check();
      function_.add_all(state, arguments_.slice(aggregated_.end, count).columns, count, *arena_);
      aggregated_.end += count;
    }
    function_.finish({{&state, 1}}, results);
  }

 private:
  const AggregateFunction& function_;
  const WindowInput& input_;
  const Chunk arguments_;
  Buffer state_;
  std::unique_ptr<Arena> arena_;
  RowRange aggregated_;
};

}  // namespace

Vector aggregate_over_frames(const AggregateFunction& function, const WindowInput& input) {
  std::vector<RowRange> distinct;
  std::vector<uint32_t> result_of_row;
  for (const RowRange frame : input.rows.frames(input.frame)) {
    if (distinct.empty() || distinct.back() != frame) distinct.push_back(frame);
    result_of_row.push_back(distinct.size() - 1);
  }

  FrameAggregator aggregator(function, input);
  VectorBuilder results(function.result_type(), distinct.size());
  for (std::span<const RowRange> rest = distinct; !rest.empty();) {
    if (results.size() % kVectorRows == 0) input.execution.check();
    const auto batch = rest.first(std::min<size_t>(rest.size(), 256));
    const auto first_long = std::ranges::find_if(batch, [](RowRange frame) { return frame.size() > kShortFrame; });
    const size_t short_frames = first_long - batch.begin();
    short_frames > 0 ? aggregator.add_short(batch.first(short_frames), results) : aggregator.add_long(rest[0], results);
    rest = rest.subspan(std::max<size_t>(short_frames, 1));
  }
  return results.finish().take(result_of_row);
}

}  // namespace varve
