// query/operators/shapes/transform.h: the two shapes of an operator that turns each chunk into another.
#pragma once

#include <functional>

#include "core/run/source.h"

namespace varve {

// May return an empty chunk, and may keep state of its own between calls.
using ChunkFunction = std::function<Chunk(Chunk)>;

// Runs on all workers, and keeps the order. `make_function` is called once for each cursor, from any thread.
SourcePtr make_transform(SourcePtr input, std::function<ChunkFunction()> make_function);

SourcePtr without_last_column(SourcePtr input);

// Sees all chunks of its input, in order.
class OrderedStep {
 public:
  virtual ~OrderedStep() = default;
  virtual Chunk apply(Chunk chunk) = 0;
  virtual bool wants_more() const { return true; }
};

// The input is still computed on all workers; only `step` runs on one.
SourcePtr make_ordered_transform(SourcePtr input, std::unique_ptr<OrderedStep> step, const Execution& execution);

}  // namespace varve
