// The combinators whose state is a collection: of distinct rows, or of the inner function's states.
#include "core/types/dispatch.h"
#include "core/vector/chunk.h"
#include "core/vector/sort.h"
#include "expr/aggregates/combinators.h"
#include "expr/aggregates/state/arena_list.h"
#include "expr/aggregates/state/arena_map.h"
#include "expr/aggregates/state/arena_set.h"
#include "expr/aggregates/state/row_bytes.h"
#include "expr/aggregates/wrapper.h"

namespace varve {
namespace {

// Collects the distinct rows, and shows them to the inner function only at the end.
class OverDistinct final : public Restructured {
 public:
  OverDistinct(AggregateFunctionPtr inner, std::vector<Type> types)
      : Restructured(std::move(inner)), types_(std::move(types)) {}

  size_t state_size() const override { return sizeof(State); }

  void add(States states, Arguments arguments, Arena& arena) const override {
    RowBytes bytes(arguments);
    for (size_t row = 0; row < states.size(); ++row) typed(states[row]).insert(bytes[row], arena);
  }

  void merge(States targets, States sources, Arena& arena) const override {
    for (size_t i = 0; i < targets.size(); ++i) {
      for (const StringRef& row : typed(sources[i]).rows.items()) typed(targets[i]).insert(row.view(), arena);
    }
  }

  void serialize(const char* state, ByteWriter& out) const override {
    reinterpret_cast<const State*>(state)->rows.save(out);
  }

  void deserialize(char* state, ByteReader& in, Arena& arena) const override {
    for (size_t left = in.count(); left > 0; --left) typed(state).insert(in.string(), arena);
  }

  void finish(States states, VectorBuilder& results) const override {
    std::vector<VectorBuilder> builders(types_.begin(), types_.end());
    std::vector<Vector> arguments(types_.size());
    for (size_t i = 0; i < states.size(); ++i) {
      const auto rows = typed(states[i]).rows.items();
      for (const StringRef& row : rows) RowBytes::append(row.view(), builders);
      std::ranges::transform(builders, arguments.begin(), &VectorBuilder::finish);
      Arena scratch;
      char* const state = new_inner_state(scratch);
      inner_->add_all(state, arguments, rows.size(), scratch);
      inner_->finish({{&state, 1}}, results);
    }
  }

 private:
  struct State {
    ArenaSet<StringRef> seen;
    ArenaList<StringRef> rows;  // In the order of their first appearance.

    void insert(std::string_view row, Arena& arena) {
      if (seen.insert(StringRef(row), arena)) rows.push_back(arena.store(row), arena);
    }
  };
  static State& typed(char* state) { return *reinterpret_cast<State*>(state); }

  std::vector<Type> types_;
};

class ForEachPosition : public Restructured {
 public:
  using Restructured::Restructured;

  Type result_type() const override { return Type::array(inner_->result_type()); }
  size_t state_size() const override { return sizeof(Positions); }

  void add(States states, Arguments arguments, Arena& arena) const override {
    const auto offsets = arguments[0].offsets();
    std::vector<char*> groups;
    for (size_t row = 0; row < states.size(); ++row) {
      const auto positions = first_positions(states[row], offsets[row + 1] - offsets[row], arena);
      groups.insert(groups.end(), positions.begin(), positions.end());
    }
    inner_->add({groups}, elements_of(arguments), arena);
  }

  void merge(States targets, States sources, Arena& arena) const override {
    for (size_t i = 0; i < targets.size(); ++i) {
      const auto theirs = reinterpret_cast<Positions*>(sources[i])->items();
      inner_->merge({first_positions(targets[i], theirs.size(), arena)}, {theirs}, arena);
    }
  }

  void serialize(const char* state, ByteWriter& out) const override {
    const auto positions = reinterpret_cast<const Positions*>(state)->items();
    out.varint(positions.size());
    for (const char* position : positions) inner_->serialize(position, out);
  }

  void deserialize(char* state, ByteReader& in, Arena& arena) const override {
    for (char* position : first_positions(state, in.count(), arena)) inner_->deserialize(position, in, arena);
  }

  void finish(States states, VectorBuilder& results) const override {
    for (size_t i = 0; i < states.size(); ++i) {
      inner_->finish({reinterpret_cast<Positions*>(states[i])->items()}, results.elements());
      results.end_row();
    }
  }

 protected:
  using Positions = ArenaList<char*>;

  std::span<char*> first_positions(char* state, size_t count, Arena& arena) const {
    Positions& positions = *reinterpret_cast<Positions*>(state);
    while (positions.size() < count) positions.push_back(new_inner_state(arena), arena);
    return positions.items().first(count);
  }
};

class ForEachStep final : public ForEachPosition {
 public:
  ForEachStep(AggregateFunctionPtr inner, ResampleRange range) : ForEachPosition(std::move(inner)), range_(range) {}

  void add(States states, Arguments arguments, Arena& arena) const override {
    std::vector<uint32_t> rows;
    std::vector<char*> groups;
    dispatch_integer(arguments.back().type().physical(), [&]<typename T>() {
      for (uint32_t row = 0; row < states.size(); ++row) {
        const auto key = static_cast<Int128>(arguments.back().values<T>()[row]);
        if (key < range_.start || key >= range_.end || arguments.back().is_null(row)) continue;
        rows.push_back(row);
        groups.push_back(first_positions(states[row], (key - range_.start) / range_.step + 1, arena).back());
      }
    });
    const Chunk values{{arguments.begin(), arguments.end() - 1}, states.size()};
    inner_->add({groups}, values.take(rows).columns, arena);
  }

