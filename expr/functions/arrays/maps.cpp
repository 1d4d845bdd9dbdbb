// Maps. A map is laid out as an array of (key, value) entries, so most of these are array functions underneath.
#include "core/text/strings.h"
#include "expr/functions/families.h"
#include "expr/functions/typing.h"

namespace varve {
namespace {

ExpressionPtr entries_of(const CallSite& call, size_t index) {
  call.require(index, call.type(index).id() == TypeId::map, "a map");
  return make_cast(call.expression(index), Type::array(call.type(index).element()));
}

ExpressionPtr as_map(const ExpressionPtr& entries) {
  const Type& entry = entries->type().element();
  if (entry.id() != TypeId::tuple || entry.fields().size() != 2) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "An entry of a map is a key and a value, but this is {}.", entry.name());
  }
  return make_cast(entries, Type::map(entry.fields()[0], entry.fields()[1]));
}

ExpressionPtr side_of(const CallSite& call, size_t index, int field) {
  return call.call("tupleElement", {entries_of(call, index), make_literal(field)});
}

// An array function, over the entries of the arguments that are not a lambda.
ExpressionPtr over_entries(const CallSite& call, std::string_view function) {
  Expressions arguments = call.expressions();
  for (size_t index = 0; index < call.size(); ++index) {
    if (!arguments[index]->is_lambda()) arguments[index] = entries_of(call, index);
  }
  return call.call(function, std::move(arguments));
}

Bind giving_map(std::string_view function) {
  return [function](CallSite& call) { return replace_with(as_map(over_entries(call, function))); };
}

Bind giving_number(std::string_view function) {
  return [function](CallSite& call) { return replace_with(over_entries(call, function)); };
}

BoundFunction bind_map(CallSite& call) {
  if (call.size() % 2 != 0) {
    throw Error(ErrorCode::NUMBER_OF_ARGUMENTS_DOESNT_MATCH, "Function map takes a value after each key.");
  }
  Expressions keys;
  Expressions values;
  for (size_t index = 0; index < call.size(); ++index)
    (index % 2 == 0 ? keys : values).push_back(call.expression(index));
  return replace_with(as_map(call.call("arrayZip", {call.call("array", keys), call.call("array", values)})));
}

BoundFunction bind_from_arrays(CallSite& call) {
  call.require_count(2);
  return replace_with(as_map(call.call("arrayZip", call.expressions())));
}

template <int kField>
BoundFunction bind_side(CallSite& call) {
  call.require_count(1);
  return replace_with(side_of(call, 0, kField));
}

BoundFunction bind_contains_value(CallSite& call) {
  call.require_count(2);
  return replace_with(call.call("has", {side_of(call, 0, 2), call.expression(1)}));
}

// The entries of argument 0 for which `test` holds, of the key (field 1) or of the value (field 2).
ExpressionPtr filter_by(const CallSite& call, int field,
                        const std::function<ExpressionPtr(const ExpressionPtr&)>& test) {
  const ExpressionPtr entries = entries_of(call, 0);
  const ExpressionPtr entry = make_parameter(0, entries->type().element());
  const ExpressionPtr tested = call.call("tupleElement", {entry, make_literal(field)});
  return as_map(call.call("arrayFilter", {make_lambda({entry}, test(tested)), entries}));
}

BoundFunction bind_update(CallSite& call) {
  call.require_count(2);
  const ExpressionPtr new_keys = side_of(call, 1, 1);
  const auto is_kept = [&](const ExpressionPtr& key) { return call.call("not", {call.call("has", {new_keys, key})}); };
  return replace_with(call.call("mapConcat", {filter_by(call, 1, is_kept), call.expression(1)}));
}

ExpressionPtr entries_like(const CallSite& call, int field) {
  call.require_count(2);
  return filter_by(call, field,
                   [&](const ExpressionPtr& text) { return call.call("like", {text, call.expression(1)}); });
}

