// Functions that gather the values themselves: groupArray, groupUniqArray, topK and their kin.
#include <string>
#include <unordered_map>

#include "core/vector/sort.h"
#include "expr/aggregates/registry.h"
#include "expr/aggregates/state/arena_list.h"
#include "expr/aggregates/state/arena_set.h"
#include "expr/aggregates/state/row_bytes.h"
#include "expr/aggregates/state/typed_aggregate.h"
#include "expr/cast.h"

namespace varve {
namespace {

using Arguments = std::span<const Vector>;
using List = ArenaList<StringRef>;

Vector to_vector(std::span<const StringRef> values, const Type& type) {
  VectorBuilder builder(type, values.size());
  for (const StringRef& value : values) RowBytes::append(value.view(), builder);
  return builder.finish();
}

void append_array(std::span<const StringRef> values, VectorBuilder& results) {
  for (const StringRef& value : values) RowBytes::append(value.view(), results.elements());
  results.end_row();
}

// Gathers values into a list until it has `limit`, and after that for as long as Derived's make_room() agrees.
template <typename Derived>
class Gather : public TypedAggregate<Derived, List> {
 public:
  // NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): derived classes inherit it.
  Gather(const Type& result, size_t limit) : TypedAggregate<Derived, List>(result), limit_(limit) {}

  auto adder(Arguments arguments, Arena& arena) const {
    return [this, &arena, bytes = RowBytes(arguments)](List& list, size_t row) mutable {
      if (has_room(list)) list.push_back(arena.store(bytes[row]), arena);
    };
  }
  void combine(List& list, const List& other, Arena& arena) const {
    for (const StringRef& value : other.items()) {
      if (has_room(list)) list.push_back(value, arena);
    }
  }
  void save(const List& list, ByteWriter& out) const { list.save(out); }
  void load(List& list, ByteReader& in, Arena& arena) const {
    for (size_t left = in.count(); left > 0; --left) {
      const std::string_view value = in.string();
      if (has_room(list)) list.push_back(arena.store(value), arena);
    }
  }

  bool make_room(List&) const { return false; }

 protected:
  const size_t limit_;

 private:
  bool has_room(List& list) const { return list.size() < limit_ || static_cast<const Derived*>(this)->make_room(list); }
};

class GroupArray final : public Gather<GroupArray> {
 public:
  using Gather::Gather;

  void result(const List& list, VectorBuilder& results) const { append_array(list.items(), results); }
};

class GroupArrayLast final : public Gather<GroupArrayLast> {
 public:
  using Gather::Gather;

  bool make_room(List& list) const {
    if (list.size() / 2 < limit_) return true;
    std::ranges::copy(list.items().last(limit_), list.items().begin());
    list.truncate(limit_);
    return true;
  }

  void result(const List& list, VectorBuilder& results) const {
    append_array(list.items().last(std::min(limit_, list.size())), results);
  }
};

class GroupArraySorted final : public Gather<GroupArraySorted> {
 public:
  using Gather::Gather;

  bool make_room(List& list) const {
    if (list.size() / 2 >= std::max<size_t>(limit_, 256)) keep_least(list);
    return true;
  }

  void result(List& list, VectorBuilder& results) const {
    keep_least(list);
    append_array(list.items(), results);
  }

 private:
  void keep_least(List& list) const {
    const std::vector<StringRef> unsorted(list.items().begin(), list.items().end());
    const Vector values = to_vector(unsorted, result_type().element());
    const SortKey ascending;
    const std::vector<uint32_t> order = sort_rows({&values, 1}, values.size(), {&ascending, 1});
    list.truncate(limit_);
    for (size_t i = 0; i < list.size(); ++i) list[i] = unsorted[order[i]];
  }
};

class GroupConcat final : public Gather<GroupConcat> {
 public:
  GroupConcat(Type argument, std::string separator, size_t limit)
      : Gather(TypeId::string, limit), argument_(std::move(argument)), separator_(std::move(separator)) {}

  void result(const List& list, VectorBuilder& results) const {
    const Vector texts = cast(to_vector(list.items(), argument_), TypeId::string).flatten();
    std::string joined;
    for (size_t i = 0; i < texts.size(); ++i) {
      if (i > 0) joined += separator_;
      joined += texts.values<StringRef>()[i].view();
    }
    results.append_string(joined);
  }

