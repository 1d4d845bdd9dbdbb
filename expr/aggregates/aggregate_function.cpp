// A name is a registered function and then its combinators. They bind from the right: sumArrayIf is If(Array(sum)).
#include "expr/aggregates/aggregate_function.h"

#include <algorithm>
#include <array>
#include <optional>

#include "core/error.h"
#include "expr/aggregates/combinators.h"
#include "expr/aggregates/registry.h"

namespace varve {
namespace {

// The function under a name's last combinator, still to be bound.
struct Inner {
  std::string_view name;
  const std::vector<Value>& parameters;

  AggregateFunctionPtr bind(const std::vector<Type>& arguments) const {
    return bind_aggregate(name, parameters, arguments);
  }
};

void require_arguments(const AggregateSite& site) {
  if (!site.arguments.empty()) return;
  throw Error(ErrorCode::NUMBER_OF_ARGUMENTS_DOESNT_MATCH, "The aggregate function {} needs an argument", site.name);
}

std::vector<Type> element_types(const AggregateSite& site) {
  require_arguments(site);
  std::vector<Type> elements;
  for (size_t i = 0; i < site.arguments.size(); ++i) {
    site.require(i, site.arguments[i].id() == TypeId::array, "an array");
    elements.push_back(site.arguments[i].element());
  }
  return elements;
}

AggregateFunctionPtr bind_if(const AggregateSite& site, const Inner& inner) {
  require_arguments(site);
  const Type& condition = site.arguments.back();
  site.require(site.arguments.size() - 1, condition.physical() == Physical::u8, "a UInt8 condition");
  return with_condition(inner.bind({site.arguments.begin(), site.arguments.end() - 1}));
}

AggregateFunctionPtr bind_array(const AggregateSite& site, const Inner& inner) {
  return over_elements(inner.bind(element_types(site)));
}

AggregateFunctionPtr bind_for_each(const AggregateSite& site, const Inner& inner) {
  return for_each_position(inner.bind(element_types(site)));
}

AggregateFunctionPtr bind_map(const AggregateSite& site, const Inner& inner) {
  require_arguments(site);
  const Type& first = site.arguments[0];
  if (first.id() == TypeId::map && site.arguments.size() == 1) {
    const AggregateFunctionPtr function = inner.bind({first.element().fields()[1]});
    return for_each_key(function, Type::map(first.element().fields()[0], function->result_type()), false);
  }

  // Two arrays, which may come as one tuple.
  const bool is_tuple = first.id() == TypeId::tuple && site.arguments.size() == 1;
  const AggregateSite arrays{site.name, site.parameters, is_tuple ? first.fields() : site.arguments};
  site.require(0, arrays.arguments.size() == 2, "a Map, or an array of keys that an array of values follows");
  const std::vector<Type> elements = element_types(arrays);
  const AggregateFunctionPtr function = inner.bind({elements[1]});
  const Type result = Type::tuple({Type::array(elements[0]), Type::array(function->result_type())});
  return for_each_key(function, result, inner.name.starts_with("sum"));
}

AggregateFunctionPtr bind_resample(const AggregateSite& site, const Inner& inner) {
  constexpr size_t kMostSteps = 1 << 20;
  require_arguments(site);
  const Type& key = site.arguments.back();
  site.require(site.arguments.size() - 1, key.is_integer() || key.is_temporal(), "an integer, a date or a time");

  const auto is_integer = [](const Value& value) { return value.is<uint64_t>() || value.is<int64_t>(); };
  if (site.parameters.size() < 3 || !std::all_of(site.parameters.end() - 3, site.parameters.end(), is_integer)) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "The parameters of {} must end with three integers: start, end and step",
                site.name);
  }
  const size_t own = site.parameters.size() - 3;
  const ResampleRange range{site.parameters[own].as<Int128>(), site.parameters[own + 1].as<Int128>(),
                            site.count_parameter(own + 2, 1)};
  if (range.steps() > kMostSteps) site.refuse_parameter(own + 2, fmt::format("large enough for {} steps", kMostSteps));
  return for_each_step(bind_aggregate(inner.name, {site.parameters.begin(), site.parameters.begin() + own},
                                      {site.arguments.begin(), site.arguments.end() - 1}),
                       range);
}

