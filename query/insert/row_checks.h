// query/insert/row_checks.h: what a complete row must satisfy: the CHECK constraints, and the sizes of Nested columns.
//
// Thread-safe.
#pragma once

#include <vector>

#include "core/vector/chunk.h"
#include "expr/expression.h"
#include "query/table/definition/definition.h"

namespace varve {

class RowChecks {
 public:
  RowChecks(const TableDefinition& definition, const FunctionContext& context);

  // The positions in the definition of the columns that check() reads.
  std::vector<ColumnId> inputs() const;

  // `all` has a vector for each column of the definition. The error names the first row that fails, and its values.
  void check(const Chunk& all, uint64_t first_row) const;

 private:
  struct Rule {
    ExpressionPtr condition;
    std::vector<ColumnId> inputs;
    ErrorCode code;
    std::string complaint;
  };

  void add(ExpressionPtr condition, ErrorCode code, std::string complaint);
  std::string describe_values(const Rule& rule, const Chunk& all, size_t row) const;

  Columns columns_;
  std::vector<Rule> rules_;
};

}  // namespace varve