void register_likes(FunctionRegistry& registry, const std::string& side, int field) {
  registry.add({.name = "mapExtract" + side + "Like",
                .summary = fmt::format("The entries whose {}s match a LIKE pattern.", to_lower(side)),
                .example = {"mapExtract" + side + "Like(map('ab', 'ac', 'c', 'd'), 'a%')", "{'ab':'ac'}"},
                .bind = [field](CallSite& call) { return replace_with(entries_like(call, field)); }});
  registry.add(
      {.name = "mapContains" + side + "Like",
       .summary = fmt::format("1 if any {} matches a LIKE pattern.", to_lower(side)),
       .example = {"mapContains" + side + "Like(map('ab', 'ac'), 'a%')", "1"},
       .bind = [field](CallSite& call) { return replace_with(call.call("notEmpty", {entries_like(call, field)})); }});
}

void register_with_lambdas(FunctionRegistry& registry) {
  const auto add = [&](ScalarFunction function) {
    function.takes_lambda = true;
    registry.add(std::move(function));
  };
  add({.name = "mapFilter",
       .summary = "The entries for which a lambda of the key and the value is true.",
       .example = {"mapFilter((k, v) -> v > 1, map('a', 1, 'b', 2))", "{'b':2}"},
       .bind = giving_map("arrayFilter")});
  add({.name = "mapApply",
       .summary = "Replaces each entry by the (key, value) that the lambda gives.",
       .example = {"mapApply((k, v) -> (k, v * 2), map('a', 1))", "{'a':2}"},
       .bind = giving_map("arrayMap")});
  add({.name = "mapExists",
       .summary = "1 if the lambda is true for any entry.",
       .example = {"mapExists((k, v) -> v > 1, map('a', 1, 'b', 2))", "1"},
       .bind = giving_number("arrayExists")});
  add({.name = "mapAll",
       .summary = "1 if the lambda is true for every entry.",
       .example = {"mapAll((k, v) -> v > 1, map('a', 1, 'b', 2))", "0"},
       .bind = giving_number("arrayAll")});
  add({.name = "mapSort",
       .summary = "The entries in ascending order, of their keys or of a lambda's results.",
       .example = {"mapSort(map('b', 1, 'a', 2))", "{'a':2,'b':1}"},
       .bind = giving_map("arraySort")});
  add({.name = "mapReverseSort",
       .summary = "The entries in descending order, of their keys or of a lambda's results.",
       .example = {"mapReverseSort((k, v) -> v, map('b', 1, 'a', 2))", "{'a':2,'b':1}"},
       .bind = giving_map("arrayReverseSort")});
}

}  // namespace

void register_maps(FunctionRegistry& registry) {
  registry.add({.name = "map",
                .summary = "A map of the arguments, which are keys and values in turn.",
                .example = {"map('a', 1, 'b', 2)['b']", "2"},
                .bind = bind_map,
                .nulls = Nulls::visible});
  registry.add({.name = "mapFromArrays",
                .aliases = {"MAP_FROM_ARRAYS"},
                .summary = "A map from an array of keys and an array of values.",
                .example = {"mapFromArrays(['a'], [1])", "{'a':1}"},
                .bind = bind_from_arrays});
  registry.add({.name = "mapKeys",
                .summary = "The keys of a map, as an array.",
                .example = {"mapKeys(map('a', 1))", "['a']"},
                .bind = bind_side<1>});
  registry.add({.name = "mapValues",
                .summary = "The values of a map, as an array.",
                .example = {"mapValues(map('a', 1))", "[1]"},
                .bind = bind_side<2>});
  registry.add({.name = "mapContainsValue",
                .summary = "1 if a map has the value.",
                .example = {"mapContainsValue(map('a', 1), 1)", "1"},
                .bind = bind_contains_value,
                .nulls = Nulls::visible});
  registry.add({.name = "mapConcat",
                .summary = "The entries of all the maps, in order. Of equal keys, the first is the one found.",
                .example = {"mapConcat(map('a', 1), map('b', 2))", "{'a':1,'b':2}"},
                .bind = giving_map("arrayConcat")});
  registry.add({.name = "mapUpdate",
                .summary = "The first map, with the entries of the second added or put in place.",
                .example = {"mapUpdate(map('a', 1, 'b', 2), map('a', 9))", "{'b':2,'a':9}"},
                .bind = bind_update});
  register_likes(registry, "Key", 1);
  register_likes(registry, "Value", 2);
  register_with_lambdas(registry);
}

}  // namespace varve
