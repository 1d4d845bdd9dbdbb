// migrate/diff/compare.h: finds where two tables differ: by structure, then by chunk checksums, then by rows.
//
// Under writes the sides are read at different moments, so each key that differs is read again, between two points at
// which the follower has caught up. If the follower did not write the key in between, the source did not either, and
// the difference is real. No lock is taken.
#pragma once

#include <string>
#include <vector>

#include "migrate/diff/side.h"

namespace varve::diff {

struct CompareOptions {
  std::set<std::string> ignored_columns;
  std::string where;
  bool compares_rows = true;
  size_t most_differences = 1'000'000;
};

// The rows that have one key.
struct KeyDifference {
  Checksum source;
  Checksum target;

  std::string_view kind() const;  // "missing" in the target, "extra" in it, or "changed".
  uint64_t rows() const;          // How many are of that kind.
};

struct Comparison {
  std::vector<std::string> structure;  // What differs in it. Rows are compared only if nothing does.
  Shape shape;
  uint64_t source_rows = 0;
  uint64_t target_rows = 0;

  Chunk keys;  // In order.
  std::vector<KeyDifference> differences;
  bool is_cut_short = false;  // There may be more.

  // Keys that were written during every look at them. The follower has just replaced their rows whole.
  size_t busy_keys = 0;

  bool is_equal() const { return structure.empty() && differences.empty(); }
};

std::vector<std::string> compare_structures(const Structure& source, const Structure& target,
                                            const std::set<std::string>& ignored_columns);

Comparison compare_tables(TableSide& source, TableSide& target, const CompareOptions& options);

}  // namespace varve::diff
