// Functions over the events of one user: retention and windowFunnel.
#include <algorithm>
#include <tuple>

#include "core/types/dispatch.h"
#include "expr/aggregates/registry.h"
#include "expr/aggregates/state/arena_list.h"
#include "expr/aggregates/state/typed_aggregate.h"

namespace varve {
namespace {

using Arguments = std::span<const Vector>;

constexpr size_t kMostConditions = 32;

void require_conditions(const AggregateSite& site, size_t first) {
  for (size_t i = first; i < site.arguments.size(); ++i) {
    site.require(i, site.arguments[i].physical() == Physical::u8, "a UInt8 condition");
  }
}

// A bit for each condition that a row meets.
uint64_t conditions_met(Arguments conditions, size_t row) {
  uint64_t met = 0;
  for (size_t i = 0; i < conditions.size(); ++i) met |= uint64_t{conditions[i].values<uint8_t>()[row] != 0} << i;
  return met;
}

class Retention final : public TypedAggregate<Retention, uint64_t> {
 public:
  explicit Retention(size_t conditions) : TypedAggregate(Type::array(TypeId::uint8)), conditions_(conditions) {}

  auto adder(Arguments arguments, Arena&) const {
    return [arguments](uint64_t& met, size_t row) { met |= conditions_met(arguments, row); };
  }
  void combine(uint64_t& met, uint64_t other, Arena&) const { met |= other; }
  void result(uint64_t met, VectorBuilder& results) const {
    for (size_t i = 0; i < conditions_; ++i) results.elements().append<uint8_t>(met & met >> i & 1);
    results.end_row();
  }

 private:
  size_t conditions_;
};

struct Event {
  uint64_t time;
  uint64_t step;  // From 1; 0 for a row that meets no condition.
};

struct FunnelRules {
  uint64_t window = 0;
  size_t steps = 0;
  bool strict_order = false;
  bool strict_deduplication = false;
  bool strict_increase = false;
};

size_t steps_reached(std::span<const Event> sorted, const FunnelRules& rules) {
  struct Chain {
    uint64_t started;
    uint64_t latest;
  };
  std::vector<Chain> chains;  // For each step reached, the chain to it that started last.
  for (size_t i = 0; i < sorted.size() && chains.size() < rules.steps; ++i) {
    const auto [time, step] = sorted[i];
    const bool out_of_turn = step == 0 || step > chains.size() + 1;
    if (out_of_turn && rules.strict_order && !chains.empty()) break;
    if (out_of_turn || step > rules.steps) continue;
    if (step > 1 && step <= chains.size() && rules.strict_deduplication) return sorted[i - 1].step;

    Chain chain{time, time};
    if (step > 1) {
      const Chain& before = chains[step - 2];
      if (time - before.started > rules.window || (rules.strict_increase && time == before.latest)) continue;
      chain.started = before.started;
    }
    chains.resize(std::max<size_t>(chains.size(), step));
    chains[step - 1] = chain;
  }
  return chains.size();
}

class WindowFunnel final : public TypedAggregate<WindowFunnel, ArenaList<Event>> {
 public:
  using Events = ArenaList<Event>;
  explicit WindowFunnel(FunnelRules rules) : TypedAggregate(TypeId::uint8), rules_(rules) {}

  auto adder(Arguments arguments, Arena& arena) const {
    return [this, arguments, &arena](Events& events, size_t row) {
      const uint64_t time = dispatch_width(arguments[0].type().width(),
                                           [&]<typename T>() -> uint64_t { return arguments[0].values<T>()[row]; });
      uint64_t met = conditions_met(arguments.subspan(1), row);
      if (met == 0 && rules_.strict_order) events.push_back({time, 0}, arena);
      for (; met != 0; met &= met - 1) events.push_back({time, std::countr_zero(met) + uint64_t{1}}, arena);
    };
  }
  void combine(Events& events, const Events& other, Arena& arena) const { events.append(other.items(), arena); }
  void result(Events& events, VectorBuilder& results) const {
    std::ranges::sort(events.items(), {}, [](const Event& event) { return std::tie(event.time, event.step); });
    results.append<uint8_t>(steps_reached(events.items(), rules_));
  }
  void save(const Events& events, ByteWriter& out) const { events.save(out); }
  void load(Events& events, ByteReader& in, Arena& arena) const { events.load(in, arena); }

 private:
  FunnelRules rules_;
};

AggregateFunctionPtr bind_window_funnel(const AggregateSite& site) {
  const Type& time = site.arguments[0];
  const bool is_time = time.id() == TypeId::date || time.id() == TypeId::datetime;
  site.require(0, is_time || (time.is_unsigned() && time.width() <= 8), "a Date, a DateTime or an unsigned integer");
  require_conditions(site, 1);

  FunnelRules rules{.steps = site.arguments.size() - 1};
  if (site.parameters[0] != Value(0)) rules.window = site.count_parameter(0, 0);
  for (size_t i = 1; i < site.parameters.size(); ++i) {
    if (site.parameters[i] == Value("strict_order")) {
      rules.strict_order = true;
    } else if (site.parameters[i] == Value("strict_deduplication")) {
      rules.strict_deduplication = true;
    } else if (site.parameters[i] == Value("strict_increase")) {
      rules.strict_increase = true;
    } else {
      site.refuse_parameter(i, "'strict_order', 'strict_deduplication' or 'strict_increase'");
    }
  }
  return std::make_shared<WindowFunnel>(rules);
}

}  // namespace

void register_funnels(AggregateDefinitions& registry) {
  registry.push_back({.name = "retention",
                      .summary = "For each condition, whether both it and the first one were met by some row.",
                      .example = {"retention(number = 1, number = 2, number = 9)", "[1,1,0]"},
                      .arguments = {2, kMostConditions},
                      .bind = [](const AggregateSite& site) {
                        require_conditions(site, 0);
                        return std::make_shared<Retention>(site.arguments.size());
                      }});
  registry.push_back({.name = "windowFunnel",
                      .summary = "Counts how many of the conditions were met in order within a window of time.",
                      .example = {"windowFunnel(2)(number, number = 1, number = 2, number = 4)", "2"},
                      .arguments = {2, kMostConditions + 1},
                      .parameters = {1, 4},
                      .nulls = AggregateNulls::default_if_none,
                      .bind = bind_window_funnel});
}

}  // namespace varve
