// expr/evaluator.h: computes expressions for chunk after chunk.
//
// Equal subexpressions are computed once. An argument of if, multiIf, and or or that can throw or is costly sees only
// the rows that need it. A function of one dictionary vector is computed for each entry, once that is the less work.
//
// Not thread-safe: each worker makes its own.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/vector/chunk.h"
#include "expr/expression.h"

namespace varve {

class Evaluator {
 public:
  // `layout` has the id of each column of the chunks to come. Columns that no expression uses are never touched.
  Evaluator(const Expressions& expressions, std::span<const ColumnId> layout);
  Evaluator(Evaluator&& other) noexcept;
  Evaluator& operator=(Evaluator&& other) noexcept;
  ~Evaluator();

  // One column for each expression, in any form.
  Chunk evaluate(const Chunk& input);

 private:
  class Program;
  std::unique_ptr<Program> program_;
};

// Finds the rows where a condition is neither zero nor NULL.
class RowFilter {
 public:
  RowFilter(const ExpressionPtr& condition, std::span<const ColumnId> layout);

  Rows select(const Chunk& input);  // Ascending, and valid until the next call.

 private:
  Evaluator evaluator_;
  std::vector<uint32_t> selected_;
};

// Throws ILLEGAL_TYPE_OF_COLUMN_FOR_FILTER unless `condition` can stand in WHERE.
void require_condition(const Expression& condition);

}  // namespace varve
