// Functions of a series of numbers or pairs: moving sums, rises, the overlap of intervals, and rank correlation.
#include <cmath>

#include "core/types/dispatch.h"
#include "expr/aggregates/registry.h"
#include "expr/aggregates/state/arena_list.h"
#include "expr/aggregates/state/typed_aggregate.h"

namespace varve {
namespace {

template <typename T>
using Row = std::array<T, 2>;

template <typename T>
std::vector<T> widen(const Vector& column) {
  return dispatch_number(column.type().physical(), [&]<typename Narrow>() {
    return std::vector<T>(column.values<Narrow>().begin(), column.values<Narrow>().end());
  });
}

// Keeps the arguments of each row, widened to T, in the order in which they came. A pair with a NaN has no order, and
// is left out.
template <typename T, size_t kArguments>
class Series final : public TypedAggregate<Series<T, kArguments>, ArenaList<std::array<T, kArguments>>> {
 public:
  using Item = std::array<T, kArguments>;
  using State = ArenaList<Item>;
  using Finish = std::function<void(std::span<Item> rows, VectorBuilder& results)>;

  Series(const Type& result, Finish finish) : TypedAggregate<Series, State>(result), finish_(std::move(finish)) {}

  auto adder(std::span<const Vector> arguments, Arena& arena) const {
    std::array<std::vector<T>, kArguments> columns;
    std::ranges::transform(arguments, columns.begin(), widen<T>);
    return [&arena, columns = std::move(columns)](State& state, size_t row) {
      Item item;
      for (size_t i = 0; i < kArguments; ++i) item[i] = columns[i][row];
      take(state, item, arena);
    };
  }
  void combine(State& state, const State& other, Arena& arena) const { state.append(other.items(), arena); }
  void result(State& state, VectorBuilder& results) const { finish_(state.items(), results); }
  void save(const State& state, ByteWriter& out) const { state.save(out); }
  void load(State& state, ByteReader& in, Arena& arena) const {
    for (size_t left = in.count(); left > 0; --left) take(state, in.fixed<Item>(), arena);
  }

 private:
  static void take(State& state, const Item& item, Arena& arena) {
    if (kArguments == 1 || !std::isunordered(static_cast<double>(item.front()), static_cast<double>(item.back())))
      state.push_back(item, arena);
  }

  Finish finish_;
};

// Calls `action.operator()<T>()` with the 64-bit type that holds every value of `type`.
template <typename Action>
AggregateFunctionPtr dispatch_wide(const Type& type, const Action& action) {
  if (type.is_float()) return action.template operator()<double>();
  if (type.is_unsigned()) return action.template operator()<uint64_t>();
  return action.template operator()<int64_t>();
}

bool is_narrow_number(const Type& type) { return type.is_float() || (type.is_integer() && type.width() <= 8); }

template <bool kAverages>
AggregateFunctionPtr bind_moving(const AggregateSite& site) {
  const Type& type = site.arguments[0];
  site.require(0, is_narrow_number(type), "a float or an integer of up to 64 bits");
  const uint64_t window = site.count_parameter(0, 0);
  const Type element = kAverages || type.is_float() ? TypeId::float64 : Type::integer(type.is_signed(), 8);
  return dispatch_wide(type, [&]<typename T>() -> AggregateFunctionPtr {
    using Sum = std::conditional_t<kAverages || std::is_floating_point_v<T>, double, uint64_t>;  // Integers wrap.
    return std::make_shared<Series<T, 1>>(Type::array(element), [window](auto rows, VectorBuilder& results) {
      const size_t width = window == 0 ? rows.size() : window;
      Sum entered = 0;
      Sum left = 0;
      for (size_t i = 0; i < rows.size(); ++i) {
        entered += rows[i][0];
        if (i >= width) left += rows[i - width][0];
        results.elements().append<Sum>(kAverages ? (entered - left) / width : entered - left);
      }
      results.end_row();
    });
  });
}

template <typename T>
struct Rises {
  T sum, first, last;
  uint64_t rows;
};

template <typename T>
class DeltaSum final : public TypedAggregate<DeltaSum<T>, Rises<T>> {
 public:
  using TypedAggregate<DeltaSum, Rises<T>>::TypedAggregate;

