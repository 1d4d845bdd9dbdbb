#include "expr/aggregates/registry.h"

#include <unordered_map>

#include "core/error.h"
#include "core/text/strings.h"

namespace varve {
namespace {

struct NameIndex {
  NameIndex() {
    for (const AggregateDefinition& definition : aggregate_definitions()) {
      add(definition.name, definition);
      for (const std::string& alias : definition.aliases) add(alias, definition);
    }
  }

  void add(const std::string& name, const AggregateDefinition& definition) {
    exact[name] = &definition;
    if (definition.ignores_case) lower[to_lower(name)] = &definition;
  }

  std::unordered_map<std::string_view, const AggregateDefinition*> exact;
  std::unordered_map<std::string, const AggregateDefinition*> lower;
};

}  // namespace

void AggregateSite::require(size_t argument, bool type_is_right, std::string_view expected) const {
  if (type_is_right) return;
  throw Error(ErrorCode::ILLEGAL_TYPE_OF_ARGUMENT, "Argument {} of the aggregate function {} must be {}, not {}",
              argument + 1, name, expected, arguments[argument].name());
}

void AggregateSite::require_numbers() const {
  for (size_t i = 0; i < arguments.size(); ++i) require(i, arguments[i].is_number(), "a number");
}

uint64_t AggregateSite::count_parameter(size_t index, uint64_t fallback) const {
  if (index >= parameters.size()) return fallback;
  const Value& given = parameters[index];
  const bool is_integer = given.is<uint64_t>() || given.is<int64_t>();
  if (!is_integer || compare(given, Value(0)) <= 0) refuse_parameter(index, "a positive integer");
  return given.as<uint64_t>();
}

void AggregateSite::refuse_parameter(size_t index, std::string_view expected) const {
  throw Error(ErrorCode::BAD_ARGUMENTS, "Parameter {} of the aggregate function {} must be {}", index + 1, name,
              expected);
}

const AggregateDefinitions& aggregate_definitions() {
  static const AggregateDefinitions definitions = [] {
    AggregateDefinitions registry;
    register_sums(registry);
    register_extremes(registry);
    register_distinct_counts(registry);
    register_quantiles(registry);
    register_statistics(registry);
    register_collections(registry);
    register_funnels(registry);
    register_sequences(registry);
    register_distributions(registry);
    register_series(registry);
    register_bitmap_aggregates(registry);
    return registry;
  }();
  return definitions;
}

const AggregateDefinition* find_aggregate_definition(std::string_view name) {
  static const NameIndex index;
  if (const auto found = index.exact.find(name); found != index.exact.end()) return found->second;
  const auto found = index.lower.find(to_lower(name));
  return found == index.lower.end() ? nullptr : found->second;
}

}  // namespace varve
