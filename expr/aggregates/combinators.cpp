#include "expr/aggregates/combinators.h"

#include <algorithm>

#include "core/error.h"
#include "core/vector/chunk.h"
#include "expr/aggregates/wrapper.h"

namespace varve {
namespace {

// Feeds the inner function other rows, each of which comes from one row of the batch.
class RowMapper : public Wrapper {
 public:
  using Wrapper::Wrapper;

  void add(States states, Arguments arguments, Arena& arena) const final {
    const Mapped mapped = map(arguments, states.size());
    std::vector<char*> groups(mapped.origins.size());
    for (size_t i = 0; i < groups.size(); ++i) groups[i] = states.groups[mapped.origins[i]];
    inner_->add({groups, states.offset}, mapped.arguments, arena);
  }

  void add_all(char* state, Arguments arguments, size_t rows, Arena& arena) const final {
    const Mapped mapped = map(arguments, rows);
    inner_->add_all(state, mapped.arguments, mapped.origins.size(), arena);
  }

  void add_running(char* state, Arguments arguments, std::span<const uint32_t> ends, VectorBuilder& results,
                   Arena& arena) const final {
    const Mapped mapped = map(arguments, arguments[0].size());
    std::vector<uint32_t> mapped_ends(ends.size());
    uint32_t passed = 0;
    for (size_t i = 0; i < ends.size(); ++i) {
      while (passed < mapped.origins.size() && mapped.origins[passed] < ends[i]) ++passed;
      mapped_ends[i] = passed;
    }
    inner_->add_running(state, mapped.arguments, mapped_ends, results, arena);
  }

 protected:
  struct Mapped {
    std::vector<uint32_t> origins;
    std::vector<Vector> arguments;
  };
  virtual Mapped map(Arguments arguments, size_t rows) const = 0;

  static Mapped keep_rows(Arguments arguments, const Vector& condition) {
    Mapped mapped{std::vector<uint32_t>(condition.size())};
    mapped.origins.resize(select_true_rows(condition, mapped.origins.data()));
    const bool keeps_all = mapped.origins.size() == condition.size();
    for (const Vector& argument : arguments) {
      mapped.arguments.push_back(keeps_all ? argument : argument.take(mapped.origins));
    }
    return mapped;
  }
};

class SkipNulls final : public RowMapper {
  using RowMapper::RowMapper;

  Mapped map(Arguments arguments, size_t rows) const override {
    Vector present = Vector::allocate(TypeId::uint8, rows);
    const auto flags = present.mutable_values<uint8_t>();
    std::ranges::fill(flags, 1);
    std::vector<Vector> values;
    for (const Vector& argument : arguments) {
      values.push_back(argument.with_type(argument.type().plain()));
      const uint8_t* nulls = argument.nulls();
      if (!nulls) continue;
      for (size_t row = 0; row < rows; ++row) flags[row] &= nulls[row] ^ 1;
    }
    return keep_rows(values, present);
  }
};

class WithCondition final : public RowMapper {
  using RowMapper::RowMapper;

  Mapped map(Arguments arguments, size_t) const override {
    return keep_rows(arguments.first(arguments.size() - 1), arguments.back());
  }
};

class OverElements final : public RowMapper {
  using RowMapper::RowMapper;

  Mapped map(Arguments arguments, size_t rows) const override {
    Mapped mapped{.arguments = elements_of(arguments)};
    const auto offsets = arguments[0].offsets();
    for (uint32_t row = 0; row < rows; ++row) mapped.origins.resize(offsets[row + 1], row);
    return mapped;
  }
};

class OverStates final : public Restructured {
 public:
  using Restructured::Restructured;

  void add(States states, Arguments arguments, Arena& arena) const override {
    const auto serialized = arguments[0].values<StringRef>();
    for (size_t row = 0; row < states.size(); ++row) {
      ByteReader in(serialized[row].view());
      if (!in.at_end()) inner_->deserialize(states[row], in, arena);  // A column's default is the empty state.
    }
  }
};

class GivingType : public Wrapper {
 public:
  GivingType(AggregateFunctionPtr inner, Type type) : Wrapper(std::move(inner)), type_(std::move(type)) {}
  Type result_type() const final { return type_; }

 private:
  Type type_;
};

class GivingState final : public GivingType {
 public:
  using GivingType::GivingType;

