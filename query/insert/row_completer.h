// query/insert/row_completer.h: from the columns that an INSERT supplies to the columns that its table stores.
//
// Thread-safe.
#pragma once

#include <optional>
#include <vector>

#include "expr/expression.h"
#include "formats/format.h"
#include "query/insert/row_checks.h"
#include "query/table/definition/definition.h"

namespace varve {

// The positions in the definition of the columns that an INSERT lists, or of the ordinary ones if it lists none.
std::vector<size_t> resolve_insert_columns(const TableDefinition& definition, const ast::Expressions& listed);

Columns columns_at(const TableDefinition& definition, const std::vector<size_t>& positions);

class RowCompleter {
 public:
  RowCompleter(DefinitionPtr definition, std::vector<size_t> supplied, const FunctionContext& context);

  // Converts the supplied columns, of any types, computes the defaults and checks the rows. A NULL that a column cannot
  // hold counts as omitted. `first_row` is the number of earlier rows in the statement, for errors.
  Chunk complete(const InputChunk& input, uint64_t first_row) const;

 private:
  struct Default {
    size_t column = 0;
    ExpressionPtr value;
    std::vector<ColumnId> inputs;
    std::optional<size_t> supplied_at;  // If set, it applies only to the rows that omit that column of the input.
  };

  Vector convert(const Vector& values, size_t column, uint64_t first_row) const;
  void apply(const Default& rule, const InputChunk& input, Chunk& all) const;

  const DefinitionPtr definition_;
  const std::vector<size_t> supplied_;
  const RowChecks checks_;
  std::vector<Default> defaults_;  // Each after those that it reads.
};

}  // namespace varve
