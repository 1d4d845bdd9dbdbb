// Counts, sums, averages and their bitwise kin.
#include <cmath>
#include <functional>

#include "core/simd.h"
#include "core/types/dispatch.h"
#include "expr/aggregates/registry.h"
#include "expr/aggregates/state/row_bytes.h"
#include "expr/aggregates/state/typed_aggregate.h"

namespace varve {
namespace {

using Arguments = std::span<const Vector>;

class Count final : public TypedAggregate<Count, uint64_t> {
 public:
  Count() : TypedAggregate(TypeId::uint64) {}

  auto adder(Arguments, Arena&) const {
    return [](uint64_t& count, size_t) { ++count; };
  }
  void add_all(char* state, Arguments, size_t rows, Arena&) const override { typed(state) += rows; }
  void combine(uint64_t& count, uint64_t other, Arena&) const { count += other; }
  void result(uint64_t count, VectorBuilder& results) const { results.append(count); }
  void save(uint64_t count, ByteWriter& out) const { out.varint(count); }
  void load(uint64_t& count, ByteReader& in, Arena&) const { count += in.varint(); }
};

template <typename Total, typename T>
VARVE_SIMD Total total_of(const T* values, size_t size) {
  Total total = 0;
  size_t row = 0;
  if constexpr (std::is_floating_point_v<T>) {
    // The compiler may not reorder float additions, so the lanes are spelled out.
    constexpr size_t kLanes = 16;
    Total lanes[kLanes] = {};
    for (; row + kLanes <= size; row += kLanes) {
      for (size_t lane = 0; lane < kLanes; ++lane) lanes[lane] += values[row + lane];
    }
    for (const Total lane : lanes) total += lane;
  }
  for (; row < size; ++row) total += values[row];
  return total;
}

template <typename T, typename Total>
class Sum final : public TypedAggregate<Sum<T, Total>, Stored<Total>> {
 public:
  using State = Stored<Total>;
  using TypedAggregate<Sum, State>::TypedAggregate;

  auto adder(Arguments arguments, Arena&) const {
    return [values = arguments[0].values<T>().data()](State& sum, size_t row) { sum.value += values[row]; };
  }
  void add_all(char* state, Arguments arguments, size_t rows, Arena&) const override {
    this->typed(state).value += total_of<Total>(arguments[0].values<T>().data(), rows);
  }
  void combine(State& sum, const State& other, Arena&) const { sum.value += other.value; }
  void result(const State& sum, VectorBuilder& results) const {
    if constexpr (std::is_integral_v<Total>) {
      // sumWithOverflow keeps the low bytes.
      dispatch_width(results.type().width(), [&]<typename Result>() { results.append<Result>(sum.value); });
    } else {
      results.type().width() == sizeof(float) ? results.append<float>(sum.value) : results.append<double>(sum.value);
    }
  }
};

template <typename T>
using Wide = std::conditional_t<std::is_signed_v<T>, Int128, UInt128>;

template <typename T>
using SumOf = std::conditional_t<
    std::is_floating_point_v<T>, double,
    std::conditional_t<sizeof(T) == 16, T, std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>>>;

Type sum_type(const Type& argument) {
  if (argument.is_float()) return TypeId::float64;
  if (argument.id() == TypeId::decimal) return Type::decimal(38, argument.scale());
  return Type::integer(!argument.is_unsigned(), std::max<size_t>(8, argument.width()));
}

AggregateFunctionPtr make_sum(const Type& argument, const Type& result) {
  return dispatch_number(argument.physical(), [&]<typename T>() -> AggregateFunctionPtr {
    if constexpr (std::is_same_v<T, int32_t> || std::is_same_v<T, int64_t>) {
      if (argument.id() == TypeId::decimal) return std::make_shared<Sum<T, Int128>>(result);
    }
    return std::make_shared<Sum<T, SumOf<T>>>(result);
  });
}

AggregateFunctionPtr bind_sum(const AggregateSite& site) {
  if (!site.arguments[0].is_enum()) site.require_numbers();
  return make_sum(site.arguments[0], sum_type(site.arguments[0]));
}

AggregateFunctionPtr bind_sum_with_overflow(const AggregateSite& site) {
  site.require_numbers();
  return make_sum(site.arguments[0], site.arguments[0]);
}

struct CompensatedTotal {
  double total;
  double lost;  // What rounding has dropped from the total.

