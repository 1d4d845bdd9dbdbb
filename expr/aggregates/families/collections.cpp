// Functions that gather the values themselves: groupArray, groupUniqArray, topK and their kin.
#include <boost/unordered/unordered_flat_map.hpp>
#include <string>

#include "core/vector/sort.h"
#include "expr/aggregates/registry.h"
#include "expr/aggregates/state/arena_list.h"
#include "expr/aggregates/state/arena_set.h"
#include "expr/aggregates/state/items.h"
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

template <typename Item>
void append_array(std::span<Item> items, VectorBuilder& results) {
  VectorBuilder& elements = results.elements();
  for (const Item& item : items) Items<Item>::append(item, elements);
  results.end_row();
}

template <typename Item>
void save_list(const ArenaList<Item>& list, ByteWriter& out) {
  out.varint(list.size());
  for (const Item& item : list.items()) Items<Item>::save(item, out);
}

// Gathers values into a list of up to `limit`. Derived may replace is_closed() and take() to keep other values.
template <typename Derived, typename Item = StringRef>
class Gather : public TypedAggregate<Derived, ArenaList<Item>> {
 public:
  using State = ArenaList<Item>;

  // NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): derived classes inherit it.
  Gather(const Type& result, size_t limit) : TypedAggregate<Derived, State>(result), limit_(limit) {}

  auto adder(Arguments arguments, Arena& arena) const {
    return [this, &arena, items = Items<Item>(arguments[0])](State& list, size_t row) mutable {
      if (!self().is_closed(list)) self().take(list, items[row], copy_into(arena), arena);
    };
  }
  void combine(State& list, const State& other, Arena& arena) const {
    for (const Item& item : other.items()) {
      if (!self().is_closed(list)) self().take(list, item, std::identity(), arena);
    }
  }
  void save(const State& list, ByteWriter& out) const { save_list(list, out); }
  void load(State& list, ByteReader& in, Arena& arena) const {
    for (size_t left = in.count(); left > 0; --left) {
      const Item item = Items<Item>::read_saved(in);
      if (!self().is_closed(list)) self().take(list, item, copy_into(arena), arena);
    }
  }

  bool is_closed(const State& list) const { return list.size() >= limit_; }

  // `keep` gives the item in a form that lasts as long as the list.
  void take(State& list, const Item& item, const auto& keep, Arena& arena) const { list.push_back(keep(item), arena); }

 protected:
  const size_t limit_;

 private:
  const Derived& self() const { return static_cast<const Derived&>(*this); }
  static auto copy_into(Arena& arena) {
    return [&arena](const Item& item) { return Items<Item>::keep(item, arena); };
  }
};

template <typename Item>
class GroupArray final : public Gather<GroupArray<Item>, Item> {
 public:
  using Gather<GroupArray, Item>::Gather;

  void result(const ArenaList<Item>& list, VectorBuilder& results) const { append_array(list.items(), results); }
};

class GroupArrayLast final : public Gather<GroupArrayLast> {
 public:
  using Gather::Gather;

  bool is_closed(const List&) const { return false; }

  void take(List& list, const StringRef& item, const auto& keep, Arena& arena) const {
    if (list.size() / 2 >= limit_) {
      std::ranges::copy(list.items().last(limit_), list.items().begin());
      list.truncate(limit_);
    }
    list.push_back(keep(item), arena);
  }

  void result(const List& list, VectorBuilder& results) const {
    append_array(list.items().last(std::min(limit_, list.size())), results);
  }
};

// A full list is a heap with the greatest value first, so one comparison turns most values away.
class GroupArraySorted final : public Gather<GroupArraySorted> {
 public:
  GroupArraySorted(const Type& result, size_t limit) : Gather(result, limit), element_(result.element()) {}

  bool is_closed(const List&) const { return false; }