  void finish(States states, VectorBuilder& results) const override {
    Arena scratch;
    char* const empty = new_inner_state(scratch);
    for (size_t i = 0; i < states.size(); ++i) {
      const auto reached = reinterpret_cast<Positions*>(states[i])->items();
      std::vector<char*> steps(reached.begin(), reached.end());
      steps.resize(range_.steps(), empty);
      inner_->finish({steps}, results.elements());
      results.end_row();
    }
  }

 private:
  ResampleRange range_;
};

class ForEachKey final : public Restructured {
 public:
  ForEachKey(AggregateFunctionPtr inner, Type result_type, bool drops_defaults)
      : Restructured(std::move(inner)), result_type_(std::move(result_type)), drops_defaults_(drops_defaults) {}

  Type result_type() const override { return result_type_; }
  size_t state_size() const override { return sizeof(ArenaMap); }

  void add(States states, Arguments arguments, Arena& arena) const override {
    if (arguments[0].type().id() == TypeId::tuple) return add(states, arguments[0].fields(), arena);
    const std::vector<Vector> pairs = is_map() ? arguments[0].elements().fields() : elements_of(arguments);
    const auto offsets = arguments[0].offsets();
    RowBytes keys(Arguments{pairs}.first(1));
    std::vector<char*> groups(pairs[0].size());
    for (size_t row = 0; row < states.size(); ++row) {
      for (size_t i = offsets[row]; i < offsets[row + 1]; ++i) groups[i] = state_of(states[row], keys[i], arena);
    }
    inner_->add({groups}, std::span(pairs).last(1), arena);
  }

  void merge(States targets, States sources, Arena& arena) const override {
    for (size_t i = 0; i < targets.size(); ++i) {
      for (const Entry& entry : entries(sources[i])) {
        char* const target = state_of(targets[i], entry.key.view(), arena);
        inner_->merge({{&target, 1}}, {{&entry.state, 1}}, arena);
      }
    }
  }

  void serialize(const char* state, ByteWriter& out) const override {
    out.varint(entries(state).size());
    for (const Entry& entry : entries(state)) {
      out.string(entry.key.view());
      inner_->serialize(entry.state, out);
    }
  }

  void deserialize(char* state, ByteReader& in, Arena& arena) const override {
    for (size_t left = in.count(); left > 0; --left)
      inner_->deserialize(state_of(state, in.string(), arena), in, arena);
  }

  void finish(States states, VectorBuilder& results) const override {
    VectorBuilder& keys = is_map() ? results.elements().field(0) : results.field(0).elements();
    VectorBuilder& values = is_map() ? results.elements().field(1) : results.field(1).elements();
    for (size_t i = 0; i < states.size(); ++i) {
      const std::vector<Vector> pairs = finish_entries(entries(states[i]), keys.type());
      const SortKey by_key;
      for (const uint32_t row : sort_rows(pairs, pairs[0].size(), {&by_key, 1})) {
        if (drops_defaults_ && pairs[1].value(row) == values.type().default_value()) continue;
        keys.append_row(pairs[0], row);
        values.append_row(pairs[1], row);
        if (is_map()) results.elements().end_row();
      }
      if (!is_map()) {
        results.field(0).end_row();
        results.field(1).end_row();
      }
      results.end_row();
    }
  }

 private:
  using Entry = ArenaMap::Entry;

  bool is_map() const { return result_type_.id() == TypeId::map; }
  static std::span<Entry> entries(const char* state) { return reinterpret_cast<const ArenaMap*>(state)->entries(); }

  char* state_of(char* state, std::string_view key, Arena& arena) const {
    char*& inner_state = reinterpret_cast<ArenaMap*>(state)->find_or_add(key, arena);
    if (!inner_state) inner_state = new_inner_state(arena);
    return inner_state;
  }

  std::vector<Vector> finish_entries(std::span<Entry> list, const Type& key_type) const {
    VectorBuilder keys(key_type, list.size());
    std::vector<char*> groups;
    for (const Entry& entry : list) {
      RowBytes::append(entry.key.view(), keys);
      groups.push_back(entry.state);
    }
    VectorBuilder values(inner_->result_type(), list.size());
    inner_->finish({groups}, values);
    return {keys.finish(), values.finish()};
  }

  Type result_type_;
  bool drops_defaults_;
};

}  // namespace

AggregateFunctionPtr over_distinct(AggregateFunctionPtr inner, std::vector<Type> arguments) {
  return std::make_shared<OverDistinct>(std::move(inner), std::move(arguments));
}

AggregateFunctionPtr for_each_position(AggregateFunctionPtr inner) {
  return std::make_shared<ForEachPosition>(std::move(inner));
}

AggregateFunctionPtr for_each_step(AggregateFunctionPtr inner, ResampleRange range) {
  return std::make_shared<ForEachStep>(std::move(inner), range);
}

AggregateFunctionPtr for_each_key(AggregateFunctionPtr inner, Type result_type, bool drops_defaults) {
  return std::make_shared<ForEachKey>(std::move(inner), std::move(result_type), drops_defaults);
}

}  // namespace varve
