// Functions that pick one of the values: min, max, any, argMin and their kin.
#include <cmath>

#include "core/types/dispatch.h"
#include "core/vector/range.h"
#include "core/vector/sort.h"
#include "expr/aggregates/registry.h"
#include "expr/aggregates/state/row_bytes.h"
#include "expr/aggregates/state/typed_aggregate.h"

namespace varve {
namespace {

using Arguments = std::span<const Vector>;

// A ranking keeps the best value so far. offer() says whether the new value took its place.
template <typename T, bool kGreatest>
struct NumberRanking {
  struct Best {
    Stored<T> number;
    bool present;

    void append_to(VectorBuilder& column) const { present ? column.append<T>(number.value) : column.append_default(); }
    void save(ByteWriter& out) const {
      out.fixed(present);
      out.fixed(T{number.value});
    }
    static std::optional<T> read_saved(ByteReader& in) {
      const bool was_present = in.fixed<uint8_t>() != 0;
      const T saved = in.fixed<T>();
      return was_present ? std::optional(saved) : std::nullopt;
    }
  };

  const T* read(const Vector& values) const { return values.values<T>().data(); }

  T best_of(const Vector& values) const
    requires std::is_integral_v<T>
  {
    return std::get<kGreatest>(integer_range(values.values<T>()));
  }

  bool offer(Best& best, T number, Arena&) const {
    bool wins = !best.present || (kGreatest ? number > best.number.value : number < best.number.value);
    if constexpr (std::is_floating_point_v<T>) wins = wins || (std::isnan(best.number.value) && !std::isnan(number));
    if (wins) best = {{number}, true};
    return wins;
  }

  bool offer(Best& best, const Best& other, Arena& arena) const {
    return other.present && offer(best, other.number.value, arena);
  }
};

struct BytesRanking {
  using Best = HeldBytes;

  Type type;
  SortOrder order;

  RowBytes read(const Vector& values) const { return RowBytes({&values, 1}); }

  bool offer(Best& best, std::string_view bytes, Arena& arena) const {
    const bool wins = !best.has_value() || comes_before(bytes, best.view());
    if (wins) best.assign(bytes, arena);
    return wins;
  }

  bool offer(Best& best, const Best& other, Arena& arena) const {
    return other.has_value() && offer(best, other.view(), arena);
  }

  bool comes_before(std::string_view left, std::string_view right) const {
    if (!type.is_nested()) return order.descending ? left > right : left < right;
    return RowBytes::compare(type, left, right, order) < 0;
  }
};

// The first or the last value.
struct ArrivalRanking {
  using Best = HeldBytes;

  bool last = false;

  RowBytes read(const Vector& values) const { return RowBytes({&values, 1}); }

  bool offer(Best& best, std::string_view bytes, Arena& arena) const {
    const bool wins = last || !best.has_value();
    if (wins) best.assign(bytes, arena);
    return wins;
  }

  bool offer(Best& best, const Best& other, Arena& arena) const {
    return other.has_value() && offer(best, other.view(), arena);
  }
};

template <typename Ranking>
class Pick final : public TypedAggregate<Pick<Ranking>, typename Ranking::Best> {
 public:
  using Best = typename Ranking::Best;
  Pick(Type type, Ranking ranking) : TypedAggregate<Pick, Best>(std::move(type)), ranking_(std::move(ranking)) {}

  auto adder(Arguments arguments, Arena& arena) const {
    return [this, &arena, values = ranking_.read(arguments[0])](Best& best, size_t row) mutable {
      ranking_.offer(best, values[row], arena);
    };
  }
  void add_all(char* state, Arguments arguments, size_t rows, Arena& arena) const override {
    if constexpr (requires { ranking_.best_of(arguments[0]); }) {
      if (rows > 0) ranking_.offer(this->typed(state), ranking_.best_of(arguments[0]), arena);
    } else {
      TypedAggregate<Pick, Best>::add_all(state, arguments, rows, arena);
    }
  }
  void combine(Best& best, const Best& other, Arena& arena) const { ranking_.offer(best, other, arena); }
  void result(const Best& best, VectorBuilder& results) const { best.append_to(results); }
  void save(const Best& best, ByteWriter& out) const { best.save(out); }
  void load(Best& best, ByteReader& in, Arena& arena) const {
    if (const auto saved = Best::read_saved(in)) ranking_.offer(best, *saved, arena);
  }

 private:
  Ranking ranking_;
};

template <typename Ranking>
struct Ranked {
  typename Ranking::Best rank;
  HeldBytes value;
};

// The first argument of the row whose second argument ranks best.
template <typename Ranking>
class PickBy final : public TypedAggregate<PickBy<Ranking>, Ranked<Ranking>> {
 public:
  using State = Ranked<Ranking>;
  PickBy(Type type, Ranking ranking) : TypedAggregate<PickBy, State>(std::move(type)), ranking_(std::move(ranking)) {}

