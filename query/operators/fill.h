// query/operators/fill.h: ORDER BY ... WITH FILL, which adds the rows that a sequence of sort keys lacks.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/run/source.h"
#include "core/vector/sort.h"

namespace varve {

// A sort key. Each run of rows that agree on the keys before it is filled on its own.
struct FillKey {
  SortKey key;
  std::function<Value(const Value&)> next;  // Empty for a key without WITH FILL.
  std::optional<Value> from;                // Without it, the sequence starts at the first row.
  std::optional<Value> to;                  // Excluded. Without it, the sequence ends at the last row.
};

// Gives a column of an added row its value, from the row before.
struct Interpolation {
  size_t column = 0;
  std::function<Vector(const Chunk& previous_row)> compute;
};

struct Filling {
  std::vector<Type> types;
  std::vector<FillKey> keys;
  std::vector<Interpolation> interpolations;  // All other columns of an added row have their type's default.
  size_t rows_wanted = SIZE_MAX;              // No row is added once there are this many.
};

// The input is sorted by the keys.
SourcePtr make_fill(SourcePtr input, Filling filling, const Execution& execution);

}  // namespace varve
