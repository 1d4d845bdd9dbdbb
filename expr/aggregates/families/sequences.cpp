// sequenceMatch and sequenceCount: patterns over the events of one user, in the order of their times.
#include <algorithm>
#include <charconv>

#include "core/error.h"
#include "core/types/dispatch.h"
#include "expr/aggregates/registry.h"
#include "expr/aggregates/state/arena_list.h"
#include "expr/aggregates/state/typed_aggregate.h"

namespace varve {
namespace {

constexpr size_t kMostConditions = 32;

struct Event {
  uint64_t time;
  uint64_t met;  // A bit for each condition. A row that meets none is no event.
};

// Takes one event, or else skips as few as it can.
struct Step {
  enum class Kind : uint8_t { event, any_events, delay };

  Kind kind;
  uint64_t conditions = UINT64_MAX;  // The event must meet one of these.
  Int128 least_delay = 0;            // From the event before to the one that the next step sees.
  Int128 most_delay = UINT64_MAX;
};

class PatternParser {
 public:
  PatternParser(std::string_view pattern, size_t conditions) : rest_(pattern), conditions_(conditions) {}

  std::vector<Step> parse() {
    std::vector<Step> steps = {{Step::Kind::any_events}};
    while (!rest_.empty()) {
      if (skip(".*")) {
        steps.push_back({Step::Kind::any_events});
      } else if (skip(".")) {
        steps.push_back({Step::Kind::event});
      } else if (skip("(?t")) {
        if (steps.back().kind == Step::Kind::delay) {
          throw Error(ErrorCode::BAD_ARGUMENTS, "A sequence pattern needs an event between two conditions on time");
        }
        steps.push_back(delay());
      } else if (skip("(?")) {
        steps.push_back(event());
      } else {
        fail("(?N), (?t...), . or .*");
      }
    }
    return steps;
  }

 private:
  Step event() {
    const uint64_t condition = closing_number();
    if (condition == 0 || condition > conditions_) {
      throw Error(ErrorCode::BAD_ARGUMENTS, "A sequence pattern names condition {}, but the call has 1 to {}",
                  condition, conditions_);
    }
    return {Step::Kind::event, uint64_t{1} << (condition - 1)};
  }

  Step delay() {
    Step step{Step::Kind::delay};
    if (skip("<=")) {
      step.most_delay = closing_number();
    } else if (skip("<")) {
      step.most_delay = Int128{closing_number()} - 1;
    } else if (skip(">=")) {
      step.least_delay = closing_number();
    } else if (skip(">")) {
      step.least_delay = Int128{closing_number()} + 1;
    } else if (skip("==")) {
      step.least_delay = step.most_delay = closing_number();
    } else {
      fail("<, <=, >, >= or ==");
    }
    return step;
  }

  uint64_t closing_number() {
    uint64_t number = 0;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), number);
    if (error != std::errc()) fail("a number");
    rest_.remove_prefix(end - rest_.begin());
    if (!skip(")")) fail("a closing bracket");
    return number;
  }

  bool skip(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  [[noreturn]] void fail(std::string_view expected) const {
    throw Error(ErrorCode::SYNTAX_ERROR, "A sequence pattern needs {} at '{}'", expected, rest_);
  }

  std::string_view rest_;
  size_t conditions_;
};

// For each position among the events, and for their end: where the first match that starts there ends.
using Ends = std::vector<size_t>;
constexpr size_t kNoMatch = SIZE_MAX;

// The delay counts from the event `back` positions before.
void prepend_delay(const Step& step, size_t back, std::span<const Event> events, Ends& ends) {
  size_t nearest = events.size();
  std::vector<size_t> next_match(events.size() + 1, nearest);
  for (size_t at = events.size(); at-- > 0;) next_match[at] = nearest = ends[at] == kNoMatch ? nearest : at;

  size_t late_enough = 0;
  for (size_t at = back; at < events.size(); ++at) {
    const Int128 start = events[at - back].time;
    late_enough = std::max(late_enough, at);
    while (late_enough < events.size() && events[late_enough].time - start < step.least_delay) ++late_enough;
    const size_t found = next_match[late_enough];
    ends[at] = found < events.size() && events[found].time - start <= step.most_delay ? ends[found] : kNoMatch;
  }
  if (step.least_delay > 0 || step.most_delay == step.least_delay) ends.back() = kNoMatch;
}

// Works from the last step to the first, so no pattern takes more than a few passes over the events for each step.
Ends match_ends(std::span<const Step> steps, std::span<const Event> events) {
  Ends ends(events.size() + 1);
  std::iota(ends.begin(), ends.end(), 0);
  for (size_t i = steps.size(); i-- > 0;) {
    const Step& step = steps[i];
    if (step.kind == Step::Kind::delay) {
      prepend_delay(step, steps[i - 1].kind == Step::Kind::event, events, ends);
    } else if (step.kind == Step::Kind::event) {
      for (size_t at = 0; at < events.size(); ++at)
        ends[at] = events[at].met & step.conditions ? ends[at + 1] : kNoMatch;
      ends.back() = kNoMatch;
    } else {
      for (size_t at = events.size(); at-- > 0;) ends[at] = ends[at] == kNoMatch ? ends[at + 1] : ends[at];
    }
  }
  return ends;
}

class Sequence final : public TypedAggregate<Sequence, ArenaList<Event>> {
 public:
  using Events = ArenaList<Event>;
  Sequence(bool counts, std::vector<Step> steps)
      : TypedAggregate(counts ? TypeId::uint64 : TypeId::uint8), counts_(counts), steps_(std::move(steps)) {}

