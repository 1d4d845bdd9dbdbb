// query/analyzer/from/common_table.h: a CTE in FROM.
//
// An ordinary one is planned anew at each use. A recursive one runs to its end while the query is analyzed: first the
// branches of its UNION ALL that do not read it, and then the others, on the rows of the round before, until none come.
#pragma once

#include "query/analyzer/names/scope.h"

namespace varve::analyzer {

// What the name of a recursive CTE means inside its own query.
struct PreviousRound {
  Columns columns;
  std::vector<Chunk> chunks;
  bool was_read = false;
};

Relation analyze_common_table(const Scope::CommonTable& table, const Scope& scope);

}  // namespace varve::analyzer
