// expr/aggregates/state/typed_aggregate.h: writes the batch loops of an aggregate whose state is a plain struct.
//
// Derived supplies, for one state:
//   auto adder(arguments, arena)          a callable (State&, size_t row)
//   void combine(State&, State&, Arena&)
//   void result(State&, VectorBuilder&)
// and, if the state points into the arena, save(const State&, ByteWriter&) and load(State&, ByteReader&, Arena&),
// which folds what was saved into the state. Such a State may have prefetch(), which merges call ahead of its turn.
#pragma once

#include <algorithm>

#include "expr/aggregates/aggregate_function.h"

namespace varve {

// A number in a state. States are aligned to 8 bytes, which is too little for a bare 128-bit integer.
template <typename T>
struct [[gnu::packed, gnu::aligned(8)]] Stored {
  T value;
};

template <typename Derived, typename State>
class TypedAggregate : public AggregateFunction {
 public:
  static_assert(std::is_trivially_copyable_v<State> && alignof(State) <= 8);

  // NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): derived classes inherit it.
  explicit TypedAggregate(Type result_type) : result_type_(std::move(result_type)) {}

  Type result_type() const final { return result_type_; }
  size_t state_size() const final { return (sizeof(State) + 7) / 8 * 8; }

  void add(States states, std::span<const Vector> arguments, Arena& arena) const override {
    auto add_row = derived().adder(arguments, arena);
    for (size_t row = 0; row < states.size(); ++row) add_row(typed(states[row]), row);
  }

  void add_all(char* state, std::span<const Vector> arguments, size_t rows, Arena& arena) const override {
    auto add_row = derived().adder(arguments, arena);
    State local = typed(state);  // A copy can stay in registers.
    for (size_t row = 0; row < rows; ++row) add_row(local, row);
    typed(state) = local;
  }

  void add_running(char* state, std::span<const Vector> arguments, std::span<const uint32_t> ends,
                   VectorBuilder& results, Arena& arena) const final {
    auto add_row = derived().adder(arguments, arena);
    size_t row = 0;
    for (const uint32_t end : ends) {
      for (; row < end; ++row) add_row(typed(state), row);
      derived().result(typed(state), results);
    }
  }

  void merge(States targets, States sources, Arena& arena) const final {
    for (size_t i = 0; i < targets.size(); ++i) {
      if constexpr (requires(State state) { state.prefetch(); }) {
        constexpr size_t kLookAhead = 8;
        const size_t ahead = std::min(i + kLookAhead, targets.size() - 1);
        typed(targets[ahead]).prefetch();
        typed(sources[ahead]).prefetch();
      }
      derived().combine(typed(targets[i]), typed(sources[i]), arena);
    }
  }

  void serialize(const char* state, ByteWriter& out) const final {
    derived().save(*reinterpret_cast<const State*>(state), out);
  }

  void deserialize(char* state, ByteReader& in, Arena& arena) const final { derived().load(typed(state), in, arena); }

  void finish(States states, VectorBuilder& results) const final {
    for (size_t i = 0; i < states.size(); ++i) derived().result(typed(states[i]), results);
  }

  void save(const State& state, ByteWriter& out) const { out.fixed(state); }
  void load(State& state, ByteReader& in, Arena& arena) const {
    auto other = in.fixed<State>();
    derived().combine(state, other, arena);
  }

 protected:
  static State& typed(char* state) { return *reinterpret_cast<State*>(state); }

 private:
  const Derived& derived() const { return static_cast<const Derived&>(*this); }

  Type result_type_;
};

}  // namespace varve
