// Functions of real numbers. They take any number and compute in Float64.
#include <cmath>
#include <cstdlib>
#include <numbers>

#include "expr/cast/conversion.h"
#include "expr/functions/families.h"
#include "expr/row_kernel.h"

namespace varve {
namespace {

struct RealFunction {
  std::string_view name;
  double (*compute)(double);
  std::string_view summary;
  std::string_view input;
  std::string_view output;  // To 4 places.
};

constexpr double kDegreesPerRadian = 180 / std::numbers::pi;

double to_degrees(double radians) { return radians * kDegreesPerRadian; }
double to_radians(double degrees) { return degrees * (std::numbers::pi / 180); }
double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

// std::pow can miss the nearest double to a whole power of ten.
double ten_to_the(double x) {
  constexpr double kPastEveryDouble = 400;
  if (x != std::trunc(x) || std::abs(x) > kPastEveryDouble) return std::pow(10.0, x);
  return std::strtod(fmt::format("1e{}", static_cast<int>(x)).c_str(), nullptr);
}

// std::lgamma writes a global variable.
double log_gamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

constexpr RealFunction kRealFunctions[] = {
    {"sqrt", sqrt, "The square root.", "2", "1.4142"},
    {"cbrt", cbrt, "The cube root.", "27", "3"},
    {"exp", exp, "e to the power of x.", "1", "2.7183"},
    {"exp2", exp2, "2 to the power of x.", "10", "1024"},
    {"exp10", ten_to_the, "10 to the power of x.", "3", "1000"},
    {"log", log, "The natural logarithm.", "10", "2.3026"},
    {"log2", log2, "The logarithm to base 2.", "8", "3"},
    {"log10", log10, "The logarithm to base 10.", "1000", "3"},
    {"log1p", log1p, "log(1 + x), accurate for small x.", "1", "0.6931"},
    {"sin", sin, "The sine of an angle in radians.", "1", "0.8415"},
    {"cos", cos, "The cosine of an angle in radians.", "1", "0.5403"},
    {"tan", tan, "The tangent of an angle in radians.", "1", "1.5574"},
    {"asin", asin, "The inverse sine.", "1", "1.5708"},
    {"acos", acos, "The inverse cosine.", "0", "1.5708"},
    {"atan", atan, "The inverse tangent.", "1", "0.7854"},
    {"sinh", sinh, "The hyperbolic sine.", "1", "1.1752"},
    {"cosh", cosh, "The hyperbolic cosine.", "1", "1.5431"},
    {"tanh", tanh, "The hyperbolic tangent.", "1", "0.7616"},
    {"asinh", asinh, "The inverse hyperbolic sine.", "1", "0.8814"},
    {"acosh", acosh, "The inverse hyperbolic cosine.", "2", "1.317"},
    {"atanh", atanh, "The inverse hyperbolic tangent.", "0.5", "0.5493"},
    {"erf", erf, "The error function.", "1", "0.8427"},
    {"erfc", erfc, "1 - erf(x), accurate for large x.", "1", "0.1573"},
    {"tgamma", tgamma, "The gamma function.", "5", "24"},
    {"lgamma", log_gamma, "The logarithm of the gamma function.", "5", "3.1781"},
    {"sigmoid", sigmoid, "1 / (1 + exp(-x)).", "0", "0.5"},
    {"degrees", to_degrees, "Converts radians to degrees.", "pi()", "180"},
    {"radians", to_radians, "Converts degrees to radians.", "180", "3.1416"},
};

Bind bind_real(double (*compute)(double)) {
  return [compute](CallSite& call) -> BoundFunction {
    call.require_count(1);
    accept_argument(call, 0, TypeId::float64);
    return {.result_type = TypeId::float64, .kernel = row_kernel([compute](double x) { return compute(x); })};
  };
}

Bind constant_of(double value) {
  return [value](CallSite& call) {
    call.require_count(0);
    return replace_with(make_literal(value));
  };
}

// std::pow can miss the nearest double to a square.
double power(double base, double exponent) noexcept { return exponent == 2 ? base * base : std::pow(base, exponent); }
double angle(double y, double x) noexcept { return std::atan2(y, x); }
double hypotenuse(double x, double y) noexcept { return std::hypot(x, y); }
double larger(double left, double right) noexcept { return std::fmax(left, right); }
double smaller(double left, double right) noexcept { return std::fmin(left, right); }
bool is_finite(double x) noexcept { return std::isfinite(x); }
bool is_infinite(double x) noexcept { return std::isinf(x); }
bool is_nan(double x) noexcept { return std::isnan(x); }

uint64_t whole_exp2(double x) noexcept { return x < 0 ? 0 : x < 64 ? uint64_t{1} << static_cast<int>(x) : UINT64_MAX; }

uint64_t whole_exp10(double x) noexcept {
  return x < 0 ? 0 : x < 20 ? static_cast<uint64_t>(power_of_ten(static_cast<unsigned>(x))) : UINT64_MAX;
}

uint64_t factorial(Int128 n) {
  constexpr int kLargest = 20;
  if (n > kLargest) throw Error(ErrorCode::BAD_ARGUMENTS, "A factorial above {}! does not fit UInt64.", kLargest);
  uint64_t product = 1;
  for (int factor = 2; factor <= n; ++factor) product *= factor;
  return product;
}

uint64_t bucket_of(double x, double low, double high, uint64_t count) {
  if (count == 0 || !std::isfinite(low) || !std::isfinite(high) || std::isnan(x)) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "Function widthBucket needs finite bounds and at least one bucket.");
  }
  if (x < low || low >= high) return 0;
  return x >= high ? count + 1 : static_cast<uint64_t>(static_cast<double>(count) * ((x - low) / (high - low))) + 1;
}

