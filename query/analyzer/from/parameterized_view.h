// query/analyzer/from/parameterized_view.h: FROM view(name = value, ...), for a view whose query has {name:Type}.
#pragma once

#include "sql/ast/expression.h"

namespace varve::analyzer {

class Scope;

// The view's query with the values in it. Null if `call` names no such view.
ast::QueryPtr call_parameterized_view(const ast::Function& call, Scope& scope);

}  // namespace varve::analyzer
