// query/operators/join/matcher.h: finds the rows of a join's right input that may go with each left row.
#pragma once

#include <memory>
#include <vector>

#include "query/operators/join.h"
#include "query/operators/join/join_table.h"

namespace varve {

// Used by one thread.
class Matcher {
 public:
  virtual ~Matcher() = default;

  // Gives ascending right rows for each of the first rows of `left`: at least one of them, and as many as take little
  // memory. They are valid until the next call.
  virtual void find(const Chunk& left, std::vector<Rows>& matches) = 0;

  // Whether it gives only the pairs that meet the join's condition.
  virtual bool applies_condition() const { return false; }
};

// The right input, arranged for the search. Immutable and thread-safe.
class MatchIndex {
 public:
  // `join` and `right`, whose columns are flat, must outlive it.
  MatchIndex(const Join& join, const Chunk& right, const Execution& execution);

  std::unique_ptr<Matcher> make_matcher() const;

 private:
  const Join& join_;
  const Chunk& right_;
  std::vector<std::unique_ptr<JoinTable>> tables_;  // One for the keys, or for each alternative; or none.
};

Chunk pick_columns(const Chunk& chunk, std::span<const size_t> positions);
Chunk side_by_side(Chunk left, Chunk right);

}  // namespace varve
