// Quantiles. Each kind has three names: quantileX for one level, quantilesX for several, and medianX.
#include <cmath>

#include "core/types/dispatch.h"
#include "expr/aggregates/registry.h"
#include "expr/aggregates/state/arena_list.h"
#include "expr/aggregates/state/row_bytes.h"
#include "expr/aggregates/state/typed_aggregate.h"
#include "expr/aggregates/state/weighted.h"

namespace varve {
namespace {

using Arguments = std::span<const Vector>;

// Where a level falls among `count` sorted values, from 0. A fraction interpolates between two neighbours.
using Position = double (*)(double level, double count);

double interpolated(double level, double count) { return level * (count - 1); }
double exclusive(double level, double count) { return std::clamp(level * (count + 1) - 1, 0.0, count - 1); }
double rank_above(double level, double count) { return std::min(std::floor(level * count), count - 1); }
double rank_below(double level, double count) { return std::max(std::ceil(level * count) - 1, 0.0); }
double low_median(double level, double count) { return (level == 0.5 ? rank_below : rank_above)(level, count); }

enum class Result { as_argument, float32, float64, float32_of_numbers, float64_of_numbers };

struct Kind {
  std::string_view suffix;
  std::string_view summary;
  Position position;
  Result result;
  bool approximate = false;
  bool weighted = false;
  bool timing = false;  // Whole milliseconds, up to kLongestTiming.
  size_t arguments = weighted ? 2 : 1;
  bool bfloat16 = false;  // Values keep the first 16 bits of their Float32.
};

constexpr double kLongestTiming = 30000;

float cut_to_bfloat16(float value) { return std::bit_cast<float>(std::bit_cast<uint32_t>(value) & 0xFFFF0000); }

template <typename T>
struct Distribution {
  ArenaList<Weighted<T>> values;
  size_t sorted;  // So many values at the start are ascending and distinct.
  size_t size_to_compact;

  void prefetch() const { values.prefetch(); }
};

// T is the widened type of the argument. Equal values come to share an entry, so memory follows the distinct ones.
template <typename T>
class Quantiles final : public TypedAggregate<Quantiles<T>, Distribution<T>> {
 public:
  using State = Distribution<T>;

  Quantiles(const Type& result, const Kind& kind, std::vector<double> levels)
      : TypedAggregate<Quantiles, State>(result), kind_(kind), levels_(std::move(levels)) {}

  auto adder(Arguments arguments, Arena& arena) const {
    const Vector weights = kind_.weighted ? to_doubles(arguments[1]) : Vector();
    return [this, &arena, weights, values = widen(arguments[0])](State& state, size_t row) {
      const double weight = kind_.weighted ? weights.values<double>()[row] : 1;
      T value = values[row];
      if (std::isnan(static_cast<double>(value)) || !(weight >= 1)) return;
      if (kind_.timing) value = std::floor(std::clamp<double>(value, 0, kLongestTiming));
      if (kind_.bfloat16) value = cut_to_bfloat16(value);
      state.values.push_back({value, static_cast<uint64_t>(weight)}, arena);
      compact_if_large(state);
    };
  }

  void combine(State& state, const State& other, Arena& arena) const {
    state.values.append(other.values.items(), arena);
    if (!kind_.approximate) state.size_to_compact += other.size_to_compact;
    compact_if_large(state);
  }

  void result(State& state, VectorBuilder& results) const {
    constexpr size_t kMostSelections = 6;
    const bool selects = state.values.size() - state.sorted > 2 * kExactEntries && levels_.size() <= kMostSelections &&
                         total_weight(state.values.items()) < 0x1p63;
    if (selects) {
      state.sorted = 0;
    } else {
      merge_equal(state);
    }
    const bool is_list = results.type().id() == TypeId::array;
    for (const double level : levels_) {
      append_level(state.values.items(), selects ? select_rank<T> : value_at_rank<T>, level,
                   is_list ? results.elements() : results);
    }
    if (is_list) results.end_row();
  }

  void save(const State& state, ByteWriter& out) const {
    out.varint(state.values.size());
    for (const auto& [value, weight] : state.values.items()) {
      out.fixed(value);
      out.varint(weight);
    }
  }

  void load(State& state, ByteReader& in, Arena& arena) const {
    for (size_t left = in.count(); left > 0; --left) {
      const Weighted<T> entry{in.fixed<T>(), in.varint()};
      if (!std::isnan(static_cast<double>(entry.value))) state.values.push_back(entry, arena);  // NaN has no order.
    }
    compact_if_large(state);
  }