AggregateFunctionPtr bind_distinct(const AggregateSite& site, const Inner& inner) {
  require_arguments(site);
  if (canonical_aggregate_name(inner.name) == "count") return bind_aggregate("uniqExact", {}, site.arguments);
  return over_distinct(inner.bind(site.arguments), site.arguments);
}

AggregateFunctionPtr bind_state(const AggregateSite& site, const Inner& inner) {
  const std::string name = canonical_aggregate_name(inner.name);
  AggregateFunctionPtr function = inner.bind(site.arguments);
  const AggregateDefinition* definition = find_aggregate_definition(name);
  if (name.ends_with("Merge") || (definition && definition->state_is_argument)) {
    return giving_state(std::move(function), site.arguments[0]);
  }
  return giving_state(std::move(function), Type::aggregate_function(name, site.parameters, site.arguments));
}

AggregateFunctionPtr bind_simple_state(const AggregateSite& site, const Inner& inner) {
  AggregateFunctionPtr function = inner.bind(site.arguments);
  Type type = Type::simple_aggregate_function(canonical_aggregate_name(inner.name), function->result_type());
  return giving_type(std::move(function), std::move(type));
}

// quantile(0.5) and quantiles(0.1, 0.9) keep the same state, and differ only in what they read from it.
std::string state_family(std::string name) {
  if (name.starts_with("quantiles")) name.erase(std::string_view("quantile").size(), 1);
  return name;
}

AggregateFunctionPtr bind_merge(const AggregateSite& site, const Inner& inner) {
  if (site.arguments.size() != 1) {
    throw Error(ErrorCode::NUMBER_OF_ARGUMENTS_DOESNT_MATCH, "The aggregate function {} takes one state", site.name);
  }
  const Type& state = site.arguments[0];
  const std::string name = canonical_aggregate_name(inner.name);
  const bool same_state = state.id() == TypeId::aggregate_function && is_aggregate_function(state.function_name()) &&
                          state_family(canonical_aggregate_name(state.function_name())) == state_family(name);
  site.require(0, same_state, fmt::format("an AggregateFunction({}, ...)", name));
  const auto& parameters = site.parameters.empty() ? state.function_parameters() : site.parameters;
  return over_states(bind_aggregate(name, parameters, state.fields()));
}

AggregateFunctionPtr bind_or_null(const AggregateSite& site, const Inner& inner) {
  const AggregateFunctionPtr function = inner.bind(site.arguments);
  return default_without_rows(function, function->result_type().nullable());
}

AggregateFunctionPtr bind_or_default(const AggregateSite& site, const Inner& inner) {
  const AggregateFunctionPtr function = inner.bind(site.arguments);
  return default_without_rows(function, function->result_type());
}

struct Combinator {
  std::string_view suffix;
  AggregateFunctionPtr (*bind)(const AggregateSite&, const Inner&);
};

constexpr auto kCombinators = std::to_array<Combinator>({
    {"If", bind_if},
    {"Array", bind_array},
    {"ForEach", bind_for_each},
    {"Map", bind_map},
    {"Resample", bind_resample},
    {"Distinct", bind_distinct},
    {"SimpleState", bind_simple_state},  // Before State, which is its own suffix.
    {"State", bind_state},
    {"Merge", bind_merge},
    {"OrNull", bind_or_null},
    {"OrDefault", bind_or_default},
});

const Combinator* last_combinator(std::string_view name) {
  const auto* found = std::ranges::find_if(kCombinators, [&](const Combinator& c) { return name.ends_with(c.suffix); });
  return found == kCombinators.end() ? nullptr : found;
}

std::optional<std::string> find_canonical_name(std::string_view name) {
  constexpr size_t kLongestName = 128;  // Bounds how deeply combinators nest.
  if (name.size() > kLongestName) return std::nullopt;
  if (const AggregateDefinition* definition = find_aggregate_definition(name)) return definition->name;
  const Combinator* combinator = last_combinator(name);
  if (!combinator) return std::nullopt;
  auto inner = find_canonical_name(name.substr(0, name.size() - combinator->suffix.size()));
  if (inner) *inner += combinator->suffix;
  return inner;
}