  auto adder(Arguments arguments, Arena& arena) const {
    return [this, &arena, values = RowBytes(arguments.first(1)), ranks = ranking_.read(arguments[1])](
               State& best, size_t row) mutable {
      if (ranking_.offer(best.rank, ranks[row], arena)) best.value.assign(values[row], arena);
    };
  }
  void combine(State& best, const State& other, Arena& arena) const {
    if (ranking_.offer(best.rank, other.rank, arena)) best.value = other.value;
  }
  void result(const State& best, VectorBuilder& results) const { best.value.append_to(results); }
  void save(const State& best, ByteWriter& out) const {
    best.rank.save(out);
    best.value.save(out);
  }
  void load(State& best, ByteReader& in, Arena& arena) const {
    const auto rank = Ranking::Best::read_saved(in);
    const auto value = HeldBytes::read_saved(in);
    if (rank && value && ranking_.offer(best.rank, *rank, arena)) best.value.assign(*value, arena);
  }

 private:
  Ranking ranking_;
};

// Ranks by the last argument, and gives the first.
template <template <typename> typename Function, bool kGreatest>
AggregateFunctionPtr bind_ranked(const AggregateSite& site) {
  const Type& result = site.arguments.front();
  const Type& rank = site.arguments.back();
  site.require(site.arguments.size() - 1, rank.id() != TypeId::aggregate_function, "a value that can be compared");
  if (!rank.is_fixed_width()) {
    return std::make_shared<Function<BytesRanking>>(result, BytesRanking{rank, {.descending = kGreatest}});
  }
  return dispatch_number(rank.physical(), [&]<typename T>() {
    return AggregateFunctionPtr(new Function<NumberRanking<T, kGreatest>>(result, {}));
  });
}

template <bool kLast>
AggregateFunctionPtr bind_any(const AggregateSite& site) {
  return std::make_shared<Pick<ArrivalRanking>>(site.arguments[0], ArrivalRanking{kLast});
}

}  // namespace

void register_extremes(AggregateDefinitions& registry) {
  registry.push_back({.name = "min",
                      .ignores_case = true,
                      .summary = "Gives the least value.",
                      .example = {"min(number)", "0"},
                      .bind = bind_ranked<Pick, false>});
  registry.push_back({.name = "max",
                      .ignores_case = true,
                      .summary = "Gives the greatest value.",
                      .example = {"max(toString(number))", "4"},
                      .bind = bind_ranked<Pick, true>});
  registry.push_back({.name = "argMin",
                      .aliases = {"min_by"},
                      .summary = "Gives the first argument of a row where the second is least.",
                      .example = {"argMin(number, -number)", "4"},
                      .arguments = {2, 2},
                      .bind = bind_ranked<PickBy, false>});
  registry.push_back({.name = "argMax",
                      .aliases = {"max_by"},
                      .summary = "Gives the first argument of a row where the second is greatest.",
                      .example = {"argMax(number, number % 3)", "2"},
                      .arguments = {2, 2},
                      .bind = bind_ranked<PickBy, true>});
  registry.push_back({.name = "any",
                      .aliases = {"any_value", "first_value"},
                      .ignores_case = true,
                      .summary = "Gives the first value seen that is not NULL.",
                      .example = {"any(number)", "0"},
                      .depends_on_row_order = true,
                      .bind = bind_any<false>});
  registry.push_back({.name = "anyLast",
                      .aliases = {"last_value"},
                      .ignores_case = true,
                      .summary = "Gives the last value seen that is not NULL.",
                      .example = {"anyLast(number)", "4"},
                      .depends_on_row_order = true,
                      .bind = bind_any<true>});
  registry.push_back({.name = "any_respect_nulls",
                      .aliases = {"first_value_respect_nulls", "any_value_respect_nulls", "anyRespectNulls"},
                      .summary = "Gives the first value seen, even if it is NULL.",
                      .example = {"any_respect_nulls(nullIf(number, 0))", "NULL"},
                      .nulls = AggregateNulls::visible,
                      .depends_on_row_order = true,
                      .bind = bind_any<false>});
  registry.push_back({.name = "anyLast_respect_nulls",
                      .aliases = {"last_value_respect_nulls", "anyLastRespectNulls"},
                      .summary = "Gives the last value seen, even if it is NULL.",
                      .example = {"anyLast_respect_nulls(nullIf(number, 4))", "NULL"},
                      .nulls = AggregateNulls::visible,
                      .depends_on_row_order = true,
                      .bind = bind_any<true>});
}

}  // namespace varve
