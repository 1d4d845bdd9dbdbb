// Sums and extremes of the elements of each array.
#include <algorithm>
#include <numeric>
#include <ranges>

#include "core/types/dispatch.h"
#include "expr/cast/conversion.h"
#include "expr/functions/arrays/access.h"
#include "expr/functions/arrays/element_order.h"
#include "expr/functions/families.h"
#include "expr/functions/typing.h"

namespace varve {
namespace {

Type accept_numbers(const CallSite& call) {
  subject_index(call);
  const Type element = element_type(call, 0);
  call.require(0, element.is_number() && !element.is_nullable(), "an array of numbers that are not Nullable");
  return element.plain();
}

Type sum_type(const Type& element) {
  if (element.id() == TypeId::decimal) return decimal_of_width(16, element.scale());
  return element.is_float() ? TypeId::float64
                            : Type::integer(element.is_signed(), std::max<size_t>(element.width(), 8));
}

// Makes `results` values of `type`, by calling `action(numbers, all results, offset, row)` for each array.
template <typename Action>
Vector for_each_array(const Batch& batch, const Type& type, size_t results, const Action& action) {
  const Vector elements = cast(batch[0].elements(), type);
  const std::span<const uint32_t> offsets = batch[0].offsets();
  Vector result = Vector::allocate(type, results);
  dispatch_number(type.physical(), [&]<typename T>() {
    for (size_t row = 0; row < batch.rows; ++row) {
      const std::span<const T> numbers = elements.values<T>().subspan(offsets[row], offsets[row + 1] - offsets[row]);
      action(numbers, result.mutable_values<T>(), offsets[row], row);
    }
  });
  return result;
}

// One number of the result's type for each array.
template <typename Reduce>
Kernel reduction(Reduce reduce) {
  return [reduce](const Batch& batch) {
    return for_each_array(batch, batch.result_type, batch.rows,
                          [&](auto numbers, auto out, size_t, size_t row) { out[row] = reduce(numbers); });
  };
}

// One number for each element, which `scan(numbers, out)` writes.
template <typename Scan>
Kernel running(Scan scan) {
  return [scan](const Batch& batch) {
    const auto action = [&](auto numbers, auto out, size_t offset, size_t) { scan(numbers, out.subspan(offset)); };
    const Type& type = batch.result_type;
    return with_elements(batch[0], type, for_each_array(batch, type.element(), batch[0].elements().size(), action));
  };
}

constexpr auto kSum = []<typename T>(std::span<const T> numbers) {
  return std::accumulate(numbers.begin(), numbers.end(), T());
};

BoundFunction bind_sum(CallSite& call) {
  return {.result_type = sum_type(accept_numbers(call)), .kernel = reduction(kSum)};
}

BoundFunction bind_average(CallSite& call) {
  accept_numbers(call);
  const auto average = [](auto numbers) { return numbers.empty() ? 0 : kSum(numbers) / numbers.size(); };
  return {.result_type = TypeId::float64, .kernel = reduction(average)};
}

BoundFunction bind_product(CallSite& call) {
  accept_numbers(call);
  const auto product = [](auto numbers) {
    return numbers.empty() ? 0 : std::accumulate(numbers.begin(), numbers.end(), 1.0, std::multiplies());
  };
  return {.result_type = TypeId::float64, .kernel = reduction(product)};
}

template <bool kNonNegative>
BoundFunction bind_running_sum(CallSite& call) {
  const auto scan = []<typename T>(std::span<const T> numbers, std::span<T> out) {
    T sum = 0;
    for (size_t index = 0; index < numbers.size(); ++index) {
      sum += numbers[index];
      out[index] = sum = kNonNegative ? std::max<T>(sum, 0) : sum;
    }
  };
  return {.result_type = Type::array(sum_type(accept_numbers(call))), .kernel = running(scan)};
}

BoundFunction bind_difference(CallSite& call) {
  if (subject_index(call) == 1)
    return replace_with(call.call(call.name(), {call.call("arrayMap", call.expressions())}));
  const Type given = element_type(call, 0);
  if (given.is_temporal()) {
    call.convert(
        0, Type::array(given.id() == TypeId::datetime64 ? decimal_of_width(8, given.scale())
                                                        : Type::integer(given.id() == TypeId::date32, given.width())));
  }
  Type type = accept_numbers(call);
  if (type.is_float()) type = TypeId::float64;
  if (type.is_integer()) type = Type::integer(true, next_width(type.width()));
  const auto scan = [](auto numbers, auto out) {
    for (size_t index = 0; index < numbers.size(); ++index)
      out[index] = index == 0 ? 0 : numbers[index] - numbers[index - 1];
  };
  return {.result_type = Type::array(type), .kernel = running(scan)};
}

template <bool kLargest>
BoundFunction bind_extreme(CallSite& call) {
  subject_index(call);
  const auto kernel = [](const Batch& batch) {
    const ArrayReader arrays(batch[0]);
    const Vector& elements = arrays.elements();
    std::vector<uint32_t> best(batch.rows, kNoPosition);
    with_element_order<kLargest>(elements, [&](const auto& comes_before) {
      for (size_t row = 0; row < batch.rows; ++row) {
        const auto positions = std::views::iota(arrays.begin(row), arrays.end(row));
        if (!positions.empty()) best[row] = std::ranges::min(positions, comes_before);
      }
    });
    return take_or_default(elements, best);
  };
  return {.result_type = element_type(call, 0).low_cardinality(false), .kernel = kernel};
}

}  // namespace

void register_array_reducing(FunctionRegistry& registry) {
  const auto add = [&](ScalarFunction function) {
    function.takes_lambda = true;
    registry.add(std::move(function));
  };
  add({.name = "arraySum",
       .summary = "The sum of the elements, or of a lambda's results.",
       .example = {"arraySum(x -> x * x, [1, 2, 3])", "14"},
       .bind = bind_sum});
  add({.name = "arrayAvg",
       .summary = "The mean of the elements, or of a lambda's results; 0 if there are none.",
       .example = {"arrayAvg([1, 2])", "1.5"},
       .bind = bind_average});
  add({.name = "arrayProduct",
       .summary = "The product of the elements, or of a lambda's results.",
       .example = {"arrayProduct([2, 3, 4])", "24"},
       .bind = bind_product});
  add({.name = "arrayMin",
       .summary = "The smallest of the elements, or of a lambda's results.",
       .example = {"arrayMin([2, NULL, 1])", "1"},
       .bind = bind_extreme<false>});
  add({.name = "arrayMax",
       .summary = "The largest of the elements, or of a lambda's results.",
       .example = {"arrayMax(['a', 'c', 'b'])", "c"},
       .bind = bind_extreme<true>});
  add({.name = "arrayCumSum",
       .summary = "The running sums of the elements, or of a lambda's results.",
       .example = {"arrayCumSum([1, 2, 3])", "[1,3,6]"},
       .bind = bind_running_sum<false>});
  add({.name = "arrayCumSumNonNegative",
       .summary = "Like arrayCumSum, but a sum below 0 becomes 0.",
       .example = {"arrayCumSumNonNegative([1, -3, 2])", "[1,0,2]"},
       .bind = bind_running_sum<true>});
  add({.name = "arrayDifference",
       .summary = "Each element minus the one before it, starting with 0.",
       .example = {"arrayDifference([1, 4, 2])", "[0,3,-2]"},
       .bind = bind_difference});
}

}  // namespace varve
