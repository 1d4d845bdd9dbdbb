// Finding values in arrays, and arrays as sets. Here NULL equals NULL.
#include <algorithm>

#include "core/types/dispatch.h"
#include "core/vector/sort.h"
#include "expr/cast/conversion.h"
#include "expr/functions/arrays/access.h"
#include "expr/functions/families.h"
#include "expr/row_kernel.h"
#include "expr/value_index.h"

namespace varve {
namespace {

enum class Search : uint8_t { presence, position, count };

template <typename Matches>
Vector search_with(const Batch& batch, Search wanted, const Matches& matches) {
  const ArrayReader arrays(batch[0]);
  Vector result = Vector::allocate(TypeId::uint64, batch.rows);
  for (size_t row = 0; row < batch.rows; ++row) {
    const size_t needle = batch[1].base_row(row);
    uint64_t found = 0;
    for (uint32_t position = arrays.begin(row), end = arrays.end(row); position < end; ++position) {
      if (!matches(position, needle)) continue;
      found += wanted == Search::position ? position - arrays.begin(row) + 1 : 1;
      if (wanted != Search::count) break;
    }
    result.mutable_values<uint64_t>()[row] = found;
  }
  return wrap_numbers(result, batch.result_type);
}

// Goes through all the elements in one loop, since a loop for each short array mostly pays for its branches.
template <typename T>
Vector count_constant(const Batch& batch, Search wanted, const T& sought) {
  const std::span<const T> values = batch[0].elements().values<T>();
  std::vector<uint32_t> found_before(values.size() + 1);
  for (size_t i = 0; i < values.size(); ++i) found_before[i + 1] = found_before[i] + (values[i] == sought);

  const std::span<const uint32_t> offsets = batch[0].offsets();
  const uint32_t most = wanted == Search::presence ? 1 : UINT32_MAX;
  Vector result = Vector::allocate(TypeId::uint64, batch.rows);
  for (size_t row = 0; row < batch.rows; ++row) {
    result.mutable_values<uint64_t>()[row] =
        std::min(found_before[offsets[row + 1]] - found_before[offsets[row]], most);
  }
  return wrap_numbers(result, batch.result_type);
}

Vector search(const Batch& batch, Search wanted) {
  const Vector& elements = batch[0].base().elements();
  const Vector& needles = batch[1].base();
  if (elements.type().is_nested() || elements.nulls() || needles.nulls()) {
    return search_with(batch, wanted, [&](size_t position, size_t needle) {
      return compare_rows(elements, position, needles, needle) == 0;
    });
  }
  return dispatch_scalar(elements.type().physical(), [&]<typename T>() {
    const std::span<const T> values = elements.values<T>();
    const std::span<const T> sought = needles.values<T>();
    if (batch[0].is_flat() && batch[1].is_constant() && wanted != Search::position) {
      return count_constant(batch, wanted, sought[0]);
    }
    return search_with(batch, wanted,
                       [&](size_t position, size_t needle) { return values[position] == sought[needle]; });
  });
}

Bind bind_search(Search wanted) {
  return [wanted](CallSite& call) -> BoundFunction {
    call.require_count(2);
    if (call.type(0).id() == TypeId::nothing) return replace_with(call.expression(0));
    if (call.type(0).id() == TypeId::map) call.replace(0, call.call("mapKeys", {call.expression(0)}));
    const Type element = element_type(call, 0).plain();
    if (element != call.type(1).plain()) unify_elements(call, {0}, {1});
    const bool is_set =
        call.is_constant(0) && !call.type(1).is_nullable() && !call.type(1).is_nested() && !element.is_float();
    if (wanted == Search::presence && is_set && !call.is_constant(1)) {
      return replace_with(call.call("in", {make_cast(call.expression(1), call.type(1)), call.expression(0)}));
    }
    return {.result_type = wanted == Search::presence ? TypeId::uint8 : TypeId::uint64,
            .kernel = [wanted](const Batch& batch) { return search(batch, wanted); },
            .takes_dictionaries = true};
  };
}

// The elements of all the arguments as numbers, which are equal where the elements are.
class NumberedArrays {
 public:
  explicit NumberedArrays(const Batch& batch) : batch_(batch) {
    ValueIndex index(batch[0].type().element());
    for (const Vector& arrays : batch.arguments) numbers_.push_back(index.insert(arrays.base().elements()));
    tallies_.resize(index.size());
  }

  std::span<const uint32_t> of(size_t argument, size_t row) const {
    const ArrayReader arrays(batch_[argument]);
    return std::span(numbers_[argument]).subspan(arrays.begin(row), arrays.length(row));
  }

  uint32_t in_first(uint32_t position) const { return numbers_[0][position]; }

  // A counter for each value, which is 0 when a row first asks for it.
  uint32_t& tally(size_t row, uint32_t number) {
    Tally& tally = tallies_[number];
    tally = {.row = static_cast<uint32_t>(row), .count = tally.count * (tally.row == row)};
    return tally.count;
  }

 private:
  struct Tally {
    uint32_t row = 0;
    uint32_t count = 0;
  };

