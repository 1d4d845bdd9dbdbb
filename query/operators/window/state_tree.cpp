#include "query/operators/window/state_tree.h"

#include <algorithm>

namespace varve {

StateTree::StateTree(const AggregateFunction& function, const Chunk& arguments, const Execution& execution)
    : function_(function) {
  constexpr size_t kLargestUsefulState = 200;
  for (size_t blocks = arguments.rows / kFanOut; blocks > 0; blocks /= kFanOut) {
    Level level;
    ByteWriter out(level.bytes);
    for (size_t block = 0; block < blocks; ++block) {
      if (block % kVectorRows == 0) execution.check();
      const Buffer state = Buffer::zeroed(function.state_size());
      Arena arena;
      if (levels_.empty()) {
        function.add_all(state.data(), arguments.slice(block * kFanOut, kFanOut).columns, kFanOut, arena);
      } else {
        for (size_t i = 0; i < kFanOut; ++i) fold(levels_.back(), block * kFanOut + i, state.data(), arena);
      }
      level.starts.push_back(level.bytes.size());
      function.serialize(state.data(), out);
      if (level.bytes.size() > kLargestUsefulState * level.starts.size()) return;
    }
    levels_.push_back(std::move(level));
  }
}

// Takes the largest block that starts at each place and fits.
void StateTree::add(char* state, RowRange rows, Arena& arena) const {
  for (size_t start = rows.begin; start < rows.end;) {
    size_t level = 0;
    size_t size = kFanOut;
    while (level + 1 < levels_.size() && start % (size * kFanOut) == 0 && start + size * kFanOut <= rows.end) {
      ++level;
      size *= kFanOut;
    }
    fold(levels_[level], start / size, state, arena);
    start += size;
  }
}

void StateTree::fold(const Level& level, size_t block, char* state, Arena& arena) const {
  ByteReader in(std::string_view(level.bytes).substr(level.starts[block]));
  function_.deserialize(state, in, arena);
}

}  // namespace varve
