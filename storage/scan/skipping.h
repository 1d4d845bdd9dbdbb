// storage/scan/skipping.h: which granules the skip indexes rule out for a condition.
//
// A part that lacks an index has none ruled out by it. Not thread-safe.
#pragma once

#include <memory>
#include <set>
#include <string>

#include "expr/expression.h"
#include "storage/part/part_reader.h"

namespace varve {

class SkipTest {
 public:
  virtual ~SkipTest() = default;

  // False only if the condition is true of none of its rows. Granules are best asked for in order.
  virtual bool may_match(const PartReader& part, size_t granule) = 0;
};
using SkipTestPtr = std::unique_ptr<SkipTest>;

// Null if no skip index serves any of the `conjuncts`, whose columns are numbered by id_of(). Adds the names of those
// that do. `schema` and the parts must outlive the test.
SkipTestPtr make_skip_test(const TableSchema& schema, const Expressions& conjuncts,
                           std::set<std::string>& indexes_used);

}  // namespace varve
