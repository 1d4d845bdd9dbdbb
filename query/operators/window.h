// query/operators/window.h: window functions that share one PARTITION BY and ORDER BY.
#pragma once

#include <string_view>
#include <vector>

#include "core/run/source.h"
#include "core/vector/sort.h"
#include "expr/aggregates/aggregate_function.h"

namespace varve {

struct FrameBound {
  enum class Kind : uint8_t { unbounded_preceding, preceding, current_row, following, unbounded_following };

  Kind kind = Kind::current_row;
  Value offset;  // A number that is not negative, for preceding and following.
};

struct WindowFrame {
  enum class Unit : uint8_t { rows, range, groups };

  Unit unit = Unit::range;
  FrameBound start = {FrameBound::Kind::unbounded_preceding};
  FrameBound end = {FrameBound::Kind::current_row};
};

class WindowFunction;
using WindowFunctionPtr = std::shared_ptr<const WindowFunction>;

// Whether `name` exists only with OVER: row_number, rank, dense_rank, percent_rank, cume_dist, ntile, lag, lead,
// lagInFrame, leadInFrame, nth_value. Every aggregate function works with OVER too.
bool is_window_function(std::string_view name);

// Binds either kind. It converts the default of lag() and its kin by itself.
WindowFunctionPtr bind_window_function(std::string_view name, const std::vector<Value>& parameters,
                                       const std::vector<Type>& arguments);
Type result_type(const WindowFunction& function);

// Whether it is row_number() or rank(), which only count the rows before a row.
bool is_place_in_order(const WindowFunction& function);

struct WindowCall {
  WindowFunctionPtr function;
  std::vector<size_t> arguments;  // Positions in the input.
  WindowFrame frame;
};

struct Window {
  std::vector<Type> input_types;
  std::vector<size_t> partition_by;
  std::vector<SortKey> order_by;
  std::vector<WindowCall> calls;
};

// Gives the input's columns and then one for each call, sorted by partition and order. Throws on an invalid frame.
SourcePtr make_window(SourcePtr input, Window window, const Execution& execution);

}  // namespace varve
