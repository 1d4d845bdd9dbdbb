// query/operators/join.h: every JOIN, as a hash join. The right input is held in memory and the left one streams.
// If the right one does not fit, both are divided on disk by their keys, and each pair of partitions is joined apart.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "core/run/source.h"

namespace varve {

class KeySet;

// One for each key of a join, or none at all. Any may be null.
using KeySets = std::vector<std::shared_ptr<KeySet>>;

enum class JoinKind : uint8_t { inner, left, right, full };

// Which of a row's matches count. The row is a right one in a right join, and a left one otherwise.
enum class JoinStrictness : uint8_t {
  all,
  any,   // The first match. An inner join also uses each right key only once.
  semi,  // Rows that have a match, with the first. For left and right joins.
  anti,  // Rows that have none. For left and right joins.
  asof,  // The nearest match. For inner and left joins.
};

struct JoinInput {
  SourcePtr source;
  std::vector<Type> types;

  // Positions. Both inputs' keys have the same types, apart from Nullable and LowCardinality. A NULL matches nothing.
  // To let NULLs match, wrap the key in a tuple. With no keys every pair of rows matches, which makes a cross join.
  std::vector<size_t> keys;

  // Positions of the columns to give. Beside an unmatched row of the other input they hold their type's default, so
  // for join_use_nulls make them Nullable before the join.
  std::vector<size_t> outputs;

  // In place of `keys`, for ON a OR b: only rows that agree in all the keys of one of these can meet the condition.
  std::vector<std::vector<size_t>> alternative_keys;

  // Filled with this input's keys before the other input starts, if it has few enough rows.
  KeySets key_sets;
};

// left[left_column] >= right[right_column], or > if strict; the reverse if `right_is_later`. The types are the same.
struct AsofCondition {
  size_t left_column = 0;
  size_t right_column = 0;
  bool right_is_later = false;
  bool strict = false;
};

// Takes pairs of rows, as all the left columns and then all the right ones, and gives a condition for each.
using PairCondition = std::function<Vector(const Chunk& pairs)>;

struct Join {
  JoinKind kind = JoinKind::inner;
  JoinStrictness strictness = JoinStrictness::all;
  JoinInput left;
  JoinInput right;
  std::optional<AsofCondition> asof;

  // The part of ON that is not an equality of keys, if there is one. Called once for each cursor, from any thread.
  std::function<PairCondition()> make_condition;
};

// Gives the left outputs and then the right ones. Unless it spills, they come in the order of the left rows, and then
// any unmatched right rows.
SourcePtr make_join(Join join, const Execution& execution);

}  // namespace varve