 private:
  using Entries = std::span<Weighted<T>>;
  static constexpr size_t kExactEntries = 8192;

  static std::vector<T> widen(const Vector& column) {
    return dispatch_number(column.type().physical(), [&]<typename Narrow>() {
      return std::vector<T>(column.values<Narrow>().begin(), column.values<Narrow>().end());
    });
  }

  static double total_weight(Entries entries) {
    UInt128 total = 0;
    for (const auto& entry : entries) total += entry.weight;
    return static_cast<double>(total);
  }

  void compact_if_large(State& state) const {
    if (state.values.size() >= std::max(2 * kExactEntries, state.size_to_compact)) compact(state);
  }

  // A result can be selected without sorting, so the fewer repeats a sort has found, the longer the next is put off.
  void compact(State& state) const {
    constexpr size_t kMostPutOff = 1 << 21;
    const size_t before = state.values.size();
    merge_equal(state);
    if (kind_.approximate && state.values.size() > kExactEntries) merge_neighbours(state);
    const size_t kept = state.values.size();
    const size_t growth = kind_.approximate ? 2 : std::clamp<size_t>(4 * kept / (before - kept + 1), 2, 64);
    state.size_to_compact = std::max(2 * kept, std::min(growth * kept, kMostPutOff));
  }

  static void merge_equal(State& state) {
    const Entries entries = state.values.items();
    sort_weighted(entries.subspan(state.sorted));
    std::inplace_merge(entries.begin(), entries.begin() + state.sorted, entries.end());
    size_t kept = 0;
    for (const auto& entry : entries) {
      if (kept > 0 && entries[kept - 1].value == entry.value) {
        entries[kept - 1].weight += entry.weight;
      } else {
        entries[kept++] = entry;
      }
    }
    state.values.truncate(kept);
    state.sorted = kept;
  }

  // Replaces runs of sorted values by their middle one. Runs are shorter towards the ends, where p99 and its kin lie.
  static void merge_neighbours(State& state) {
    const Entries entries = state.values.items();
    const double total = total_weight(entries);
    size_t kept = 0;
    double before = 0;
    for (size_t start = 0, end = 1; start < entries.size(); start = end++) {
      const double bound = 2 * std::sqrt(before * std::max(total - before, 0.0)) / (kExactEntries / 4.0);
      const auto heaviest = static_cast<uint64_t>(std::min(bound, 0x1p63));
      uint64_t weight = entries[start].weight;
      while (end < entries.size() && weight + entries[end].weight <= heaviest) weight += entries[end++].weight;
      // Alternating between the two middles keeps the error from drifting one way.
      const double middle = (weight - kept % 2) / 2.0;
      entries[kept++] = {value_at_rank(entries.subspan(start, end - start), middle), weight};
      before += weight;
    }
    state.values.truncate(kept);
    state.sorted = kept;
  }

  void append_level(Entries entries, T (*value_at)(Entries, double rank), double level, VectorBuilder& results) const {
    if (entries.empty()) return results.type().is_float() ? results.append_value(NAN) : results.append_default();
    const double position = kind_.position(level, total_weight(entries));
    const double fraction = position - std::floor(position);
    const T below = value_at(entries, std::floor(position));
    if (fraction == 0) return results.append_value(below);
    const auto above = static_cast<double>(value_at(entries, std::ceil(position)));
    results.append_value(static_cast<double>(below) * (1 - fraction) + above * fraction);
  }

