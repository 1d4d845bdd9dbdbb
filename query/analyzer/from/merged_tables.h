// query/analyzer/from/merged_tables.h: merge([database, ] 'regexp'), the rows of all the tables whose names match.
//
// Columns are matched by name and have a common type. A table that lacks one gives the type's default.
#pragma once

#include "query/analyzer/from/table_source.h"

namespace varve::analyzer {

// FINAL, SAMPLE and PREWHERE apply to each table.
Input analyze_merged_tables(const ast::TableSource& source, const ast::ExpressionPtr& prewhere, Scope& scope);

}  // namespace varve::analyzer