  void take(List& list, const StringRef& item, const auto& keep, Arena& arena) const {
    if (list.size() < limit_) {
      list.push_back(keep(item), arena);
      if (list.size() == limit_) std::ranges::make_heap(list.items(), is_less());
    } else if (is_less()(item, list[0])) {
      std::ranges::pop_heap(list.items(), is_less());
      list.items().back() = keep(item);
      std::ranges::push_heap(list.items(), is_less());
    }
  }

  void result(const List& list, VectorBuilder& results) const {
    std::vector<StringRef> sorted(list.items().begin(), list.items().end());
    std::ranges::sort(sorted, is_less());
    append_array(std::span(sorted), results);
  }

 private:
  struct Less {
    bool operator()(const StringRef& left, const StringRef& right) const {
      return RowBytes::compare(type, left.view(), right.view()) < 0;
    }
    const Type& type;
  };
  Less is_less() const { return {element_}; }

  Type element_;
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

template <typename Item>
struct DistinctValues {
  using Set = ArenaSet<std::conditional_t<std::is_integral_v<Item>, uint64_t, Item>>;

  Set seen;  // Empty while there are so few values that searching them is quicker.
  ArenaList<Item> values;

  void prefetch() const { values.prefetch(); }
};

template <typename Item>
class GroupUniqArray final : public TypedAggregate<GroupUniqArray<Item>, DistinctValues<Item>> {
 public:
  using State = DistinctValues<Item>;

  GroupUniqArray(const Type& result, size_t limit) : TypedAggregate<GroupUniqArray, State>(result), limit_(limit) {}

  auto adder(Arguments arguments, Arena& arena) const {
    return [this, &arena, items = Items<Item>(arguments[0])](State& state, size_t row) mutable {
      insert(state, items[row], arena);
    };
  }
  void combine(State& state, const State& other, Arena& arena) const {
    constexpr size_t kLookAhead = 16;
    const std::span<Item> items = other.values.items();
    for (size_t i = 0; i < items.size(); ++i) {
      if (i + kLookAhead < items.size()) state.seen.prefetch(State::Set::hash(items[i + kLookAhead]));
      insert(state, items[i], arena);
    }
  }
  void result(const State& state, VectorBuilder& results) const { append_array(state.values.items(), results); }
  void save(const State& state, ByteWriter& out) const { save_list(state.values, out); }
  void load(State& state, ByteReader& in, Arena& arena) const {
    for (size_t left = in.count(); left > 0; --left) insert(state, Items<Item>::read_saved(in), arena);
  }

 private:
  void insert(State& state, const Item& item, Arena& arena) const {
    if (state.values.size() < limit_ && is_new(state, item, arena)) {
      state.values.push_back(Items<Item>::keep(item, arena), arena);
    }
  }

  static bool is_new(State& state, const Item& item, Arena& arena) {
    constexpr size_t kMostSearched = 16;
    const std::span<Item> values = state.values.items();
    if (values.size() <= kMostSearched) return std::ranges::find(values, item) == values.end();
    if (state.seen.size() == 0) {
      state.seen.reserve(values.size(), arena);
      for (const Item& known : values) state.seen.insert(known, arena);
    }
    return state.seen.insert(item, arena);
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
    struct Hash {
      size_t operator()(const StringRef& value) const { return hash_string(value); }
    };
    boost::unordered_flat_map<StringRef, size_t, Hash> places(state.used);
    for (Counter& counter : in_use(state)) {
      const auto [place, is_new] = places.try_emplace(StringRef(counter.value.view()), places.size());
      if (is_new) {
        std::swap(state.all[place->second], counter);
      } else {
        state.all[place->second].count += counter.count;
      }
    }
    state.used = places.size();
    std::ranges::stable_sort(in_use(state), std::greater(), &Counter::count);
    state.used = std::min(kept_, state.used);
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

template <template <typename> typename Function>
AggregateFunctionPtr bind_by_item(const AggregateSite& site) {
  return dispatch_item(site.arguments[0], [&]<typename Item>() { return bind_limited<Function<Item>>(site); });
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
                      .bind = bind_by_item<GroupArray>});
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
                      .bind = bind_by_item<GroupUniqArray>});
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