void check_count(std::string_view function, std::string_view what, size_t given, AggregateDefinition::Count allowed) {
  if (given >= allowed.least && given <= allowed.most) return;
  const std::string range = allowed.least == allowed.most ? std::to_string(allowed.least)
                            : given < allowed.least       ? fmt::format("at least {}", allowed.least)
                                                          : fmt::format("at most {}", allowed.most);
  throw Error(ErrorCode::NUMBER_OF_ARGUMENTS_DOESNT_MATCH, "The aggregate function {} takes {} {}, not {}", function,
              range, what, given);
}

AggregateFunctionPtr bind_registered(const AggregateDefinition& definition, AggregateSite site) {
  check_count(site.name, "arguments", site.arguments.size(), definition.arguments);
  check_count(site.name, "parameters", site.parameters.size(), definition.parameters);
  if (definition.nulls == AggregateNulls::visible || std::ranges::none_of(site.arguments, &Type::is_nullable)) {
    return definition.bind(site);
  }

  const bool gives_null = definition.nulls == AggregateNulls::null_if_none;
  for (Type& argument : site.arguments) {
    if (gives_null && argument.id() == TypeId::nothing) return always_null();
    argument = argument.plain();
  }
  AggregateFunctionPtr function = definition.bind(site);
  if (const Type result = function->result_type(); gives_null && result.can_be_nullable()) {
    function = default_without_rows(std::move(function), result.nullable());
  }
  return skip_nulls(std::move(function));
}

}  // namespace

void AggregateFunction::add_running(char* state, std::span<const Vector> arguments, std::span<const uint32_t> ends,
                                    VectorBuilder& results, Arena& arena) const {
  std::vector<Vector> slices(arguments.size());
  uint32_t added = 0;
  for (const uint32_t end : ends) {
    for (size_t i = 0; i < slices.size(); ++i) slices[i] = arguments[i].slice(added, end - added);
    if (end > added) add_all(state, slices, end - added, arena);
    added = end;
    finish({{&state, 1}}, results);
  }
}

void AggregateFunction::add_all(char* state, std::span<const Vector> arguments, size_t rows, Arena& arena) const {
  const std::vector<char*> groups(rows, state);
  add({groups}, arguments, arena);
}

bool is_aggregate_function(std::string_view name) { return find_canonical_name(name).has_value(); }

std::string canonical_aggregate_name(std::string_view name) {
  if (auto canonical = find_canonical_name(name)) return *canonical;
  std::vector<std::string> names;
  for (const AggregateDefinition& definition : aggregate_definitions()) names.push_back(definition.name);
  throw Error(ErrorCode::UNKNOWN_AGGREGATE_FUNCTION, "Unknown aggregate function {}.{}", name,
              did_you_mean(name, names));
}

bool depends_on_row_order(std::string_view name) {
  if (const AggregateDefinition* definition = find_aggregate_definition(name)) return definition->depends_on_row_order;
  return depends_on_row_order(name.substr(0, name.size() - last_combinator(name)->suffix.size()));
}

AggregateFunctionPtr bind_aggregate(std::string_view name, const std::vector<Value>& parameters,
                                    const std::vector<Type>& arguments) {
  const std::string canonical = canonical_aggregate_name(name);
  AggregateSite site{canonical, parameters};
  for (const Type& argument : arguments) site.arguments.push_back(argument.plain().nullable(argument.is_nullable()));

  if (const AggregateDefinition* definition = find_aggregate_definition(canonical)) {
    return bind_registered(*definition, std::move(site));
  }
  const Combinator& combinator = *last_combinator(canonical);
  return combinator.bind(site, {site.name.substr(0, canonical.size() - combinator.suffix.size()), parameters});
}

AggregateFunctionPtr bind_aggregate(const Type& state_type) {
  return bind_aggregate(state_type.function_name(), state_type.function_parameters(), state_type.fields());
}

}  // namespace varve
