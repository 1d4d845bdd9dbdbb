// query/analyzer/set_operation.h: UNION, INTERSECT and EXCEPT.
#pragma once

#include "query/analyzer/analysis.h"

namespace varve::analyzer {

// The columns have the first query's names, and types that hold the values of all.
Relation analyze_set_operation(const ast::SetOperation& operation, const Surroundings& surroundings);

// The SELECT that a query ends with. Its SETTINGS hold for the whole query.
const ast::Select& last_select(const ast::Query& query);

}  // namespace varve::analyzer
