// Maps of numbers, each given as a Map or as a tuple of an array of keys and an array of values.

#include <utility>

#include "core/vector/sort.h"
#include "expr/functions/arrays/access.h"
#include "expr/functions/arrays/members.h"
#include "expr/functions/families.h"
#include "expr/functions/typing.h"
#include "expr/row_kernel.h"

namespace varve {
namespace {

struct Sides {
  ExpressionPtr keys;
  ExpressionPtr values;
};

Sides sides_of(const CallSite& call, size_t index) {
  const Type type = call.type(index);
  const ExpressionPtr& map = call.expression(index);
  if (type.id() == TypeId::map) return {call.call("mapKeys", {map}), call.call("mapValues", {map})};
  const bool is_pair = type.id() == TypeId::tuple && type.fields().size() == 2 &&
                       type.fields()[0].id() == TypeId::array && type.fields()[1].id() == TypeId::array;
  call.require(index, is_pair, "a map, or a tuple of two arrays");
  const Expressions fields = fields_of(map);
  return {fields[0], fields[1]};
}

Type result_type(bool is_map, const Type& key, const Type& value) {
  return is_map ? Type::map(key, value) : Type::tuple({Type::array(key), Type::array(value)});
}

// From flat arrays with equal lengths.
Vector assemble(const Type& type, const Vector& keys, const Vector& values) {
  if (type.id() == TypeId::tuple) return Vector::tuple(type, {keys, values}, keys.size());
  return with_elements(keys, type,
                       Vector::tuple(type.element(), {keys.elements(), values.elements()}, keys.elements().size()));
}

// Argument 0 is arrays of (key, value), sorted by key.
template <typename Number>
Vector add_equal_keys(const Batch& batch) {
  const ArrayReader entries(batch[0]);
  const Vector& keys = entries.elements().fields()[0];
  const Vector& values = entries.elements().fields()[1];
  ArrayPicker distinct_keys(keys);
  VectorBuilder sums(Type::array(values.type()), batch.rows);
  for (size_t row = 0; row < batch.rows; ++row) {
    Number sum = 0;
    for (uint32_t position = entries.begin(row); position < entries.end(row); ++position) {
      sum += values.values<Number>()[position];
      if (position + 1 < entries.end(row) && compare_rows(keys, position, keys, position + 1) == 0) continue;
      distinct_keys.add(position);
      sums.elements().append(std::exchange(sum, 0));
    }
    distinct_keys.end_row();
    sums.end_row();
  }
  return assemble(batch.result_type, distinct_keys.finish(Type::array(keys.type())), sums.finish());
}

Type sum_type(const CallSite& call) {
  bool has_float = false;
  bool has_sign = false;
  for (size_t index = 0; index < call.size(); ++index) {
    const Type value = sides_of(call, index).values->type().element();
    const bool is_summable = is_plain_number(value) && value.width() <= 8 && !value.is_nullable();
    call.require(index, is_summable || value == TypeId::nothing, "a map of floats, or of integers of up to 64 bits");
    has_float |= value.is_float();
    has_sign |= value.is_signed();
  }
  return has_float ? TypeId::float64 : Type::integer(has_sign, 8);
}

template <bool kSubtracts>
BoundFunction bind_sum(CallSite& call) {
  call.require_count(2, CallSite::kAnyCount);
  const Type value = sum_type(call);
  Expressions entries;
  for (size_t index = 0; index < call.size(); ++index) {
    auto [keys, values] = sides_of(call, index);
    values = make_cast(values, Type::array(value));
    if (kSubtracts && index > 0) {
      const ExpressionPtr number = make_parameter(0, value);
      values = call.call("arrayMap", {make_lambda({number}, make_cast(call.call("negate", {number}), value)), values});
    }
    entries.push_back(call.call("arrayZip", {keys, values}));
  }
  const bool is_map = call.type(0).id() == TypeId::map;
  call.replace(0, call.call("arraySort", {call.call("arrayConcat", std::move(entries))}));
  return {.result_type = result_type(is_map, call.type(0).element().fields()[0], value),
          .kernel = value.is_float() ? add_equal_keys<double> : add_equal_keys<uint64_t>};
}

// Argument 0 is arrays of (key, value), sorted by key. The last argument is the last key, if `has_limit`.
Vector fill_gaps(const Batch& batch, const Type& key_type, bool has_limit) {
  const ArrayReader entries(batch[0]);
  const std::span<const Int128> keys = entries.elements().fields()[0].values<Int128>();
  VectorBuilder series(Type::array(TypeId::int128), batch.rows);
  std::vector<uint32_t> positions;
  for (size_t row = 0; row < batch.rows; ++row, series.end_row()) {
    if (entries.length(row) == 0) continue;
    uint32_t position = entries.begin(row);
    const Int128 last = has_limit ? RowReader<Int128>(batch[batch.size() - 1])[row] : keys[entries.end(row) - 1];
    require_element_count(positions.size() + std::max<Int128>(last - keys[position] + 1, 0));
    for (Int128 key = keys[position]; key <= last; ++key) {
      while (position + 1 < entries.end(row) && keys[position] < key) ++position;
      series.elements().append(key);
      positions.push_back(keys[position] == key ? position : kNoPosition);
    }
  }
  const Vector all_keys = cast(series.finish(), Type::array(key_type));
  const Vector values = take_or_default(entries.elements().fields()[1], positions);
  return assemble(batch.result_type, all_keys, with_elements(all_keys, Type::array(values.type()), values));
}

// f(map[, last key]) or f(keys, values[, last key]).
BoundFunction bind_populate_series(CallSite& call) {
  const bool is_map = call.type(0).id() == TypeId::map;
  const size_t limit = is_map ? 1 : 2;
  call.require_count(limit, limit + 1);
  if (!is_map) element_type(call, 0);
  const auto [keys, values] = is_map ? sides_of(call, 0) : Sides{call.expression(0), call.expression(1)};
  const Type key = keys->type().element();
  call.require(0, key.is_integer() && key.width() <= 8 && !key.is_nullable(),
               "keys that are integers of up to 64 bits");
  const bool has_limit = call.size() > limit;
  if (has_limit) {
    call.require_integer(limit);
    call.replace(limit, make_cast(make_cast(call.expression(limit), key, CastMode::checked), TypeId::int128));
  }
  const ExpressionPtr entries = call.call("arrayZip", {make_cast(keys, Type::array(TypeId::int128)), values});
  call.replace(0, call.call("arraySort", {entries}));
  return {.result_type = result_type(is_map, key, values->type().element()),
          .kernel = [=](const Batch& batch) { return fill_gaps(batch, key, has_limit); },
          .can_throw = true};
}

}  // namespace

void register_map_arithmetic(FunctionRegistry& registry) {
  registry.add({.name = "mapAdd",
                .summary = "Adds up the values of equal keys in several maps.",
                .example = {"mapAdd(map('b', 1, 'a', 2), map('a', 5))", "{'a':7,'b':1}"},
                .bind = bind_sum<false>});
  registry.add({.name = "mapSubtract",
                .summary = "Subtracts the values of the other maps from those of the first, by key.",
                .example = {"mapSubtract(map('a', -1), map('a', 2, 'b', 3))", "{'a':-3,'b':-3}"},
                .bind = bind_sum<true>});
  registry.add({.name = "mapPopulateSeries",
                .summary = "Gives 0 to each missing integer key, up to the largest or to a last argument.",
                .example = {"mapPopulateSeries(map(1, 7, 3, 9))", "{1:7,2:0,3:9}"},
                .bind = bind_populate_series});
}

}  // namespace varve