 private:
  Type argument_;
  std::string separator_;
};

AggregateFunctionPtr bind_group_concat(const AggregateSite& site) {
  if (!site.parameters.empty() && !site.parameters[0].is<std::string>()) site.refuse_parameter(0, "a string");
  const std::string separator = site.parameters.empty() ? "" : site.parameters[0].string();
  return std::make_shared<GroupConcat>(site.arguments[0], separator, site.count_parameter(1, SIZE_MAX));
}

struct DistinctValues {
  ArenaSet<StringRef> seen;  // Empty while there are so few values that searching them is quicker.
  List values;
};

class GroupUniqArray final : public TypedAggregate<GroupUniqArray, DistinctValues> {
 public:
  GroupUniqArray(const Type& result, size_t limit) : TypedAggregate(result), limit_(limit) {}

  auto adder(Arguments arguments, Arena& arena) const {
    return [this, &arena, bytes = RowBytes(arguments)](DistinctValues& state, size_t row) mutable {
      insert(state, bytes[row], arena);
    };
  }
  void combine(DistinctValues& state, const DistinctValues& other, Arena& arena) const {
    for (const StringRef& value : other.values.items()) insert(state, value.view(), arena);
  }
  void result(const DistinctValues& state, VectorBuilder& results) const {
    append_array(state.values.items(), results);
  }
  void save(const DistinctValues& state, ByteWriter& out) const { state.values.save(out); }
  void load(DistinctValues& state, ByteReader& in, Arena& arena) const {
    for (size_t left = in.count(); left > 0; --left) insert(state, in.string(), arena);
  }

 private:
  void insert(DistinctValues& state, std::string_view value, Arena& arena) const {
    if (state.values.size() < limit_ && is_new(state, StringRef(value), arena)) {
      state.values.push_back(arena.store(value), arena);
    }
  }

  static bool is_new(DistinctValues& state, const StringRef& value, Arena& arena) {
    constexpr size_t kMostSearched = 16;
    const auto values = state.values.items();
    if (values.size() <= kMostSearched) return std::ranges::find(values, value) == values.end();
    if (state.seen.size() == 0) {
      for (const StringRef& known : values) state.seen.insert(known, arena);
    }
    return state.seen.insert(value, arena);
  }

  size_t limit_;
};

struct Counter {
  HeldBytes value;
  uint64_t count;
};

// The counters in use come first. Those after them are spare, and keep their memory for the next value.
struct Counters {
  ArenaList<Counter> all;
  size_t used;
};

// Appends values, and from time to time adds up the equal ones and keeps the most frequent. Exact while the distinct
// values fit; beyond that, only values that stay rare for long are missed.
class TopValues final : public TypedAggregate<TopValues, Counters> {
 public:
  TopValues(const Type& result, size_t count)
      : TypedAggregate(result), count_(count), kept_(std::max<size_t>(1024, 8 * count)) {}

  auto adder(Arguments arguments, Arena& arena) const {
    const Vector weights = arguments.size() > 1 ? to_doubles(arguments[1]) : Vector();
    return [this, &arena, weights, bytes = RowBytes(arguments.first(1))](Counters& state, size_t row) mutable {
      add_value(state, bytes[row], weights.size() > 0 ? std::max(0.0, weights.values<double>()[row]) : 1, arena);
    };
  }
  void combine(Counters& state, const Counters& other, Arena& arena) const {
    for (const Counter& counter : in_use(other)) add_value(state, counter.value.view(), counter.count, arena);
  }
  void result(Counters& state, VectorBuilder& results) const {
    rank(state);
    for (size_t i = 0; i < std::min(count_, state.used); ++i) state.all[i].value.append_to(results.elements());
    results.end_row();
  }
  void save(const Counters& state, ByteWriter& out) const {
    out.varint(state.used);
    for (const Counter& counter : in_use(state)) {
      out.string(counter.value.view());
      out.varint(counter.count);
    }
  }
  void load(Counters& state, ByteReader& in, Arena& arena) const {
    for (size_t left = in.count(); left > 0; --left) {
      const std::string_view value = in.string();
      add_value(state, value, in.varint(), arena);
    }
  }