  void add(double value) {
    const double next = total + value;
    if (std::isfinite(next)) lost += std::abs(total) >= std::abs(value) ? total - next + value : value - next + total;
    total = next;
  }
};

class CompensatedSum final : public TypedAggregate<CompensatedSum, CompensatedTotal> {
 public:
  CompensatedSum() : TypedAggregate(TypeId::float64) {}

  auto adder(Arguments arguments, Arena&) const {
    return [values = to_doubles(arguments[0])](CompensatedTotal& sum, size_t row) {
      sum.add(values.values<double>()[row]);
    };
  }
  void combine(CompensatedTotal& sum, const CompensatedTotal& other, Arena&) const {
    sum.add(other.total);
    sum.lost += other.lost;
  }
  void result(const CompensatedTotal& sum, VectorBuilder& results) const { results.append(sum.total + sum.lost); }
};

// Wide enough that an average never wraps.
template <typename T>
using MeanTotal = std::conditional_t<std::is_floating_point_v<T> || sizeof(T) == 16, double,
                                     std::conditional_t<sizeof(T) <= 2, SumOf<T>, Wide<T>>>;

template <typename T>
struct MeanState {
  Stored<MeanTotal<T>> total;
  uint64_t count;
};

template <typename T>
class Mean final : public TypedAggregate<Mean<T>, MeanState<T>> {
 public:
  using State = MeanState<T>;
  explicit Mean(unsigned scale) : TypedAggregate<Mean, State>(TypeId::float64), unit_(std::pow(10.0, scale)) {}

  auto adder(Arguments arguments, Arena&) const {
    return [values = arguments[0].values<T>().data()](State& mean, size_t row) {
      mean.total.value += values[row];
      ++mean.count;
    };
  }
  void add_all(char* state, Arguments arguments, size_t rows, Arena&) const override {
    using BatchTotal = std::conditional_t<sizeof(T) <= 4, SumOf<T>, MeanTotal<T>>;
    this->typed(state).total.value += total_of<BatchTotal>(arguments[0].values<T>().data(), rows);
    this->typed(state).count += rows;
  }
  void combine(State& mean, const State& other, Arena&) const {
    mean.total.value += other.total.value;
    mean.count += other.count;
  }
  void result(const State& mean, VectorBuilder& results) const {
    results.append(static_cast<double>(mean.total.value) / unit_ / static_cast<double>(mean.count));
  }

 private:
  double unit_;
};

AggregateFunctionPtr bind_mean(const AggregateSite& site) {
  site.require_numbers();
  return dispatch_number(site.arguments[0].physical(), [&]<typename T>() -> AggregateFunctionPtr {
    return std::make_shared<Mean<T>>(site.arguments[0].scale());
  });
}

struct WeightedState {
  double total;
  double weight;
};

class WeightedMean final : public TypedAggregate<WeightedMean, WeightedState> {
 public:
  WeightedMean() : TypedAggregate(TypeId::float64) {}

  auto adder(Arguments arguments, Arena&) const {
    return [values = to_doubles(arguments[0]), weights = to_doubles(arguments[1])](WeightedState& mean, size_t row) {
      mean.total += values.values<double>()[row] * weights.values<double>()[row];
      mean.weight += weights.values<double>()[row];
    };
  }
  void combine(WeightedState& mean, const WeightedState& other, Arena&) const {
    mean.total += other.total;
    mean.weight += other.weight;
  }
  void result(const WeightedState& mean, VectorBuilder& results) const { results.append(mean.total / mean.weight); }
};

// AND is kept as the OR of the complements, so that it too starts from zero.
template <typename Operation, bool kComplement>
class Bits final : public TypedAggregate<Bits<Operation, kComplement>, uint64_t> {
 public:
  using TypedAggregate<Bits, uint64_t>::TypedAggregate;

