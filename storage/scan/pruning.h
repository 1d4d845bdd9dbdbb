// storage/scan/pruning.h: what a condition can come to in each granule of a part, judged by min and max alone.
//
// It understands comparisons with constants, IN, prefixes and NULL tests, of a column or an element of the sorting key
// or a monotonic function of one, and AND, OR and NOT of those. The comparisons are evaluated on the bounds by the
// code that evaluates them on rows, so the two cannot disagree. Not thread-safe.
#pragma once

#include <memory>
#include <vector>

#include "expr/expression.h"
#include "storage/part/part_reader.h"

namespace varve {

// A set of these bits. It may have more than can really occur, and never has fewer.
using Outcomes = uint8_t;
inline constexpr Outcomes kMayBeTrue = 1;
inline constexpr Outcomes kMayBeFalse = 2;
inline constexpr Outcomes kMayBeNull = 4;
inline constexpr Outcomes kMayBeAnything = kMayBeTrue | kMayBeFalse | kMayBeNull;

class Pruner {
 public:
  virtual ~Pruner() = default;
  virtual std::vector<Outcomes> judge(const PartReader& part) = 0;  // For each granule.
};
using PrunerPtr = std::unique_ptr<Pruner>;

// Null if bounds say nothing about `condition`, whose columns are numbered by id_of(). `schema` must outlive it.
// Given one of its summaries, it judges by the bounds of that alone.
PrunerPtr make_pruner(const TableSchema& schema, const ExpressionPtr& condition, const Summary* only = nullptr);

}  // namespace varve