  auto adder(std::span<const Vector> arguments, Arena& arena) const {
    return [this, &arena, values = widen<T>(arguments[0])](Rises<T>& rises, size_t row) {
      combine(rises, {0, values[row], values[row], 1}, arena);
    };
  }
  void combine(Rises<T>& rises, const Rises<T>& later, Arena&) const {
    using Sum = std::conditional_t<std::is_floating_point_v<T>, double, uint64_t>;  // Integers wrap.
    if (later.rows == 0) return;
    if (rises.rows == 0) rises.first = rises.last = later.first;
    const Sum between = later.first > rises.last ? static_cast<Sum>(later.first) - static_cast<Sum>(rises.last) : 0;
    rises.sum = static_cast<Sum>(rises.sum) + between + static_cast<Sum>(later.sum);
    rises.last = later.last;
    rises.rows += later.rows;
  }
  void result(const Rises<T>& rises, VectorBuilder& results) const {
    dispatch_number(results.type().physical(),
                    [&]<typename Narrow>() { results.append(static_cast<Narrow>(rises.sum)); });
  }
};

AggregateFunctionPtr bind_delta_sum(const AggregateSite& site) {
  const Type& type = site.arguments[0];
  site.require(0, is_narrow_number(type), "a float or an integer of up to 64 bits");
  return dispatch_wide(type, [&]<typename T>() -> AggregateFunctionPtr { return std::make_shared<DeltaSum<T>>(type); });
}

template <typename T>
void add_covered_length(std::span<Row<T>> intervals, VectorBuilder& results) {
  using Length = std::conditional_t<std::is_floating_point_v<T>, double, uint64_t>;
  for (Row<T>& interval : intervals) std::ranges::sort(interval);
  std::ranges::sort(intervals);
  Length length = 0;
  T reached = intervals.empty() ? 0 : intervals[0][0];
  for (const auto& [start, end] : intervals) {
    if (end <= reached) continue;
    length += static_cast<Length>(end) - static_cast<Length>(std::max(start, reached));
    reached = end;
  }
  results.append(length);
}

// The most intervals that are open at once, and where that first happens. An interval lacks its end.
template <typename T>
std::pair<uint64_t, T> deepest_overlap(std::span<Row<T>> intervals) {
  std::vector<std::pair<T, int>> changes;
  for (const auto& [start, end] : intervals) {
    changes.emplace_back(start, 1);
    changes.emplace_back(end, -1);
  }
  std::ranges::sort(changes);
  std::pair<int64_t, T> deepest{};
  int64_t open = 0;
  for (const auto& [position, change] : changes) {
    open += change;
    if (open > deepest.first) deepest = {open, position};
  }
  return deepest;
}

void require_intervals(const AggregateSite& site) {
  const Type& type = site.arguments[0];
  const bool is_time = type.id() == TypeId::date || type.id() == TypeId::datetime;
  site.require(0, is_time || is_narrow_number(type), "a Date, a DateTime, a float or an integer of up to 64 bits");
  site.require(1, site.arguments[1].id() == type.id(), "of the type of argument 1");
}

AggregateFunctionPtr bind_length_sum(const AggregateSite& site) {
  require_intervals(site);
  const Type result = site.arguments[0].is_float() ? TypeId::float64 : TypeId::uint64;
  return dispatch_wide(site.arguments[0], [&]<typename T>() -> AggregateFunctionPtr {
    return std::make_shared<Series<T, 2>>(result, add_covered_length<T>);
  });
}

template <bool kGivesPosition>
AggregateFunctionPtr bind_intersections(const AggregateSite& site) {
  require_intervals(site);
  const Type result = kGivesPosition ? site.arguments[0] : TypeId::uint64;
  return dispatch_wide(site.arguments[0], [&]<typename T>() -> AggregateFunctionPtr {
    return std::make_shared<Series<T, 2>>(result, [](std::span<Row<T>> intervals, VectorBuilder& results) {
      const auto [count, position] = deepest_overlap(intervals);
      kGivesPosition ? results.append_value(position) : results.append(count);
    });
  });
}

// Equal values share the mean of their ranks.
void replace_by_ranks(std::span<Row<double>> rows, size_t column) {
  std::ranges::sort(rows, {}, [column](const Row<double>& row) { return row[column]; });
  for (size_t start = 0, end = 0; start < rows.size(); start = end) {
    while (end < rows.size() && rows[end][column] == rows[start][column]) ++end;
    for (size_t i = start; i < end; ++i) rows[i][column] = (start + end) / 2.0;
  }
}

void add_rank_correlation(std::span<Row<double>> rows, VectorBuilder& results) {
  std::vector<Row<double>> ranks(rows.begin(), rows.end());
  replace_by_ranks(ranks, 0);
  replace_by_ranks(ranks, 1);
  double squares = 0;
  for (const auto& [x, y] : ranks) squares += (x - y) * (x - y);
  const double count = ranks.size();
  results.append<double>(count < 2 ? NAN : 1 - 6 * squares / (count * (count * count - 1)));
}

AggregateFunctionPtr bind_rank_correlation(const AggregateSite& site) {
  site.require_numbers();
  return std::make_shared<Series<double, 2>>(TypeId::float64, add_rank_correlation);
}

}  // namespace

void register_series(AggregateDefinitions& registry) {
  registry.push_back({.name = "groupArrayMovingSum",
                      .summary = "Gives, for each value, the sum of the last N values, or of all so far.",
                      .example = {"groupArrayMovingSum(2)(number)", "[0,1,3,5,7]"},
                      .parameters = {0, 1},
                      .depends_on_row_order = true,
                      .bind = bind_moving<false>});
  registry.push_back({.name = "groupArrayMovingAvg",
                      .summary = "Gives groupArrayMovingSum divided by N, or by the number of rows.",
                      .example = {"groupArrayMovingAvg(2)(number)", "[0,0.5,1.5,2.5,3.5]"},
                      .parameters = {0, 1},
                      .depends_on_row_order = true,
                      .bind = bind_moving<true>});
  registry.push_back({.name = "deltaSum",
                      .summary = "Adds the rises from each value to the next, as of a counter that may be reset.",
                      .example = {"deltaSum(number % 3)", "3"},
                      .nulls = AggregateNulls::default_if_none,
                      .depends_on_row_order = true,
                      .bind = bind_delta_sum});
  registry.push_back({.name = "intervalLengthSum",
                      .summary = "Gives the length that the intervals cover together.",
                      .example = {"intervalLengthSum(number, number + 2)", "6"},
                      .arguments = {2, 2},
                      .bind = bind_length_sum});
  registry.push_back({.name = "maxIntersections",
                      .summary = "Gives the most intervals that are open at once.",
                      .example = {"maxIntersections(number, number + 3)", "3"},
                      .arguments = {2, 2},
                      .bind = bind_intersections<false>});
  registry.push_back({.name = "maxIntersectionsPosition",
                      .summary = "Gives the first place where the most intervals are open.",
                      .example = {"maxIntersectionsPosition(number, number + 3)", "2"},
                      .arguments = {2, 2},
                      .bind = bind_intersections<true>});
  registry.push_back({.name = "rankCorr",
                      .summary = "Gives Spearman's rank correlation coefficient.",
                      .example = {"rankCorr(number, number * number)", "1"},
                      .arguments = {2, 2},
                      .bind = bind_rank_correlation});
}

}  // namespace varve
