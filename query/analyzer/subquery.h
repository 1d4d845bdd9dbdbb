// query/analyzer/subquery.h: the subqueries inside expressions. They run while the query is analyzed, so that their
// results are constants, which can prune a scan.
#pragma once

#include "query/analyzer/names/scope.h"

namespace varve::analyzer {

// NULL if it has no row, and a tuple if it has several columns.
ExpressionPtr run_scalar_subquery(const ast::QueryPtr& query, const Scope& scope);

ExpressionPtr run_exists_subquery(const ast::Query& query, const Scope& scope);

ValueSetPtr run_set_subquery(const ast::Query& query, const Type& left_type, const Scope& scope);

// SELECT * from the table or CTE that `identifier` names; null if there is none.
ast::QueryPtr select_all_from(const ast::Identifier& identifier, const Scope& scope);
ast::QueryPtr select_all_from(ast::TableSource source);

}  // namespace varve::analyzer
