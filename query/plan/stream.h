// query/plan/stream.h: a source together with the columns of its chunks, and the ways to change those columns.
#pragma once

#include <vector>

#include "core/run/source.h"
#include "query/plan/plan.h"

namespace varve::plan {

struct Stream {
  SourcePtr source;
  Expressions columns;

  std::vector<size_t> positions(const Expressions& wanted) const;  // Requires that it has them.
  std::vector<SortKey> sort_keys(const std::vector<SortColumn>& keys) const;

  // Those of its columns that are in `needed`, each defined as itself.
  Definitions carried(const ColumnSet& needed) const;

  // Afterwards the chunks hold exactly these columns.
  void project(const Definitions& definitions);
  void keep_only(const ColumnSet& needed) { project(carried(needed)); }

  // Keeps the rows that meet `condition`, and of them only the needed columns.
  void filter(const ExpressionPtr& condition, const ColumnSet& needed);
};

// Lists the values that an operator reads, so that one projection computes each of them once.
class OperatorInput {
 public:
  size_t position(const ExpressionPtr& value);
  std::vector<size_t> positions(const Expressions& values);

  const Expressions& values() const { return values_; }

  // Gives values(), from the rows of `stream`.
  SourcePtr read(Stream stream) const;

 private:
  Expressions values_;
};

}  // namespace varve::plan
