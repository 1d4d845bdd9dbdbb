// Arrays and tuples of numbers as vectors in space.
#include <cmath>

#include "expr/cast/conversion.h"
#include "expr/functions/arrays/access.h"
#include "expr/functions/arrays/members.h"
#include "expr/functions/families.h"
#include "expr/functions/typing.h"

namespace varve {
namespace {

using Coordinates = std::span<const double>;
using Measure = double (*)(Coordinates, Coordinates);

template <typename Term>
double sum_of(Coordinates left, Coordinates right, const Term& term) {
  double sum = 0;
  for (size_t axis = 0; axis < left.size(); ++axis) sum += term(left[axis], right[axis]);
  return sum;
}

double dot_product(Coordinates left, Coordinates right) { return sum_of(left, right, std::multiplies()); }

double manhattan(Coordinates left, Coordinates right) {
  return sum_of(left, right, [](double from, double to) { return std::abs(from - to); });
}

double squared_euclidean(Coordinates left, Coordinates right) {
  return sum_of(left, right, [](double from, double to) { return (from - to) * (from - to); });
}

double euclidean(Coordinates left, Coordinates right) { return std::sqrt(squared_euclidean(left, right)); }

double chebyshev(Coordinates left, Coordinates right) {
  double longest = 0;
  for (size_t axis = 0; axis < left.size(); ++axis) longest = std::max(longest, std::abs(left[axis] - right[axis]));
  return longest;
}

double cosine(Coordinates left, Coordinates right) {
  return 1 - dot_product(left, right) / std::sqrt(dot_product(left, left) * dot_product(right, right));
}

Vector measure_rows(const Batch& batch, Measure measure) {
  const auto coordinates = [&](size_t argument, size_t row) {
    const ArrayReader arrays(batch[argument]);
    return arrays.elements().values<double>().subspan(arrays.begin(row), arrays.length(row));
  };
  Vector result = Vector::allocate(TypeId::float64, batch.rows);
  for (size_t row = 0; row < batch.rows; ++row) {
    const Coordinates left = coordinates(0, row);
    const Coordinates right = coordinates(1, row);
    if (left.size() != right.size()) {
      throw Error(ErrorCode::SIZES_OF_ARRAYS_DONT_MATCH, "Cannot compare a vector of {} numbers with one of {}.",
                  left.size(), right.size());
    }
    result.mutable_values<double>()[row] = measure(left, right);
  }
  return wrap_numbers(result, batch.result_type);
}

// Makes an array of a tuple, and returns the type of the elements.
Type accept_vector(CallSite& call, size_t index) {
  if (call.type(index).id() == TypeId::tuple) {
    call.replace(index, call.call("array", fields_of(call.expression(index))));
  }
  Type element = element_type(call, index);
  call.require(index, is_plain_number(element) && !element.is_nullable(), "an array or a tuple of numbers");
  return element;
}

BoundFunction measure_as(CallSite& call, Measure measure, bool is_narrow) {
  call.convert(0, Type::array(TypeId::float64));
  call.convert(1, Type::array(TypeId::float64));
  return {.result_type = is_narrow ? TypeId::float32 : TypeId::float64,
          .kernel = [measure](const Batch& batch) { return measure_rows(batch, measure); },
          .can_throw = true};
}

Bind bind_measure(Measure measure) {
  return [measure](CallSite& call) {
    call.require_count(2);
    const bool is_narrow =
        find_common_type(std::array{accept_vector(call, 0), accept_vector(call, 1)}) == TypeId::float32;
    return measure_as(call, measure, is_narrow);
  };
}

// Tuples give the type of a sum. Arrays give that of one product, so their integers wrap as they do in ClickHouse.
BoundFunction bind_dot_product(CallSite& call) {
  call.require_count(2);
  const bool is_tuple = call.type(0).id() == TypeId::tuple;
  call.require(1, call.type(1).id() == call.type(0).id(), "of the same kind as the first, an array or a tuple");
  const Type left = accept_vector(call, 0);
  const Type right = accept_vector(call, 1);
  if (left.is_float() || right.is_float()) {
    return measure_as(call, dot_product, !is_tuple && left == TypeId::float32 && right == TypeId::float32);
  }
  const ExpressionPtr products = call.call("multiply", call.expressions());
  const ExpressionPtr sum = call.call("arraySum", {products});
  return replace_with(is_tuple ? sum : make_cast(sum, products->type().element()));
}

Bind from_origin(std::string distance) {
  return [distance = std::move(distance)](CallSite& call) {
    call.require_count(1);
    accept_vector(call, 0);
    const ExpressionPtr length = call.call("arrayLength", call.expressions());
    const ExpressionPtr origin = call.call("arrayWithConstant", {length, make_literal(0)});
    return replace_with(call.call(distance, {call.expression(0), origin}));
  };
}

}  // namespace

void register_distances(FunctionRegistry& registry) {
  const auto add_metric = [&](const std::string& metric, Measure measure, std::string_view what, const char* result) {
    registry.add({.name = metric + "Distance",
                  .aliases = {"distance" + metric},
                  .summary = fmt::format("The {} between two vectors.", what),
                  .example = {metric + "Distance([1, 1], [4, 5])", result},
                  .bind = bind_measure(measure)});
    registry.add({.name = metric + "Norm",
                  .aliases = {"norm" + metric},
                  .summary = fmt::format("The {} between a vector and the origin.", what),
                  .example = {metric + "Norm([3, -4])", result},
                  .bind = from_origin(metric + "Distance")});
  };
  add_metric("L1", manhattan, "sum of the differences", "7");
  add_metric("L2", euclidean, "straight distance", "5");
  add_metric("L2Squared", squared_euclidean, "square of the straight distance", "25");
  add_metric("Linf", chebyshev, "largest difference", "4");
  registry.add({.name = "cosineDistance",
                .summary = "1 minus the cosine of the angle between two vectors.",
                .example = {"cosineDistance([1, 0], [0, 2])", "1"},
                .bind = bind_measure(cosine)});
  registry.add({.name = "dotProduct",
                .aliases = {"arrayDotProduct", "scalarProduct"},
                .summary = "The sum of the products of two vectors' numbers.",
                .example = {"dotProduct([1, 2], [3, 4])", "11"},
                .bind = bind_dot_product});
}

}  // namespace varve
