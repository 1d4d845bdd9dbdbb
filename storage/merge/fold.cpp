#include "storage/merge/fold.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/types/dispatch.h"
#include "expr/cast.h"

namespace varve {
namespace {

// Aggregates a few ties at a time, so that their states stay small.
class TieAggregator {
 public:
  TieAggregator(const AggregateFunction& function, const Vector& column, Rows order, std::span<const Tie> ties)
      : function_(function), column_(column) {
    for (const Tie& tie : ties) {
      tie_states_.push_back(new_state());
      rows_.insert(rows_.end(), order.begin() + tie.start, order.begin() + tie.start + tie.size);
      row_states_.insert(row_states_.end(), tie.size, tie_states_.back());
    }
  }

  Vector aggregate_values() {
    const Vector argument = column_.take(rows_);
    function_.add({row_states_}, {&argument, 1}, arena_);
    VectorBuilder results(function_.result_type(), tie_states_.size());
    function_.finish({tie_states_}, results);
    return cast(results.finish(), column_.type()).flatten();
  }

  Vector merge_states() {
    for (size_t i = 0; i < rows_.size(); ++i) {
      ByteReader in(column_.values<StringRef>()[rows_[i]].view());
      if (!in.at_end()) function_.deserialize(row_states_[i], in, arena_);  // A column's default is the empty state.
    }

    VectorBuilder results(column_.type(), tie_states_.size());
    std::string bytes;
    for (const char* state : tie_states_) {
      bytes.clear();
      ByteWriter out(bytes);
      function_.serialize(state, out);
      results.append_string(bytes);
    }
    return results.finish();
  }

 private:
  char* new_state() {
    const size_t words = function_.state_size() / sizeof(uint64_t) + 1;
    auto* state = arena_.allocate_for<uint64_t>(words);
    std::fill_n(state, words, 0);
    return reinterpret_cast<char*>(state);
  }

  const AggregateFunction& function_;
  const Vector& column_;
  Arena arena_;
  std::vector<char*> tie_states_;
  std::vector<uint32_t> rows_;
  std::vector<char*> row_states_;  // The state of the tie that each of rows_ belongs to.
};

}  // namespace

Vector with_results(const Vector& column, const Vector& results, Rows order, std::span<const Tie> ties) {
  std::vector<uint32_t> sources(column.size());
  std::iota(sources.begin(), sources.end(), 0);
  for (size_t i = 0; i < ties.size(); ++i) sources[order[ties[i].start]] = column.size() + i;
  return concatenate(column.type(), std::array{column, results}).take(sources);
}

Vector sum_ties(const Vector& column, Rows order, std::span<const Tie> ties) {
  const uint8_t* nulls = column.nulls();
  Vector sums = Vector::allocate(column.type(), ties.size());
  const Buffer null_sums = Buffer::allocate(ties.size());
  dispatch_number(column.type().physical(), [&]<typename T>() {
    const T* values = column.values<T>().data();
    for (size_t i = 0; i < ties.size(); ++i) {
      T sum = 0;
      bool is_null = true;
      for (const uint32_t row : order.subspan(ties[i].start, ties[i].size)) {
        if (nulls && nulls[row]) continue;
        sum += values[row];
        is_null = false;
      }
      sums.mutable_values<T>()[i] = sum;
      null_sums.as<bool>()[i] = is_null;
    }
  });
  if (nulls) sums.set_nulls(null_sums);
  return with_results(column, sums, order, ties);
}

AggregateFunctionPtr bind_column_aggregate(const Type& type) {
  if (type.id() == TypeId::aggregate_function) return bind_aggregate(type);
  return bind_aggregate(type.function_name(), type.function_parameters(), {type.plain().nullable(type.is_nullable())});
}

Vector aggregate_ties(const AggregateFunction& function, const Vector& column, Rows order, std::span<const Tie> ties) {
  constexpr size_t kTiesAtOnce = 512;
  const bool holds_states = column.type().id() == TypeId::aggregate_function;
  std::vector<Vector> results;
  for (size_t first = 0; first < ties.size(); first += kTiesAtOnce) {
    TieAggregator aggregator(function, column, order, ties.subspan(first, std::min(kTiesAtOnce, ties.size() - first)));
    results.push_back(holds_states ? aggregator.merge_states() : aggregator.aggregate_values());
  }
  return with_results(column, concatenate(column.type(), results), order, ties);
}

}  // namespace varve
