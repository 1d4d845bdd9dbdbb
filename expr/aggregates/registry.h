// expr/aggregates/registry.h: every aggregate function, by name and without combinators.
//
// The registry is filled once, by the files of families/, and is then immutable and thread-safe.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "expr/aggregates/aggregate_function.h"

namespace varve {

// One call that is being bound. Every check throws an error that names the function.
struct AggregateSite {
  std::string_view name;
  const std::vector<Value>& parameters;
  std::vector<Type> arguments;  // Never Nullable or LowCardinality, unless the function sees NULLs.

  // `expected` reads as "a number".
  void require(size_t argument, bool type_is_right, std::string_view expected) const;
  void require_numbers() const;

  // Parameter `index`, or `fallback` if the call has none.
  uint64_t count_parameter(size_t index, uint64_t fallback) const;
  [[noreturn]] void refuse_parameter(size_t index, std::string_view expected) const;
};

enum class AggregateNulls : uint8_t {
  null_if_none,     // Rows with a NULL are skipped, and the result is NULL if no row is left.
  default_if_none,  // Rows with a NULL are skipped, and the result is never NULL.
  visible,
};

struct AggregateDefinition {
  struct Count {
    size_t least = 0;
    size_t most = 0;
  };
  struct Example {
    std::string call;  // Over numbers(5).
    std::string result;
  };

  std::string name;
  std::vector<std::string> aliases;
  bool ignores_case = false;
  std::string summary;
  Example example;
  Count arguments = {1, 1};
  Count parameters = {0, 0};
  AggregateNulls nulls = AggregateNulls::null_if_none;
  bool depends_on_row_order = false;
  bool state_is_argument = false;  // Its -State has the type and the layout of its argument.
  std::function<AggregateFunctionPtr(const AggregateSite&)> bind;
};
using AggregateDefinitions = std::vector<AggregateDefinition>;

const AggregateDefinitions& aggregate_definitions();
const AggregateDefinition* find_aggregate_definition(std::string_view name);

void register_sums(AggregateDefinitions& registry);
void register_extremes(AggregateDefinitions& registry);
void register_distinct_counts(AggregateDefinitions& registry);
void register_quantiles(AggregateDefinitions& registry);
void register_statistics(AggregateDefinitions& registry);
void register_collections(AggregateDefinitions& registry);
void register_funnels(AggregateDefinitions& registry);
void register_sequences(AggregateDefinitions& registry);
void register_distributions(AggregateDefinitions& registry);
void register_series(AggregateDefinitions& registry);
void register_bitmap_aggregates(AggregateDefinitions& registry);

}  // namespace varve
