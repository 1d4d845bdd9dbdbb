// query/analyzer/subquery.h: the subqueries inside expressions. They run while the query is analyzed, so that their
// results are constants, which can prune a scan. One that reads the row around it becomes a join instead.
#pragma once

#include "query/analyzer/names/scope.h"

namespace varve::analyzer {

// NULL if it has no row, and a tuple if it has several columns.
ExpressionPtr bind_scalar_subquery(const ast::QueryPtr& query, Scope& scope);

ExpressionPtr bind_exists_subquery(const ast::Query& query, Scope& scope);

ValueSetPtr run_set_subquery(const ast::Query& query, const Type& left_type, const Scope& scope);

// `first_inner` is the first column made for `relation`, and `place` says where it stands.
void refuse_if_correlated(const Relation& relation, ColumnId first_inner, std::string_view place);

// SELECT * from the table or CTE that `identifier` names; null if there is none.
ast::QueryPtr select_all_from(const ast::Identifier& identifier, const Scope& scope);
ast::QueryPtr select_all_from(ast::TableSource source);

}  // namespace varve::analyzer