 private:
  static std::span<Counter> in_use(const Counters& state) { return state.all.items().first(state.used); }

  void add_value(Counters& state, std::string_view value, uint64_t count, Arena& arena) const {
    if (state.used == 4 * kept_) rank(state);
    if (state.used == state.all.size()) state.all.push_back({}, arena);
    Counter& counter = state.all[state.used++];
    counter.value.assign(value, arena);
    counter.count = count;
  }

  void rank(Counters& state) const {
    std::unordered_map<std::string_view, Counter*> firsts(state.used);
    for (Counter& counter : in_use(state)) {
      const auto [first, is_new] = firsts.try_emplace(counter.value.view(), &counter);
      if (!is_new) first->second->count += std::exchange(counter.count, 0);
    }
    std::ranges::stable_sort(in_use(state), std::greater(), &Counter::count);
    state.used = std::min(kept_, firsts.size());
    while (state.used > 0 && state.all[state.used - 1].count == 0) --state.used;
  }

  size_t count_;
  size_t kept_;
};

AggregateFunctionPtr bind_top(const AggregateSite& site) {
  constexpr uint64_t kMost = 0xFFFFFF;
  if (site.arguments.size() > 1) site.require(1, site.arguments[1].is_integer(), "an integer weight");
  const uint64_t count = site.count_parameter(0, 10);
  if (count > kMost) site.refuse_parameter(0, fmt::format("at most {}", kMost));
  return std::make_shared<TopValues>(Type::array(site.arguments[0]), count);
}

template <typename Function>
AggregateFunctionPtr bind_limited(const AggregateSite& site) {
  return std::make_shared<Function>(Type::array(site.arguments[0]), site.count_parameter(0, SIZE_MAX));
}

}  // namespace

void register_collections(AggregateDefinitions& registry) {
  registry.push_back({.name = "groupArray",
                      .aliases = {"array_agg"},
                      .ignores_case = true,
                      .summary = "Gathers the values, or the first N, into an array.",
                      .example = {"groupArray(3)(number)", "[0,1,2]"},
                      .parameters = {0, 1},
                      .depends_on_row_order = true,
                      .bind = bind_limited<GroupArray>});
  registry.push_back({.name = "groupArrayLast",
                      .summary = "Gathers the last N values into an array.",
                      .example = {"groupArrayLast(2)(number)", "[3,4]"},
                      .parameters = {1, 1},
                      .depends_on_row_order = true,
                      .bind = bind_limited<GroupArrayLast>});
  registry.push_back({.name = "groupArraySorted",
                      .summary = "Gathers the N least values into a sorted array.",
                      .example = {"groupArraySorted(2)(-number)", "[-4,-3]"},
                      .parameters = {1, 1},
                      .bind = bind_limited<GroupArraySorted>});
  registry.push_back({.name = "groupUniqArray",
                      .summary = "Gathers the distinct values, or the first N, into an array.",
                      .example = {"groupUniqArray(number % 2)", "[0,1]"},
                      .parameters = {0, 1},
                      .depends_on_row_order = true,
                      .bind = bind_limited<GroupUniqArray>});
  registry.push_back({.name = "groupConcat",
                      .aliases = {"group_concat"},
                      .ignores_case = true,
                      .summary = "Joins the values, or the first N, into a string with a separator.",
                      .example = {"groupConcat('-', 3)(number)", "0-1-2"},
                      .parameters = {0, 2},
                      .depends_on_row_order = true,
                      .bind = bind_group_concat});
  registry.push_back({.name = "topK",
                      .summary = "Gives about the N most frequent values, the most frequent first.",
                      .example = {"topK(1)(number % 2)", "[0]"},
                      .parameters = {0, 2},
                      .bind = bind_top});
  registry.push_back({.name = "topKWeighted",
                      .summary = "Gives about the N values with the greatest total weight.",
                      .example = {"topKWeighted(2)(number, number)", "[4,3]"},
                      .arguments = {2, 2},
                      .parameters = {0, 2},
                      .bind = bind_top});
}

}  // namespace varve