  auto adder(std::span<const Vector> arguments, Arena& arena) const {
    std::vector<Event> rows(arguments[0].size());
    dispatch_width(arguments[0].type().width(), [&]<typename T>() {
      for (size_t row = 0; row < rows.size(); ++row) rows[row].time = arguments[0].values<T>()[row];
    });
    for (size_t i = 1; i < arguments.size(); ++i) {
      const auto holds = arguments[i].values<uint8_t>();
      for (size_t row = 0; row < rows.size(); ++row) rows[row].met |= uint64_t{holds[row] != 0} << (i - 1);
    }
    return [&arena, rows = std::move(rows)](Events& events, size_t row) {
      if (rows[row].met != 0) events.push_back(rows[row], arena);
    };
  }
  void combine(Events& events, const Events& other, Arena& arena) const { events.append(other.items(), arena); }
  void result(Events& events, VectorBuilder& results) const {
    std::ranges::stable_sort(events.items(), {}, &Event::time);
    const Ends ends = match_ends(steps_, events.items());
    if (!counts_) return results.append<uint8_t>(ends[0] != kNoMatch);
    uint64_t count = 0;
    for (size_t at = 0; at < events.size() && ends[at] != kNoMatch; at = std::max(ends[at], at + 1)) ++count;
    results.append(count);
  }
  void save(const Events& events, ByteWriter& out) const { events.save(out); }
  void load(Events& events, ByteReader& in, Arena& arena) const { events.load(in, arena); }

 private:
  bool counts_;
  std::vector<Step> steps_;
};

template <bool kCounts>
AggregateFunctionPtr bind_sequence(const AggregateSite& site) {
  const Type& time = site.arguments[0];
  const bool is_time = time.id() == TypeId::date || time.id() == TypeId::datetime;
  site.require(0, is_time || (time.is_unsigned() && time.width() <= 8), "a Date, a DateTime or an unsigned integer");
  for (size_t i = 1; i < site.arguments.size(); ++i) {
    site.require(i, site.arguments[i].physical() == Physical::u8, "a UInt8 condition");
  }
  if (!site.parameters[0].is<std::string>()) site.refuse_parameter(0, "a pattern such as '(?1).*(?2)'");
  return std::make_shared<Sequence>(kCounts,
                                    PatternParser(site.parameters[0].string(), site.arguments.size() - 1).parse());
}

}  // namespace

void register_sequences(AggregateDefinitions& registry) {
  registry.push_back({.name = "sequenceMatch",
                      .summary =
                          "Whether the rows that meet a condition, in order of time, have a pattern: (?N) is one "
                          "that meets condition N, a dot is any, a dot and a star any number, and (?t<=N) a delay.",
                      .example = {"sequenceMatch('(?1)(?t<=2)(?2)')(number, number = 1, number = 3)", "1"},
                      .arguments = {3, kMostConditions + 1},
                      .parameters = {1, 1},
                      .bind = bind_sequence<false>});
  registry.push_back({.name = "sequenceCount",
                      .summary = "Counts the matches of a pattern of sequenceMatch that do not overlap.",
                      .example = {"sequenceCount('(?1)(?2)')(number, number % 2 = 0, number % 2 = 1)", "2"},
                      .arguments = {3, kMostConditions + 1},
                      .parameters = {1, 1},
                      .bind = bind_sequence<true>});
}

}  // namespace varve