  const Kind& kind_;
  std::vector<double> levels_;
};

Type result_type(const Kind& kind, const Type& argument) {
  const bool is_plain_number = argument.is_integer() || argument.is_float();
  switch (kind.result) {
    case Result::float32: return TypeId::float32;
    case Result::float64: return TypeId::float64;
    case Result::float32_of_numbers: return is_plain_number ? TypeId::float32 : argument;
    case Result::float64_of_numbers: return is_plain_number ? TypeId::float64 : argument;
    default: return argument;
  }
}

std::vector<double> read_levels(const AggregateSite& site) {
  std::vector<double> levels;
  for (const Value& level : site.parameters) {
    if (!level.is_number() || !(level.as<double>() >= 0 && level.as<double>() <= 1)) {
      throw Error(ErrorCode::PARAMETER_OUT_OF_BOUND, "A level of {} must be a number from 0 to 1", site.name);
    }
    levels.push_back(level.as<double>());
  }
  if (levels.empty()) levels.push_back(0.5);
  return levels;
}

AggregateFunctionPtr bind_quantiles(const AggregateSite& site, const Kind& kind, bool as_list) {
  const Type& argument = site.arguments[0];
  const bool always_float = kind.result == Result::float32 || kind.result == Result::float64;
  site.require(0, argument.is_number() || argument.is_temporal(), "a number, a date or a time");
  site.require(0, !(always_float && argument.id() == TypeId::decimal), "an integer or a float");
  if (kind.arguments == 2) site.require(1, site.arguments[1].is_integer(), "an integer");

  Type result = result_type(kind, argument);
  if (as_list) result = Type::array(result);
  const std::vector<double> levels = read_levels(site);
  if (kind.bfloat16) site.require(0, argument.is_integer() || argument.is_float(), "an integer or a float");
  if (argument.is_float() || kind.bfloat16) return std::make_shared<Quantiles<double>>(result, kind, levels);
  if (argument.physical() == Physical::u64) return std::make_shared<Quantiles<uint64_t>>(result, kind, levels);
  site.require(0, argument.physical() != Physical::u128, "a number narrower than UInt128");
  if (argument.width() == 16) return std::make_shared<Quantiles<Int128>>(result, kind, levels);
  return std::make_shared<Quantiles<int64_t>>(result, kind, levels);
}

constexpr Kind kKinds[] = {
    {"", "interpolated; exact up to 8,192 distinct values and within about 0.1% of rank beyond", interpolated,
     Result::float64_of_numbers, true},
    {"Deterministic", "as quantile does; the second argument is not needed", interpolated, Result::float64_of_numbers,
     true, false, false, 2},
    {"TDigest", "from a summary of bounded size", rank_below, Result::float32_of_numbers, true},
    {"TDigestWeighted", "from a summary of weighted values", rank_below, Result::float32_of_numbers, true, true},
    {"Exact", "exactly", rank_above, Result::as_argument},
    {"ExactLow", "exactly, with the lower of two medians", low_median, Result::as_argument},
    {"ExactHigh", "exactly, with the higher of two medians", rank_above, Result::as_argument},
    {"ExactInclusive", "exactly, interpolated as PERCENTILE.INC", interpolated, Result::float64},
    {"ExactExclusive", "exactly, interpolated as PERCENTILE.EXC", exclusive, Result::float64},
    {"ExactWeighted", "exactly, of weighted values", rank_below, Result::as_argument, false, true},
    {"ExactWeightedInterpolated", "exactly, interpolated between weighted values", interpolated,
     Result::float64_of_numbers, false, true},
    {"BFloat16", "of values cut to 8 significant bits", rank_below, Result::float64, false, false, false, 1, true},
    {"BFloat16Weighted", "of weighted values cut to 8 significant bits", rank_below, Result::float64, false, true,
     false, 2, true},
    {"Timing", "of milliseconds up to 30,000", rank_above, Result::float32, false, false, true},
    {"TimingWeighted", "of weighted milliseconds up to 30,000", rank_above, Result::float32, false, true, true},
};

}  // namespace

void register_quantiles(AggregateDefinitions& registry) {
  for (const Kind& kind : kKinds) {
    const std::string_view arguments = kind.arguments == 2 ? "(number, 1)" : "(number)";
    registry.push_back({.name = fmt::format("quantile{}", kind.suffix),
                        .aliases = {fmt::format("median{}", kind.suffix)},
                        .summary = fmt::format("Gives the quantile at a level, {}.", kind.summary),
                        .example = {fmt::format("quantile{}(0.5){}", kind.suffix, arguments), "2"},
                        .arguments = {kind.arguments, kind.arguments},
                        .parameters = {0, 1},
                        .bind = [&kind](const AggregateSite& site) { return bind_quantiles(site, kind, false); }});
    registry.push_back({.name = fmt::format("quantiles{}", kind.suffix),
                        .summary = fmt::format("Gives quantile{} at several levels, as an array.", kind.suffix),
                        .example = {fmt::format("quantiles{}(0.5, 1){}", kind.suffix, arguments), "[2,4]"},
                        .arguments = {kind.arguments, kind.arguments},
                        .parameters = {1, SIZE_MAX},
                        .bind = [&kind](const AggregateSite& site) { return bind_quantiles(site, kind, true); }});
  }
}

}  // namespace varve
