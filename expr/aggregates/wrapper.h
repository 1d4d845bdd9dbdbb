// expr/aggregates/wrapper.h: what the combinators are built from.
#pragma once

#include <algorithm>

#include "core/error.h"
#include "expr/aggregates/aggregate_function.h"

namespace varve {

// Forwards everything; each combinator overrides what it changes.
class Wrapper : public AggregateFunction {
 public:
  using Arguments = std::span<const Vector>;

  explicit Wrapper(AggregateFunctionPtr inner) : inner_(std::move(inner)) {}

  Type result_type() const override { return inner_->result_type(); }
  size_t state_size() const override { return inner_->state_size(); }
  void add(States states, Arguments arguments, Arena& arena) const override { inner_->add(states, arguments, arena); }
  void add_all(char* state, Arguments arguments, size_t rows, Arena& arena) const override {
    inner_->add_all(state, arguments, rows, arena);
  }
  void merge(States targets, States sources, Arena& arena) const override { inner_->merge(targets, sources, arena); }
  void serialize(const char* state, ByteWriter& out) const override { inner_->serialize(state, out); }
  void deserialize(char* state, ByteReader& in, Arena& arena) const override { inner_->deserialize(state, in, arena); }
  void finish(States states, VectorBuilder& results) const override { inner_->finish(states, results); }

 protected:
  // The elements of arrays that must have the same size in each row.
  static std::vector<Vector> elements_of(Arguments arrays) {
    std::vector<Vector> elements;
    for (const Vector& array : arrays) {
      if (!std::ranges::equal(array.offsets(), arrays[0].offsets())) {
        throw Error(ErrorCode::SIZES_OF_ARRAYS_DONT_MATCH, "The arrays given to an aggregate function differ in size");
      }
      elements.push_back(array.elements());
    }
    return elements;
  }

  char* new_inner_state(Arena& arena) const {
    const size_t words = inner_->state_size() / sizeof(uint64_t);
    auto* state = arena.allocate_for<uint64_t>(words);
    std::fill_n(state, words, 0);
    return reinterpret_cast<char*>(state);
  }

  AggregateFunctionPtr inner_;
};

// A wrapper whose add() does not end in the inner add() on the same states.
class Restructured : public Wrapper {
 public:
  using Wrapper::Wrapper;

  void add_all(char* state, Arguments arguments, size_t rows, Arena& arena) const final {
    AggregateFunction::add_all(state, arguments, rows, arena);  // NOLINT(bugprone-parent-virtual-call)
  }
};

}  // namespace varve
