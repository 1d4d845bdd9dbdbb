// query/operators/window/function.h: a function over the rows of a window. Immutable and thread-safe.
#pragma once

#include <functional>

#include "query/operators/window/frames.h"

namespace varve {

struct WindowInput {
  const WindowRows& rows;
  std::span<const Vector> arguments;  // Flat.
  const WindowFrame& frame;
  const Execution& execution;
};

class WindowFunction {
 public:
  Type result_type;
  std::function<Vector(const WindowInput&)> compute;  // One value for each row.
  bool is_place_in_order = false;
};

Vector aggregate_over_frames(const AggregateFunction& function, const WindowInput& input);

}  // namespace varve
