// Variance, covariance, correlation and regression.
#include <algorithm>
#include <cmath>

#include "expr/aggregates/registry.h"
#include "expr/aggregates/state/row_bytes.h"
#include "expr/aggregates/state/typed_aggregate.h"

namespace varve {
namespace {

// Sums of the values' distances from the first pair, and of their products. Without that shift, the variance of large
// values that are close together, such as timestamps, would be lost in rounding.
struct Moments {
  double count;
  double origin_x, origin_y;
  double x, y;
  double xx, yy, xy;

  void add(const Moments& other) {
    if (other.count == 0) return;
    if (count == 0) {
      *this = other;
      return;
    }
    const double dx = other.origin_x - origin_x;
    const double dy = other.origin_y - origin_y;
    xx += other.xx + dx * (2 * other.x + other.count * dx);
    yy += other.yy + dy * (2 * other.y + other.count * dy);
    xy += other.xy + dx * other.y + dy * other.x + other.count * dx * dy;
    x += other.x + other.count * dx;
    y += other.y + other.count * dy;
    count += other.count;
  }

  double spread_x() const { return std::max(xx - x * x / count, 0.0); }
  double spread_y() const { return std::max(yy - y * y / count, 0.0); }
  double spread_xy() const { return xy - x * y / count; }
  double sample_count() const { return count > 1 ? count - 1 : NAN; }
};

struct Statistic {
  std::string_view name;
  std::string_view sql_name;
  std::string_view summary;
  size_t arguments;
  std::string_view example_result;
  double (*compute)(const Moments&);
};

class MomentAggregate final : public TypedAggregate<MomentAggregate, Moments> {
 public:
  using Finish = std::function<void(const Moments& moments, VectorBuilder& results)>;
  MomentAggregate(const Type& result, Finish finish) : TypedAggregate(result), finish_(std::move(finish)) {}

  auto adder(std::span<const Vector> arguments, Arena&) const {
    return [x = to_doubles(arguments.front()), y = to_doubles(arguments.back())](Moments& moments, size_t row) {
      moments.add({.count = 1, .origin_x = x.values<double>()[row], .origin_y = y.values<double>()[row]});
    };
  }
  void combine(Moments& moments, const Moments& other, Arena&) const { moments.add(other); }
  void result(const Moments& moments, VectorBuilder& results) const { finish_(moments, results); }

 private:
  Finish finish_;
};

constexpr Statistic kStatistics[] = {
    {"varPop", "VAR_POP", "Gives the variance of a population.", 1, "2",
     [](const Moments& m) { return m.spread_x() / m.count; }},
    {"varSamp", "VAR_SAMP", "Gives the variance of a sample.", 1, "2.5",
     [](const Moments& m) { return m.spread_x() / m.sample_count(); }},
    {"stddevPop", "STDDEV_POP", "Gives the standard deviation of a population.", 1, "1.4142135623730951",
     [](const Moments& m) { return std::sqrt(m.spread_x() / m.count); }},
    {"stddevSamp", "STDDEV_SAMP", "Gives the standard deviation of a sample.", 1, "1.5811388300841898",
     [](const Moments& m) { return std::sqrt(m.spread_x() / m.sample_count()); }},
    {"covarPop", "COVAR_POP", "Gives the covariance of a population.", 2, "4",
     [](const Moments& m) { return m.spread_xy() / m.count; }},
    {"covarSamp", "COVAR_SAMP", "Gives the covariance of a sample.", 2, "5",
     [](const Moments& m) { return m.spread_xy() / m.sample_count(); }},
    {"corr", "CORR", "Gives Pearson's correlation coefficient.", 2, "1",
     [](const Moments& m) { return m.spread_xy() / std::sqrt(m.spread_x() * m.spread_y()); }},
};

AggregateFunctionPtr bind_statistic(const AggregateSite& site, const Statistic& statistic) {
  site.require_numbers();
  const bool is_narrow = std::ranges::all_of(site.arguments, [](const Type& t) { return t.id() == TypeId::float32; });
  return std::make_shared<MomentAggregate>(is_narrow ? TypeId::float32 : TypeId::float64,
                                           [&statistic](const Moments& moments, VectorBuilder& results) {
                                             results.append_value(statistic.compute(moments));
                                           });
}

AggregateFunctionPtr bind_regression(const AggregateSite& site) {
  site.require_numbers();
  const Type line = Type::tuple({TypeId::float64, TypeId::float64}, {"k", "b"});
  return std::make_shared<MomentAggregate>(line, [](const Moments& m, VectorBuilder& results) {
    const double slope = m.spread_xy() / m.spread_x();
    results.field(0).append(slope);
    results.field(1).append(m.origin_y + m.y / m.count - slope * (m.origin_x + m.x / m.count));
    results.end_row();
  });
}

}  // namespace

void register_statistics(AggregateDefinitions& registry) {
  for (const Statistic& statistic : kStatistics) {
    const std::string name(statistic.name);
    const std::string call = name + (statistic.arguments == 1 ? "(number)" : "(number, 2 * number)");
    registry.push_back({.name = name,
                        .aliases = {std::string(statistic.sql_name), name + "Stable"},
                        .ignores_case = true,
                        .summary = std::string(statistic.summary),
                        .example = {call, std::string(statistic.example_result)},
                        .arguments = {statistic.arguments, statistic.arguments},
                        .bind = [&statistic](const AggregateSite& site) { return bind_statistic(site, statistic); }});
  }
  registry.push_back({.name = "simpleLinearRegression",
                      .summary = "Gives k and b of the line y = k * x + b that fits x and y best.",
                      .example = {"simpleLinearRegression(number, 2 * number + 1)", "(2,1)"},
                      .arguments = {2, 2},
                      .bind = bind_regression});
}

}  // namespace varve