  auto adder(Arguments arguments, Arena&) const {
    return [bytes = arguments[0].data().data(), width = arguments[0].type().width()](uint64_t& bits, size_t row) {
      // Reads the following rows into the high bytes, which the result drops.
      const auto value = load_unaligned<uint64_t>(bytes + row * width);
      bits = Operation()(bits, kComplement ? ~value : value) & (UINT64_MAX >> (64 - 8 * width));
    };
  }
  void combine(uint64_t& bits, uint64_t other, Arena&) const { bits = Operation()(bits, other); }
  void result(uint64_t bits, VectorBuilder& results) const {
    dispatch_width(results.type().width(), [&]<typename T>() { results.append<T>(kComplement ? ~bits : bits); });
  }
};

template <typename Operation, bool kComplement = false>
AggregateFunctionPtr bind_bits(const AggregateSite& site) {
  site.require(0, site.arguments[0].is_integer() && site.arguments[0].width() <= 8, "an integer of up to 64 bits");
  return std::make_shared<Bits<Operation, kComplement>>(site.arguments[0]);
}

}  // namespace

void register_sums(AggregateDefinitions& registry) {
  registry.push_back({.name = "count",
                      .ignores_case = true,
                      .summary = "Counts the rows, or the values that are not NULL.",
                      .example = {"count()", "5"},
                      .arguments = {0, 1},
                      .nulls = AggregateNulls::default_if_none,
                      .bind = [](const AggregateSite&) { return std::make_shared<Count>(); }});
  registry.push_back({.name = "sum",
                      .ignores_case = true,
                      .summary = "Adds the values in at least 64 bits. Integers wrap.",
                      .example = {"sum(number)", "10"},
                      .bind = bind_sum});
  registry.push_back({.name = "sumWithOverflow",
                      .summary = "Adds the values, and keeps their type.",
                      .example = {"sumWithOverflow(toUInt8(number * 50))", "244"},
                      .bind = bind_sum_with_overflow});
  registry.push_back({.name = "sumKahan",
                      .summary = "Adds the values, and makes up for the rounding of floats.",
                      .example = {"sumKahan(if(number = 0, 1e16, 1.)) - 1e16", "4"},
                      .bind = [](const AggregateSite& site) {
                        return site.arguments[0].is_float() ? std::make_shared<CompensatedSum>() : bind_sum(site);
                      }});
  registry.push_back({.name = "avg",
                      .ignores_case = true,
                      .summary = "Gives the arithmetic mean. It does not wrap.",
                      .example = {"avg(number)", "2"},
                      .bind = bind_mean});
  registry.push_back({.name = "avgWeighted",
                      .summary = "Gives the mean of the first argument, weighted by the second.",
                      .example = {"avgWeighted(number, number)", "3"},
                      .arguments = {2, 2},
                      .bind = [](const AggregateSite& site) {
                        site.require_numbers();
                        return std::make_shared<WeightedMean>();
                      }});
  registry.push_back({.name = "groupBitOr",
                      .aliases = {"BIT_OR"},
                      .ignores_case = true,
                      .summary = "Combines the values with bitwise OR.",
                      .example = {"groupBitOr(number)", "7"},
                      .bind = bind_bits<std::bit_or<>>});
  registry.push_back({.name = "groupBitAnd",
                      .aliases = {"BIT_AND"},
                      .ignores_case = true,
                      .summary = "Combines the values with bitwise AND.",
                      .example = {"groupBitAnd(number + 8)", "8"},
                      .bind = bind_bits<std::bit_or<>, true>});
  registry.push_back({.name = "groupBitXor",
                      .aliases = {"BIT_XOR"},
                      .ignores_case = true,
                      .summary = "Combines the values with bitwise XOR.",
                      .example = {"groupBitXor(number)", "4"},
                      .bind = bind_bits<std::bit_xor<>>});
}

}  // namespace varve
