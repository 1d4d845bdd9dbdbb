// Aggregate functions within one row: over the elements of arrays, and over stored states.
#include "expr/functions/arrays/aggregation.h"

#include <algorithm>

#include "expr/aggregates/aggregate_function.h"
#include "expr/binder.h"
#include "expr/evaluation/lambda.h"
#include "expr/functions/arrays/access.h"
#include "expr/functions/families.h"
#include "sql/parser.h"

namespace varve {
namespace {

// One state of an aggregate function for each row, empty at first.
class RowStates {
 public:
  RowStates(const AggregateFunction& function, size_t rows) : function_(function) {
    const size_t words = function.state_size() / sizeof(uint64_t) + 1;
    auto* memory = arena_.allocate_for<uint64_t>(words * rows);
    std::fill_n(memory, words * rows, 0);
    for (size_t row = 0; row < rows; ++row) states_.push_back(reinterpret_cast<char*>(memory + row * words));
  }

  RowStates(const AggregateFunction& function, const Vector& stored) : RowStates(function, stored.size()) {
    for (size_t row = 0; row < stored.size(); ++row) {
      ByteReader bytes(stored.base().values<StringRef>()[stored.base_row(row)].view());
      if (!bytes.at_end()) function.deserialize(states_[row], bytes, arena_);
    }
  }

  // `offsets` tells which of the `elements` belong to each row.
  void add(std::span<const uint32_t> offsets, std::span<const Vector> elements) {
    std::vector<char*> state_of_element;
    for (size_t row = 0; row < states_.size(); ++row) state_of_element.resize(offsets[row + 1], states_[row]);
    function_.add({state_of_element}, elements, arena_);
  }

  // `other` must outlive these states.
  void merge(const RowStates& other) { function_.merge({states_}, {other.states_}, arena_); }

  Vector results() const {
    VectorBuilder results(function_.result_type(), states_.size());
    function_.finish({states_}, results);
    return results.finish();
  }

  Vector stored(const Type& type) const {
    VectorBuilder stored(type, states_.size());
    for (const char* state : states_) {
      std::string bytes;
      ByteWriter writer(bytes);
      function_.serialize(state, writer);
      stored.append_string(bytes);
    }
    return stored.finish();
  }

 private:
  const AggregateFunction& function_;
  Arena arena_;
  std::vector<char*> states_;
};

Vector reduce(const Batch& batch, const AggregateFunction& function) {
  const Vector first = batch[1].flatten();
  std::vector<Vector> elements;
  for (const Vector& arrays : batch.arguments.subspan(1)) {
    const Vector flat = arrays.flatten();
    require_same_lengths(first, flat, "arrayReduce");
    elements.push_back(flat.elements());
  }
  RowStates states(function, batch.rows);
  states.add(first.offsets(), elements);
  return states.results();
}

Vector merged(const AggregateFunction& function, const Vector& left, const Vector& right) {
  const RowStates added(function, right);
  RowStates states(function, left);
  states.merge(added);
  return states.stored(left.type());
}

Vector repeated(const AggregateFunction& function, const Vector& stored, uint64_t times) {
  if (times == 0) return RowStates(function, stored.size()).stored(stored.type());
  if (times == 1) return stored;
  const Vector half = repeated(function, stored, times / 2);
  const Vector doubled = merged(function, half, half);
  return times % 2 == 0 ? doubled : merged(function, doubled, stored);
}

BoundFunction bind_reduce(CallSite& call) {
  call.require_count(2, CallSite::kAnyCount);
  std::vector<Type> types;
  for (size_t index = 1; index < call.size(); ++index) types.push_back(element_type(call, index));
  std::string name = call.constant_string(0);
  std::vector<Value> parameters;
  if (name.find('(') != std::string::npos) {
    const ast::ExpressionPtr written = parse_expression(name);
    const auto* named = written->as<ast::Function>();
    call.require(0, named != nullptr, "the name of an aggregate function");
    name = named->name;
    for (const ast::ExpressionPtr& parameter : named->arguments)
      parameters.push_back(evaluate_constant(parameter)->value());
  }
  const AggregateFunctionPtr function = bind_aggregate(name, parameters, types);
  return {.result_type = function->result_type(),
          .kernel = [function](const Batch& batch) { return reduce(batch, *function); },
          .can_throw = true};
}

BoundFunction bind_initialize(CallSite& call) {
  Expressions arguments = {call.expression(0)};
  for (size_t index = 1; index < call.size(); ++index)
    arguments.push_back(call.call("array", {call.expression(index)}));
  return replace_with(call.call("arrayReduce", std::move(arguments)));
}

BoundFunction bind_finalize(CallSite& call) {
  call.require_count(1);
  call.require(0, call.type(0).id() == TypeId::aggregate_function, "an aggregate function's state");
  const AggregateFunctionPtr function = bind_aggregate(call.type(0));
  return {.result_type = function->result_type(),
          .kernel = [function](const Batch& batch) { return RowStates(*function, batch[0]).results(); },
          .can_throw = true};
}

}  // namespace

BoundFunction bind_state_sum(CallSite& call) {
  call.require(1, call.type(1) == call.type(0), "a state of the same aggregate function as argument 1");
  const AggregateFunctionPtr function = bind_aggregate(call.type(0));
  return {.result_type = call.type(0),
          .kernel = [function](const Batch& batch) { return merged(*function, batch[0], batch[1]); },
          .can_throw = true};
}

BoundFunction bind_state_multiple(CallSite& call) {
  const size_t state = call.type(0).id() == TypeId::aggregate_function ? 0 : 1;
  call.require(1 - state, call.type(1 - state).is_unsigned(), "an unsigned integer");
  const auto times = static_cast<uint64_t>(call.constant_integer(1 - state));
  const AggregateFunctionPtr function = bind_aggregate(call.type(state));
  return {.result_type = call.type(state),
          .kernel = [=](const Batch& batch) { return repeated(*function, batch[state], times); },
          .can_throw = true};
}

void register_array_aggregation(FunctionRegistry& registry) {
  registry.add({.name = "arrayReduce",
                .summary = "Applies an aggregate function, named in a string, to the elements.",
                .example = {"arrayReduce('uniqExact', [1, 2, 1])", "2"},
                .bind = bind_reduce});
  registry.add({.name = "initializeAggregation",
                .summary = "Applies an aggregate function, named in a string, to one row; usually to make a state.",
                .example = {"toTypeName(initializeAggregation('maxState', 1))", "AggregateFunction(max, UInt8)"},
                .bind = bind_initialize,
                .nulls = Nulls::visible});
  registry.add({.name = "finalizeAggregation",
                .summary = "The result of an aggregate function's state.",
                .example = {"finalizeAggregation(arrayReduce('sumState', [1, 2]))", "3"},
                .bind = bind_finalize});
}

}  // namespace varve
