// Rounding to a number of decimal places, which may be negative, and to a list of bounds.
#include <algorithm>
#include <bit>
#include <cmath>

#include "core/simd.h"
#include "core/types/dispatch.h"
#include "expr/cast/conversion.h"
#include "expr/functions/families.h"
#include "expr/functions/typing.h"
#include "expr/row_kernel.h"

namespace varve {
namespace {

// `nearest` takes a tie to the even neighbour for floats, and away from zero for integers and decimals.
enum class Rounding : uint8_t { nearest, nearest_even, down, up, toward_zero };

template <typename T>
T round_whole(T value, Rounding rounding) {
  switch (rounding) {
    case Rounding::down: return std::floor(value);
    case Rounding::up: return std::ceil(value);
    case Rounding::toward_zero: return std::trunc(value);
    default: return std::nearbyint(value);
  }
}

template <typename T>
[[gnu::flatten]] VARVE_SIMD void round_run(const T* values, size_t count, int64_t places, Rounding rounding,
                                           T* __restrict out) {
  const auto factor = static_cast<T>(std::pow(10.0, std::abs(static_cast<double>(places))));
  for (size_t row = 0; row < count; ++row) {
    const T value = values[row];
    if (places < 0) {
      out[row] = std::isinf(factor) ? 0 : round_whole(value / factor, rounding) * factor;
    } else {
      out[row] = std::isfinite(value * factor) ? round_whole(value * factor, rounding) / factor : value;
    }
  }
}

template <typename T>
Kernel float_kernel(Rounding rounding) {
  return [rounding](const Batch& batch) {
    const Vector values = batch[0].flatten();
    const RowReader<int64_t> places(batch[1]);
    Vector result = Vector::allocate(batch.result_type, batch.rows);
    const size_t run = batch[1].is_constant() ? batch.rows : 1;
    for (size_t row = 0; row < batch.rows; row += run) {
      round_run(&values.values<T>()[row], run, places[row], rounding, &result.mutable_values<T>()[row]);
    }
    return result;
  };
}

Int128 round_to_multiple(Int128 value, Int128 step, Rounding rounding) {
  const Int128 quotient = value / step;
  const Int128 rest = value < 0 ? quotient * step - value : value - quotient * step;
  bool moves_outward = false;
  switch (rounding) {
    case Rounding::nearest: moves_outward = rest >= step - rest; break;
    case Rounding::nearest_even: moves_outward = rest > step - rest || (rest == step - rest && (quotient & 1)); break;
    case Rounding::down: moves_outward = value < 0 && rest > 0; break;
    case Rounding::up: moves_outward = value > 0 && rest > 0; break;
    case Rounding::toward_zero: break;
  }
  return (quotient + (moves_outward ? (value < 0 ? -1 : 1) : 0)) * step;
}

Vector round_exact(const Batch& batch, Rounding rounding) {
  constexpr int64_t kMostDigits = 38;
  const Type wide = TypeId::int128;
  const int64_t scale = batch.result_type.scale();
  const std::array arguments = {wrap_numbers(batch[0].flatten(), wide), batch[1]};
  int64_t known_places = scale;
  Int128 step = 1;
  const Vector rounded = map_rows({arguments, batch.rows, wide}, [&](Int128 value, int64_t places) -> Int128 {
    if (places >= scale) return value;
    if (places < scale - kMostDigits) return 0;
    if (places != known_places) step = power_of_ten(scale - places);
    known_places = places;
    return round_to_multiple(value, step, rounding);
  });
  return wrap_numbers(rounded, batch.result_type);
}

Bind bind_rounding(Rounding rounding) {
  return [rounding](CallSite& call) -> BoundFunction {
    call.require_count(1, 2);
    call.require_number(0);
    const Type type = call.type(0);
    if (call.size() == 1 && type.is_integer()) return replace_with(call.expression(0));
    if (call.size() == 1) call.append(make_literal(0));
    accept_argument(call, 1, TypeId::int64);
    if (!type.is_float()) {
      return {.result_type = type, .kernel = [rounding](const Batch& batch) { return round_exact(batch, rounding); }};
    }
    return {.result_type = type,
            .kernel = type.width() == 4 ? float_kernel<float>(rounding) : float_kernel<double>(rounding)};
  };
}

// The largest of the ascending `bounds` that is not above each value, or else the first.
Vector round_down_to(const Vector& values, const Vector& bounds) {
  std::vector<uint32_t> positions(values.size());
  dispatch_number(bounds.type().physical(), [&]<typename T>() {
    const std::span<const T> above_first = bounds.values<T>().subspan(1);
    for (size_t row = 0; row < positions.size(); ++row) {
      positions[row] =
          std::upper_bound(above_first.begin(), above_first.end(), values.values<T>()[row]) - above_first.begin();
    }
  });
  return bounds.take(positions);
}

BoundFunction bind_round_down(CallSite& call) {
  call.require_count(2);
  call.require_number(0);
  const bool is_list = call.is_constant(1) && call.type(1).id() == TypeId::array;
  call.require(1, is_list && call.type(1).element().is_number() && !call.type(1).element().is_nullable(),
               "a constant array of numbers");
  const Type type = unify({make_column(0, call.type(0)), make_column(0, call.type(1).element().plain())});
  const Vector bounds = cast(call.call("arraySort", {call.expression(1)})->constant().elements(), type);
  call.require(1, bounds.size() > 0, "an array that is not empty");
  call.convert(0, type);
  return {.result_type = type,
          .kernel = [bounds](const Batch& batch) { return round_down_to(batch[0].flatten(), bounds); }};
}

BoundFunction bind_round_duration(CallSite& call) {
  call.require_count(1);
  const Value::List seconds = {0, 1, 10, 30, 60, 120, 180, 240, 300, 600, 1200, 1800, 3600, 7200, 18000, 36000};
  const ExpressionPtr rounded = call.call("roundDown", {call.expression(0), make_literal(seconds)});
  return replace_with(call.call("toUInt16", {rounded}));
}

BoundFunction bind_round_to_exp2(CallSite& call) {
  call.require_count(1);
  const Type type = call.type(0);
  call.require(0, is_plain_number(type) && type.width() <= 8, "an integer or a float");
  const auto kernel = [](const Batch& batch) {
    const Type wide = batch.result_type.is_float() ? TypeId::float64 : TypeId::int128;
    const std::array arguments = {wrap_numbers(batch[0], wide)};
    const Batch widened{arguments, batch.rows, wide};
    const auto of_float = [](double value) {
      return value == 0 ? 0 : std::copysign(std::exp2(std::logb(value)), value);
    };
    const auto of_integer = [](Int128 value) -> Int128 {
      return value < 1 ? 0 : std::bit_floor(static_cast<uint64_t>(value));
    };
    return wrap_numbers(wide.is_float() ? map_rows(widened, of_float) : map_rows(widened, of_integer),
                        batch.result_type);
  };
  return {.result_type = type, .kernel = kernel};
}

}  // namespace

void register_rounding(FunctionRegistry& registry) {
  registry.add({.name = "round",
                .ignores_case = true,
                .summary = "Rounds to the nearest, at 0 or the given decimal places. A float's tie goes to even.",
                .example = {"round(3.14159, 2)", "3.14"},
                .bind = bind_rounding(Rounding::nearest)});
  registry.add({.name = "roundBankers",
                .ignores_case = true,
                .summary = "Like round, but every tie goes to even.",
                .example = {"roundBankers(25, -1)", "20"},
                .bind = bind_rounding(Rounding::nearest_even)});
  registry.add({.name = "floor",
                .ignores_case = true,
                .summary = "Rounds down, at 0 or the given decimal places.",
                .example = {"floor(-1.5)", "-2"},
                .bind = bind_rounding(Rounding::down)});
  registry.add({.name = "ceil",
                .aliases = {"ceiling"},
                .ignores_case = true,
                .summary = "Rounds up, at 0 or the given decimal places.",
                .example = {"ceil(121, -1)", "130"},
                .bind = bind_rounding(Rounding::up)});
  registry.add({.name = "trunc",
                .aliases = {"truncate"},
                .ignores_case = true,
                .summary = "Rounds toward zero, at 0 or the given decimal places.",
                .example = {"trunc(-1.57, 1)", "-1.5"},
                .bind = bind_rounding(Rounding::toward_zero)});
  registry.add({.name = "roundDown",
                .summary = "Rounds down to a member of a constant array, or up to its smallest.",
                .example = {"roundDown(7, [1, 5, 10])", "5"},
                .bind = bind_round_down});
  registry.add({.name = "roundDuration",
                .summary = "Rounds seconds down to a familiar duration, from 1 second to 10 hours.",
                .example = {"roundDuration(95)", "60"},
                .bind = bind_round_duration});
  registry.add({.name = "roundToExp2",
                .summary = "Rounds down to a power of two. An integer below 1 gives 0.",
                .example = {"roundToExp2(100)", "64"},
                .bind = bind_round_to_exp2});
}

}  // namespace varve
