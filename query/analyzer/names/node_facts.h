// query/analyzer/names/node_facts.h: hostName() and its kin, which over a sharded table speak of each row's own node.
//
// They are constants anywhere else. Here they are hidden columns of the scan.
#pragma once

#include "query/analyzer/names/scope.h"

namespace varve::analyzer {

// The hidden columns that a sharded table offers.
Columns node_facts(const FunctionContext& context);

// Null unless `call` is such a function, and the first table of FROM is sharded.
ExpressionPtr bind_node_fact(const ast::Function& call, const Scope& scope);

// Groups belong to this node, so after GROUP BY such a column is its constant again. Null for any other column.
ExpressionPtr own_node_fact(const Expression& column, const Scope& scope);

}  // namespace varve::analyzer
