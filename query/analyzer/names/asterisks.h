// query/analyzer/names/asterisks.h: the expressions that stand for a list of columns: *, table.*, tuple.*, COLUMNS(...)
// with their EXCEPT, REPLACE and APPLY, and untuple().
#pragma once

#include "query/analyzer/names/scope.h"

namespace varve::analyzer {

class ScopeBinder;

// `nodes` with each of those replaced by its columns.
ast::Expressions expand_lists(const ast::Expressions& nodes, Scope& scope);

// The same for the arguments of `call`, which is returned itself if it has none of those.
ast::ExpressionPtr expand_arguments(const ast::ExpressionPtr& call, ScopeBinder& binder);

}  // namespace varve::analyzer
