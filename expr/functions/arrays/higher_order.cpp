// Functions of a lambda and arrays. The evaluator applies the lambda, so argument 0 is the array of its results.
#include <algorithm>
#include <array>
#include <numeric>

#include "expr/cast/conversion.h"
#include "expr/evaluation/masks.h"
#include "expr/functions/arrays/access.h"
#include "expr/functions/arrays/element_order.h"
#include "expr/functions/families.h"
#include "expr/functions/typing.h"

namespace varve {
namespace {

// The arrays that a function works on, with the answer to its condition for each element.
struct Tested {
  explicit Tested(const Batch& batch)
      : arrays(subject_of(batch).flatten()), offsets(arrays.offsets()), mask(truth_mask(batch[0].elements())) {}

  bool holds(size_t position) const { return mask.as<bool>()[position]; }
  std::string_view answers(size_t row) const {
    return mask.view().substr(offsets[row], offsets[row + 1] - offsets[row]);
  }

  Vector arrays;
  std::span<const uint32_t> offsets;
  Buffer mask;
};

// Returns the type of the arrays that are tested.
Type accept_condition(CallSite& call) {
  const size_t subject = subject_index(call);
  const Type answer = element_type(call, 0);
  call.require(0, is_plain_number(answer) || answer.id() == TypeId::nothing, "a lambda that gives a number");
  return call.type(subject);
}

BoundFunction bind_map(CallSite& call) {
  call.require(0, subject_index(call) == 1, "a lambda");
  return {.result_type = call.type(0), .kernel = [](const Batch& batch) { return batch[0]; }};
}

BoundFunction bind_fold(CallSite& call) {
  call.require_count(3, CallSite::kAnyCount);
  const ExpressionPtr& lambda = call.expression(0);
  call.require(0, lambda->is_lambda(), "a lambda");
  const Type type = call.expression(call.size() - 1)->type();
  if (lambda->type().low_cardinality(false) != type.low_cardinality(false)) {
    throw Error(ErrorCode::TYPE_MISMATCH,
                "The lambda of arrayFold gives {}, but the initial value is {}. Cast one of them.",
                lambda->type().name(), type.name());
  }
  return {.result_type = type.low_cardinality(false), .kernel = [](const Batch& batch) { return batch[0]; }};
}

Vector filter(const Batch& batch) {
  const Tested tested(batch);
  ArrayPicker picker(tested.arrays.elements());
  for (size_t row = 0; row < batch.rows; ++row) {
    for (uint32_t position = tested.offsets[row]; position < tested.offsets[row + 1]; ++position) {
      if (tested.holds(position)) picker.add(position);
    }
    picker.end_row();
  }
  return picker.finish(batch.result_type);
}

// A number for each row, from the answers for its elements, which are bytes of 0 or 1.
Bind summarize(TypeId type, size_t (*summary)(std::string_view answers)) {
  const auto kernel = [summary](const Batch& batch) {
    const Tested tested(batch);
    Vector numbers = Vector::allocate(TypeId::uint32, batch.rows);
    for (size_t row = 0; row < batch.rows; ++row)
      numbers.mutable_values<uint32_t>()[row] = summary(tested.answers(row));
    return wrap_numbers(numbers, batch.result_type);
  };
  return [=](CallSite& call) -> BoundFunction {
    accept_condition(call);
    return {.result_type = type, .kernel = kernel};
  };
}

size_t count_true(std::string_view answers) { return std::count(answers.begin(), answers.end(), '\1'); }
size_t any_true(std::string_view answers) { return answers.find('\1') != std::string_view::npos; }
size_t all_true(std::string_view answers) { return answers.find('\0') == std::string_view::npos; }
size_t first_true(std::string_view answers) { return answers.find('\1') + 1; }  // npos + 1 is 0.
size_t last_true(std::string_view answers) { return answers.rfind('\1') + 1; }

Bind element_at(std::string_view find_index, std::string_view fetch) {
  return [=](CallSite& call) {
    const ExpressionPtr& arrays = call.expression(subject_index(call));
    return replace_with(call.call(fetch, {arrays, call.call(find_index, call.expressions())}));
  };
}

// An element that fails the condition is replaced by its nearest neighbour, before it or after it, that does not.
template <bool kReverse>
Vector fill(const Batch& batch) {
  const Tested tested(batch);
  std::vector<uint32_t> sources(tested.offsets.back());
  for (size_t row = 0; row < batch.rows; ++row) {
    const uint32_t length = tested.offsets[row + 1] - tested.offsets[row];
    uint32_t source = 0;
    for (uint32_t step = 0; step < length; ++step) {
      const uint32_t position = tested.offsets[row] + (kReverse ? length - 1 - step : step);
      if (step == 0 || tested.holds(position)) source = position;
      sources[position] = source;
    }
  }
  return with_elements(tested.arrays, batch.result_type, tested.arrays.elements().take(sources));
}

// Cuts before each element that passes the condition, or after it.
template <bool kReverse>
Vector split_arrays(const Batch& batch) {
  const Tested tested(batch);
  VectorBuilder cuts(TypeId::uint32);
  const Buffer offsets = Buffer::allocate_for<uint32_t>(batch.rows + 1);
  for (size_t row = 0; row < batch.rows; ++row) {
    offsets.as<uint32_t>()[row] = cuts.size();
    for (uint32_t position = tested.offsets[row]; position < tested.offsets[row + 1]; ++position) {
      if (position == tested.offsets[row] || tested.holds(position - kReverse)) cuts.append(position);
    }
  }
  const size_t pieces = offsets.as<uint32_t>()[batch.rows] = cuts.size();
  cuts.append(tested.offsets.back());
  const Vector inner = Vector::array(tested.arrays.type(), cuts.finish().data(), tested.arrays.elements(), pieces);
  return Vector::array(batch.result_type, offsets, inner, batch.rows);
}

Bind rebuild(Vector (*kernel)(const Batch&), bool nests = false) {
  return [=](CallSite& call) -> BoundFunction {
    const Type type = accept_condition(call);
    return {.result_type = nests ? Type::array(type) : type, .kernel = kernel};
  };
}

// Fills `sorted` with the positions from `begin` on, in order. Equal elements keep theirs.
void sort_positions(uint32_t begin, std::span<uint32_t> sorted, const auto& comes_before) {
  constexpr size_t kMostCounted = 16;
  if (sorted.size() > kMostCounted) {
    std::iota(sorted.begin(), sorted.end(), begin);
    return std::stable_sort(sorted.begin(), sorted.end(), comes_before);
  }
  // A short array's sort mostly pays for its branches, and counting the elements before each one needs none.
  std::array<uint32_t, kMostCounted> places{};
  for (uint32_t later = 1; later < sorted.size(); ++later) {
    uint32_t passed = 0;
    for (uint32_t earlier = 0; earlier < later; ++earlier) {
      const bool passes = comes_before(begin + later, begin + earlier);
      places[earlier] += passes;
      passed += passes;
    }
    places[later] = later - passed;
  }
  for (uint32_t i = 0; i < sorted.size(); ++i) sorted[places[i]] = begin + i;
}

template <bool kDescending>
Vector sort_arrays(const Batch& batch) {
  const Vector& keys = batch[0].elements();
  const Vector arrays = subject_of(batch).flatten();
  const std::span<const uint32_t> offsets = arrays.offsets();
  std::vector<uint32_t> positions(keys.size());
  with_element_order<kDescending>(keys, [&](const auto& comes_before) {
    for (size_t row = 0; row < batch.rows; ++row) {
      const uint32_t begin = offsets[row];
      sort_positions(begin, std::span(positions).subspan(begin, offsets[row + 1] - begin), comes_before);
    }
  });
  return with_elements(arrays, batch.result_type, arrays.elements().take(positions));
}

template <bool kDescending>
BoundFunction bind_sort(CallSite& call) {
  return {.result_type = call.type(subject_index(call)), .kernel = sort_arrays<kDescending>, .is_costly = true};
}

// The order past the limit is not defined, so a whole sort gives a right answer.
Bind partial(std::string_view sort) {
  return [sort](CallSite& call) {
    const size_t limit = call.expression(0)->is_lambda() ? 1 : 0;
    call.require_count(limit + 2, CallSite::kAnyCount);
    call.require_integer(limit);
    Expressions arguments = call.expressions();
    arguments.erase(arguments.begin() + static_cast<ptrdiff_t>(limit));
    return replace_with(call.call(sort, std::move(arguments)));
  };
}

void register_searches(const std::function<void(ScalarFunction)>& add) {
  add({.name = "arrayCount",
       .summary = "The number of elements for which the lambda is true.",
       .example = {"arrayCount(x -> x > 1, [1, 2, 3])", "2"},
       .bind = summarize(TypeId::uint32, count_true)});
  add({.name = "arrayExists",
       .summary = "1 if the lambda is true for any element.",
       .example = {"arrayExists(x -> x > 2, [1, 2, 3])", "1"},
       .bind = summarize(TypeId::uint8, any_true)});
  add({.name = "arrayAll",
       .summary = "1 if the lambda is true for every element.",
       .example = {"arrayAll(x -> x > 2, [1, 2, 3])", "0"},
       .bind = summarize(TypeId::uint8, all_true)});
  add({.name = "arrayFirstIndex",
       .summary = "The position of the first element for which the lambda is true, or 0.",
       .example = {"arrayFirstIndex(x -> x > 4, [4, 5, 6])", "2"},
       .bind = summarize(TypeId::uint32, first_true)});
  add({.name = "arrayLastIndex",
       .summary = "The position of the last element for which the lambda is true, or 0.",
       .example = {"arrayLastIndex(x -> x > 4, [4, 5, 6])", "3"},
       .bind = summarize(TypeId::uint32, last_true)});
  add({.name = "arrayFirst",
       .summary = "The first element for which the lambda is true, or the default.",
       .example = {"arrayFirst(x -> x > 4, [4, 5, 6])", "5"},
       .bind = element_at("arrayFirstIndex", "arrayElement")});
  add({.name = "arrayLast",
       .summary = "The last element for which the lambda is true, or the default.",
       .example = {"arrayLast(x -> x > 4, [4, 5, 6])", "6"},
       .bind = element_at("arrayLastIndex", "arrayElement")});
  add({.name = "arrayFirstOrNull",
       .summary = "The first element for which the lambda is true, or NULL.",
       .example = {"arrayFirstOrNull(x -> x > 9, [4])", "NULL"},
       .bind = element_at("arrayFirstIndex", "arrayElementOrNull")});
  add({.name = "arrayLastOrNull",
       .summary = "The last element for which the lambda is true, or NULL.",
       .example = {"arrayLastOrNull(x -> x > 9, [4])", "NULL"},
       .bind = element_at("arrayLastIndex", "arrayElementOrNull")});
}

}  // namespace

void register_higher_order(FunctionRegistry& registry) {
  const auto add = [&](ScalarFunction function) {
    function.takes_lambda = true;
    registry.add(std::move(function));
  };
  add({.name = "arrayMap",
       .summary = "The lambda's result for each element. With several arrays, it has a parameter for each.",
       .example = {"arrayMap((x, y) -> x * y, [1, 2], [3, 4])", "[3,8]"},
       .bind = bind_map});
  add({.name = "arrayFilter",
       .summary = "The elements for which the lambda is true.",
       .example = {"arrayFilter(x -> x % 2, [1, 2, 3])", "[1,3]"},
       .bind = rebuild(filter)});
  add({.name = "arrayFold",
       .summary = "Feeds each element to a lambda, after the lambda's last result or else the last argument.",
       .example = {"arrayFold((sum, x) -> sum * 10 + x, [1, 2, 3], toUInt64(0))", "123"},
       .bind = bind_fold,
       .nulls = Nulls::visible});
  add({.name = "arraySort",
       .summary = "The elements in ascending order, of themselves or of a lambda's results. NULL comes last.",
       .example = {"arraySort([3, NULL, 1])", "[1,3,NULL]"},
       .bind = bind_sort<false>});
  add({.name = "arrayReverseSort",
       .summary = "The elements in descending order, of themselves or of a lambda's results.",
       .example = {"arrayReverseSort(x -> x % 10, [19, 21, 35])", "[19,35,21]"},
       .bind = bind_sort<true>});
  add({.name = "arrayFill",
       .summary = "Replaces each element for which the lambda is false by the one before it.",
       .example = {"arrayFill(x -> x > 0, [1, 0, 2, 0])", "[1,1,2,2]"},
       .bind = rebuild(fill<false>)});
  add({.name = "arrayReverseFill",
       .summary = "Replaces each element for which the lambda is false by the one after it.",
       .example = {"arrayReverseFill(x -> x > 0, [1, 0, 2, 0])", "[1,2,2,0]"},
       .bind = rebuild(fill<true>)});
  add({.name = "arraySplit",
       .summary = "Cuts an array before each element for which the lambda is true.",
       .example = {"arraySplit(x -> x = 0, [1, 0, 2])", "[[1],[0,2]]"},
       .bind = rebuild(split_arrays<false>, /*nests=*/true)});
  add({.name = "arrayReverseSplit",
       .summary = "Cuts an array after each element for which the lambda is true.",
       .example = {"arrayReverseSplit(x -> x = 0, [1, 0, 2])", "[[1,0],[2]]"},
       .bind = rebuild(split_arrays<true>, /*nests=*/true)});
  add({.name = "arrayPartialSort",
       .summary = "Like arraySort, with a count before the array: at least so many elements are in order.",
       .example = {"arrayPartialSort(1, [3, 1, 2])[1]", "1"},
       .bind = partial("arraySort")});
  add({.name = "arrayPartialReverseSort",
       .summary = "Like arrayPartialSort, in descending order.",
       .example = {"arrayPartialReverseSort(x -> -x, 1, [3, 1, 2])[1]", "1"},
       .bind = partial("arrayReverseSort")});
  register_searches(add);
}

}  // namespace varve
