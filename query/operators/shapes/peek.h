// query/operators/shapes/peek.h: a source whose rows can be looked at before they are read, if they are few.
#pragma once

#include <optional>
#include <vector>

#include "core/memory/budget.h"
#include "core/run/source.h"

namespace varve {

class Peekable final : public Source {
 public:
  explicit Peekable(SourcePtr input) : input_(std::move(input)) {}

  // Starts the input and reads it on all workers. Gives up past `most_rows`, or when memory is short.
  // Called once, before start(). Either way the source then gives all the input's rows, in their order.
  std::optional<std::vector<Chunk>> peek(size_t most_rows, const Execution& execution);

  size_t start() override { return morsel_count_; }
  std::unique_ptr<Cursor> open() override;

 private:
  class Reader;

  struct Morsel {
    bool was_sought = false;
    std::vector<Chunk> chunks;
    std::unique_ptr<Cursor> rest;  // Null if `chunks` are all.
  };

  const SourcePtr input_;
  size_t morsel_count_ = 0;
  std::vector<Morsel> morsels_;  // The first ones.
  Reservation held_;
};

}  // namespace varve
