// query/analyzer/names/special_calls.h: the calls that are not scalar functions: aggregates, window functions,
// grouping(), arrayJoin() and exists().
#pragma once

#include "query/analyzer/names/scope_binder.h"

namespace varve::analyzer {

// `node` is a call. Null if it is an ordinary one.
ExpressionPtr bind_special_call(const ast::ExpressionPtr& node, ScopeBinder& binder);

SortOrder sort_order(const ast::OrderItem& item);  // Refuses COLLATE.

}  // namespace varve::analyzer