BoundFunction bind_if_not_finite(CallSite& call) {
  call.require_count(2);
  return replace_with(
      call.call("if", {call.call("isFinite", {call.expression(0)}), call.expression(0), call.expression(1)}));
}

void register_classification(FunctionRegistry& registry) {
  registry.add({.name = "isFinite",
                .summary = "1 unless a number is infinite or NaN.",
                .example = {"isFinite(1 / 0)", "0"},
                .bind = row_function<is_finite>()});
  registry.add({.name = "isInfinite",
                .summary = "1 if a number is infinite.",
                .example = {"isInfinite(1 / 0)", "1"},
                .bind = row_function<is_infinite>()});
  registry.add(
      {.name = "isNaN", .summary = "1 for NaN.", .example = {"isNaN(0 / 0)", "1"}, .bind = row_function<is_nan>()});
  registry.add({.name = "ifNotFinite",
                .summary = "The first argument, or the second where the first is infinite or NaN.",
                .example = {"ifNotFinite(0 / 0, 7)", "7"},
                .bind = bind_if_not_finite,
                .nulls = Nulls::visible});
  registry.add({.name = "widthBucket",
                .aliases = {"width_bucket"},
                .ignores_case = true,
                .summary = "widthBucket(x, low, high, n): which of n equal buckets has x; 0 below and n + 1 above.",
                .example = {"widthBucket(35, 0, 100, 10)", "4"},
                .bind = row_function<bucket_of>()});
}

void register_whole_powers(FunctionRegistry& registry) {
  registry.add({.name = "intExp2",
                .summary = "2 to the power of n, as UInt64.",
                .example = {"intExp2(10)", "1024"},
                .bind = row_function<whole_exp2>()});
  registry.add({.name = "intExp10",
                .summary = "10 to the power of n, as UInt64.",
                .example = {"intExp10(3)", "1000"},
                .bind = row_function<whole_exp10>()});
  registry.add({.name = "factorial",
                .ignores_case = true,
                .summary = "The product of the integers from 1 to n, which is at most 20.",
                .example = {"factorial(5)", "120"},
                .bind = row_function<factorial>()});
}

}  // namespace

void register_math(FunctionRegistry& registry) {
  for (const RealFunction& function : kRealFunctions) {
    registry.add(
        {.name = std::string(function.name),
         .aliases = function.name == "log" ? std::vector<std::string>{"ln"} : std::vector<std::string>(),
         .ignores_case = true,
         .summary = std::string(function.summary),
         .example = {fmt::format("round({}({}), 4)", function.name, function.input), std::string(function.output)},
         .bind = bind_real(function.compute)});
  }
  const auto add = [&](ScalarFunction function) {
    function.ignores_case = true;
    registry.add(std::move(function));
  };
  add({.name = "pi",
       .summary = "The number π.",
       .example = {"pi()", "3.141592653589793"},
       .bind = constant_of(std::numbers::pi)});
  add({.name = "e",
       .summary = "The number e.",
       .example = {"e()", "2.718281828459045"},
       .bind = constant_of(std::numbers::e)});
  add({.name = "pow",
       .aliases = {"power"},
       .summary = "x to the power of y.",
       .example = {"pow(2, 10)", "1024"},
       .bind = row_function<power>()});
  add({.name = "atan2",
       .summary = "atan2(y, x): the angle of the point (x, y), in radians.",
       .example = {"degrees(atan2(1, 1))", "45"},
       .bind = row_function<angle>()});
  add({.name = "hypot",
       .summary = "The distance of the point (x, y) from the origin.",
       .example = {"hypot(3, 4)", "5"},
       .bind = row_function<hypotenuse>()});
  add({.name = "max2",
       .summary = "The larger of two numbers.",
       .example = {"max2(1, 2)", "2"},
       .bind = row_function<larger>()});
  add({.name = "min2",
       .summary = "The smaller of two numbers.",
       .example = {"min2(1, 2)", "1"},
       .bind = row_function<smaller>()});
  register_classification(registry);
  register_whole_powers(registry);
}

}  // namespace varve
