// query/operators/window/state_tree.h: the aggregate's state for aligned blocks of 16, 256, 4096 ... rows, from which
// any frame is put together in logarithmic time.
#pragma once

#include <string>
#include <vector>

#include "query/operators/window/frames.h"

namespace varve {

class StateTree {
 public:
  static constexpr uint32_t kFanOut = 16;

  StateTree(const AggregateFunction& function, const Chunk& arguments, const Execution& execution);

  // False for a function whose state grows with its rows, which is as quick to start from nothing.
  bool is_useful() const { return levels_.size() > 1; }

  // Folds in `rows`, whose ends are multiples of kFanOut, in their order.
  void add(char* state, RowRange rows, Arena& arena) const;

 private:
  // The serialized states of one size of block.
  struct Level {
    std::string bytes;
    std::vector<size_t> starts;
  };

  void fold(const Level& level, size_t block, char* state, Arena& arena) const;

  const AggregateFunction& function_;
  std::vector<Level> levels_;
};

}  // namespace varve