  void finish(States states, VectorBuilder& results) const override {
    std::string bytes;
    ByteWriter out(bytes);
    for (size_t i = 0; i < states.size(); ++i) {
      bytes.clear();
      inner_->serialize(states[i], out);
      results.append_string(bytes);
    }
  }
};

// Keeps a byte after the inner state that says whether any row came.
class DefaultWithoutRows final : public GivingType {
 public:
  using GivingType::GivingType;

  size_t state_size() const override { return flag_ + sizeof(uint64_t); }

  void add(States states, Arguments arguments, Arena& arena) const override {
    for (size_t row = 0; row < states.size(); ++row) states[row][flag_] = 1;
    inner_->add(states, arguments, arena);
  }

  void add_all(char* state, Arguments arguments, size_t rows, Arena& arena) const override {
    if (rows > 0) state[flag_] = 1;
    inner_->add_all(state, arguments, rows, arena);
  }

  void add_running(char* state, Arguments arguments, std::span<const uint32_t> ends, VectorBuilder& results,
                   Arena& arena) const override {
    VectorBuilder builder(inner_->result_type(), ends.size());
    inner_->add_running(state, arguments, ends, builder, arena);
    const Vector values = builder.finish();
    for (size_t i = 0; i < ends.size(); ++i) {
      if (ends[i] > 0) state[flag_] = 1;
      state[flag_] ? results.append_row(values, i) : results.append_default();
    }
  }

  void merge(States targets, States sources, Arena& arena) const override {
    for (size_t i = 0; i < targets.size(); ++i) targets[i][flag_] |= sources[i][flag_];
    inner_->merge(targets, sources, arena);
  }

  void serialize(const char* state, ByteWriter& out) const override {
    out.fixed(state[flag_]);
    inner_->serialize(state, out);
  }

  void deserialize(char* state, ByteReader& in, Arena& arena) const override {
    state[flag_] |= in.fixed<char>();
    inner_->deserialize(state, in, arena);
  }

  void finish(States states, VectorBuilder& results) const override {
    VectorBuilder builder(inner_->result_type(), states.size());
    inner_->finish(states, builder);
    const Vector values = builder.finish();
    for (size_t i = 0; i < states.size(); ++i) {
      states[i][flag_] ? results.append_row(values, i) : results.append_default();
    }
  }

 private:
  const size_t flag_ = inner_->state_size();
};

class AlwaysNull final : public AggregateFunction {
 public:
  Type result_type() const override { return Type::null(); }
  size_t state_size() const override { return sizeof(uint64_t); }
  void add(States, std::span<const Vector>, Arena&) const override {}
  void merge(States, States, Arena&) const override {}
  void serialize(const char*, ByteWriter& out) const override { out.fixed<char>(0); }
  void deserialize(char*, ByteReader& in, Arena&) const override { in.bytes(1); }
  void finish(States states, VectorBuilder& results) const override {
    for (size_t i = 0; i < states.size(); ++i) results.append_null();
  }
};

}  // namespace

AggregateFunctionPtr skip_nulls(AggregateFunctionPtr inner) { return std::make_shared<SkipNulls>(std::move(inner)); }

AggregateFunctionPtr with_condition(AggregateFunctionPtr inner) {
  return std::make_shared<WithCondition>(std::move(inner));
}

AggregateFunctionPtr over_elements(AggregateFunctionPtr inner) {
  return std::make_shared<OverElements>(std::move(inner));
}

AggregateFunctionPtr over_states(AggregateFunctionPtr inner) { return std::make_shared<OverStates>(std::move(inner)); }

AggregateFunctionPtr giving_state(AggregateFunctionPtr inner, Type state_type) {
  return std::make_shared<GivingState>(std::move(inner), std::move(state_type));
}

AggregateFunctionPtr giving_type(AggregateFunctionPtr inner, Type same_layout) {
  return std::make_shared<GivingType>(std::move(inner), std::move(same_layout));
}

AggregateFunctionPtr default_without_rows(AggregateFunctionPtr inner, Type result_type) {
  return std::make_shared<DefaultWithoutRows>(std::move(inner), std::move(result_type));
}

AggregateFunctionPtr always_null() { return std::make_shared<AlwaysNull>(); }

}  // namespace varve