  const Batch& batch_;
  std::vector<std::vector<uint32_t>> numbers_;
  std::vector<Tally> tallies_;
};

enum class Overlap : uint8_t { any, all, run };

Bind bind_overlap(Overlap overlap) {
  const auto kernel = [overlap](const Batch& batch) {
    NumberedArrays arrays(batch);
    size_t next_row = 0;
    return map_rows(batch, [&] {
      const size_t row = next_row++;
      const std::span<const uint32_t> whole = arrays.of(0, row);
      const std::span<const uint32_t> part = arrays.of(1, row);
      if (overlap == Overlap::run) {
        return part.empty() || std::search(whole.begin(), whole.end(), part.begin(), part.end()) != whole.end();
      }
      for (const uint32_t number : whole) arrays.tally(row, number) = 1;
      const auto is_present = [&](uint32_t number) { return arrays.tally(row, number) > 0; };
      return overlap == Overlap::any ? std::any_of(part.begin(), part.end(), is_present)
                                     : std::all_of(part.begin(), part.end(), is_present);
    });
  };
  return [kernel](CallSite& call) -> BoundFunction {
    call.require_count(2);
    unify_elements(call);
    return {.result_type = TypeId::uint8, .kernel = kernel, .is_costly = true};
  };
}

// Keeps the elements of the first array for which `keeps(numbered, row, position, is_first)` holds, asking in their
// order.
template <typename Keeps>
Vector keep_elements(const Batch& batch, const Keeps& keeps) {
  NumberedArrays numbered(batch);
  const ArrayReader first(batch[0]);
  ArrayPicker picker(first.elements());
  for (size_t row = 0; row < batch.rows; ++row) {
    for (uint32_t begin = first.begin(row), end = first.end(row), position = begin; position < end; ++position) {
      if (keeps(numbered, row, position, position == begin)) picker.add(position);
    }
    picker.end_row();
  }
  return picker.finish(batch.result_type);
}

Vector distinct(const Batch& batch) {
  const ArrayReader arrays(batch[0]);
  const bool drops_nulls = !batch.result_type.element().is_nullable();
  return keep_elements(batch, [&](NumberedArrays& numbered, size_t row, uint32_t position, bool) {
    if (drops_nulls && arrays.elements().is_null(position)) return false;
    return numbered.tally(row, numbered.in_first(position))++ == 0;
  });
}

Vector compact(const Batch& batch) {
  return keep_elements(batch, [](NumberedArrays& numbered, size_t, uint32_t position, bool is_first) {
    return is_first || numbered.in_first(position) != numbered.in_first(position - 1);
  });
}

// Leaves in each value's tally how many of the other arrays have it, counting only while all before them do.
void tally_other_arrays(NumberedArrays& numbered, size_t arguments, size_t row) {
  for (size_t argument = 1; argument < arguments; ++argument) {
    for (const uint32_t number : numbered.of(argument, row)) {
      if (numbered.tally(row, number) == argument - 1) ++numbered.tally(row, number);
    }
  }
}

Vector intersect(const Batch& batch) {
  return keep_elements(batch, [&](NumberedArrays& numbered, size_t row, uint32_t position, bool is_first) {
    if (is_first) tally_other_arrays(numbered, batch.size(), row);
    uint32_t& tally = numbered.tally(row, numbered.in_first(position));
    if (tally != batch.size() - 1) return false;
    ++tally;  // So that a repeat is dropped.
    return true;
  });
}

Vector except(const Batch& batch) {
  return keep_elements(batch, [&](NumberedArrays& numbered, size_t row, uint32_t position, bool is_first) {
    if (is_first) tally_other_arrays(numbered, batch.size(), row);
    return numbered.tally(row, numbered.in_first(position)) == 0;
  });
}

BoundFunction bind_distinct(CallSite& call) {
  call.require_count(1);
  return {.result_type = Type::array(element_type(call, 0).plain()), .kernel = distinct};
}

BoundFunction bind_compact(CallSite& call) {
  call.require_count(1);
  return {.result_type = Type::array(element_type(call, 0)), .kernel = compact};
}

BoundFunction bind_intersect(CallSite& call) {
  bool all_nullable = true;
  for (size_t index = 0; index < call.size(); ++index) all_nullable &= element_type(call, index).is_nullable();
  return {.result_type = Type::array(unify_elements(call).nullable(all_nullable)), .kernel = intersect};
}

BoundFunction bind_union(CallSite& call) {
  const ExpressionPtr all = call.call("arrayConcat", call.expressions());
  return replace_with(call.call("arrayIntersect", {all}));
}

BoundFunction bind_except(CallSite& call) {
  call.require_count(2);
  return {.result_type = Type::array(unify_elements(call)), .kernel = except};
}

BoundFunction bind_remove(CallSite& call) {
  call.require_count(2);
  const ExpressionPtr rest = call.call("arrayExcept", {call.expression(0), call.call("array", {call.expression(1)})});
  return replace_with(make_cast(rest, call.type(0)));
}

// Several arrays count as one array of tuples.
ExpressionPtr zipped(const CallSite& call) {
  element_type(call, 0);
  return call.size() == 1 ? call.expression(0) : call.call("arrayZip", call.expressions());
}

BoundFunction bind_uniq(CallSite& call) {
  const ExpressionPtr values = call.call("arrayIntersect", {zipped(call)});
  return replace_with(make_cast(call.call("arrayLength", {values}), TypeId::uint32));
}

template <bool kDense>
BoundFunction bind_numbering(CallSite& call) {
  if (const ExpressionPtr values = zipped(call); call.size() > 1) return replace_with(call.call(call.name(), {values}));
  const auto kernel = [](const Batch& batch) {
    NumberedArrays numbered(batch);
    VectorBuilder numbers(TypeId::uint32, batch[0].elements().size());
    for (size_t row = 0; row < batch.rows; ++row) {
      uint32_t distinct_values = 0;
      for (const uint32_t value : numbered.of(0, row)) {
        uint32_t& tally = numbered.tally(row, value);
        if (!kDense) ++tally;
        if (tally == 0) tally = ++distinct_values;
        numbers.append(tally);
      }
    }
    return with_elements(batch[0], batch.result_type, numbers.finish());
  };
  return {.result_type = Type::array(TypeId::uint32), .kernel = kernel};
}

void register_sets(FunctionRegistry& registry) {
  registry.add({.name = "arrayDistinct",
                .summary = "The first of each value, without NULL.",
                .example = {"arrayDistinct([2, 1, 2, NULL])", "[2,1]"},
                .bind = bind_distinct});
  registry.add({.name = "arrayCompact",
                .summary = "Drops each element that equals the one before it.",
                .example = {"arrayCompact([1, 1, 2, 1])", "[1,2,1]"},
                .bind = bind_compact});
  registry.add({.name = "arrayIntersect",
                .summary = "The values that all the arrays have.",
                .example = {"arrayIntersect([1, 2, 3], [3, 2, 5])", "[2,3]"},
                .bind = bind_intersect});
  registry.add({.name = "arrayUnion",
                .summary = "The values that any of the arrays has, each once.",
                .example = {"arraySort(arrayUnion([1, 2], [2, 3]))", "[1,2,3]"},
                .bind = bind_union});
  registry.add({.name = "arrayExcept",
                .summary = "The elements of the first array that the second lacks.",
                .example = {"arrayExcept([1, 2, 1], [2])", "[1,1]"},
                .bind = bind_except});
  registry.add({.name = "arrayRemove",
                .aliases = {"array_remove"},
                .summary = "An array without the elements that equal a value.",
                .example = {"arrayRemove([1, 2, 1], 1)", "[2]"},
                .bind = bind_remove,
                .nulls = Nulls::visible});
  registry.add({.name = "arrayUniq",
                .summary = "The number of different values.",
                .example = {"arrayUniq([1, 2, 1])", "2"},
                .bind = bind_uniq});
  registry.add({.name = "arrayEnumerateUniq",
                .summary = "For each element, how often its value has come so far.",
                .example = {"arrayEnumerateUniq([7, 8, 7])", "[1,1,2]"},
                .bind = bind_numbering<false>});
  registry.add({.name = "arrayEnumerateDense",
                .summary = "Numbers the different values in the order in which they first come.",
                .example = {"arrayEnumerateDense([7, 8, 7])", "[1,2,1]"},
                .bind = bind_numbering<true>});
}

}  // namespace

void register_array_search(FunctionRegistry& registry) {
  const auto add_search = [&](ScalarFunction function) {
    function.nulls = Nulls::visible;
    function.keeps_low_cardinality = false;
    registry.add(std::move(function));
  };
  add_search({.name = "has",
              .aliases = {"mapContains", "mapContainsKey"},
              .summary = "1 if an array has the value, or a map has the key.",
              .example = {"has([1, NULL], NULL)", "1"},
              .bind = bind_search(Search::presence)});
  add_search({.name = "indexOf",
              .aliases = {"indexOfAssumeSorted"},
              .summary = "The position of the first element that equals the value, or 0.",
              .example = {"indexOf(['a', 'b'], 'b')", "2"},
              .bind = bind_search(Search::position)});
  add_search({.name = "countEqual",
              .summary = "The number of elements that equal the value.",
              .example = {"countEqual([1, 2, 1], 1)", "2"},
              .bind = bind_search(Search::count)});
  registry.add({.name = "hasAny",
                .summary = "1 if two arrays have a value in common.",
                .example = {"hasAny([1, 2], [2, 3])", "1"},
                .bind = bind_overlap(Overlap::any)});
  registry.add({.name = "hasAll",
                .summary = "1 if the first array has every value of the second.",
                .example = {"hasAll([1, 2], [2, 3])", "0"},
                .bind = bind_overlap(Overlap::all)});
  registry.add({.name = "hasSubstr",
                .summary = "1 if the first array has the second in it, in order and without gaps.",
                .example = {"hasSubstr([1, 2, 3], [2, 3])", "1"},
                .bind = bind_overlap(Overlap::run)});
  register_sets(registry);
}

}  // namespace varve
