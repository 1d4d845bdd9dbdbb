// expr/aggregates/aggregate_function.h: an aggregate function, bound to its argument types.
//
// A state starts as state_size() zero bytes, aligned to 8, and keeps all else in the arena that it is given. So a
// state needs no constructor or destructor, and dropping the arenas frees a whole aggregation.
//
// Immutable and thread-safe. One state is used by one thread at a time.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/io/bytes.h"
#include "core/memory/arena.h"
#include "core/vector/builder.h"

namespace varve {

// One state for each row of a batch, at the same offset in each of many groups. Groups may repeat.
struct States {
  std::span<char* const> groups;
  size_t offset = 0;

  size_t size() const { return groups.size(); }
  char* operator[](size_t row) const { return groups[row] + offset; }
};

class AggregateFunction {
 public:
  virtual ~AggregateFunction() = default;

  virtual Type result_type() const = 0;
  virtual size_t state_size() const = 0;

  // Adds each row of `arguments`, which are flat, to its state.
  virtual void add(States states, std::span<const Vector> arguments, Arena& arena) const = 0;

  // Adds all `rows` to one state. Override it where a tighter loop than add() is possible.
  virtual void add_all(char* state, std::span<const Vector> arguments, size_t rows, Arena& arena) const;

  // Adds the rows before each of the ascending `ends` to one state, and appends its result at each.
  virtual void add_running(char* state, std::span<const Vector> arguments, std::span<const uint32_t> ends,
                           VectorBuilder& results, Arena& arena) const;

  // Folds each source into its target. A source is spent afterwards, and its arena must outlive the target.
  virtual void merge(States targets, States sources, Arena& arena) const = 0;

  // The bytes are stored in AggregateFunction columns, so their layout never changes within a part format version.
  virtual void serialize(const char* state, ByteWriter& out) const = 0;

  // Folds a serialized state into `state`, which need not be empty. The arena gets only what `state` keeps.
  virtual void deserialize(char* state, ByteReader& in, Arena& arena) const = 0;

  // Appends each state's result. A state can take more rows afterwards, as window frames need.
  virtual void finish(States states, VectorBuilder& results) const = 0;
};
using AggregateFunctionPtr = std::shared_ptr<const AggregateFunction>;

// Whether `name` is an aggregate function, with any combinators: sum, COUNT, uniqExactIf, argMaxState.
bool is_aggregate_function(std::string_view name);

// The spelling that the registry uses: "count" for "COUNT". Requires is_aggregate_function(name).
std::string canonical_aggregate_name(std::string_view name);

// Whether the order of the rows shows in the result, as for groupArray. Requires is_aggregate_function(name).
bool depends_on_row_order(std::string_view name);

// `parameters` are the constants of quantile(0.9)(x). Rows with a NULL argument are skipped, as in ClickHouse.
AggregateFunctionPtr bind_aggregate(std::string_view name, const std::vector<Value>& parameters,
                                    const std::vector<Type>& arguments);

// The function whose states a column of the type AggregateFunction(...) holds.
AggregateFunctionPtr bind_aggregate(const Type& state_type);

}  // namespace varve
