// query/analyzer/from/from.h: FROM with its joins and array joins.
#pragma once

#include "query/analyzer/from/table_source.h"

namespace varve::analyzer {

// Also applies PREWHERE, to the first table. Afterwards `scope` has the columns.
plan::NodePtr analyze_from(const ast::Select& select, Scope& scope);

Input analyze_join(const ast::Join& join, Input left, Input right, Scope& scope);
Input analyze_array_join(const ast::ArrayJoin& array_join, Input input, Scope& scope);

}  // namespace varve::analyzer
