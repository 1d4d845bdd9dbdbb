// query/analyzer/select.h: plans one SELECT, clause by clause in the order in which they take effect.
#pragma once

#include "query/analyzer/analysis.h"

namespace varve::analyzer {

Relation analyze_select(const ast::Select& select, const Surroundings& surroundings);

}  // namespace varve::analyzer
