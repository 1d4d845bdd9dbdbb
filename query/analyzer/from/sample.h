// query/analyzer/from/sample.h: SAMPLE, as a range of the table's SAMPLE BY key.
#pragma once

#include "query/analyzer/names/scope.h"

namespace varve::analyzer {

// `key` is null if the table has none. Returns null if the sample is the whole table.
ExpressionPtr sample_condition(const ast::TableSource& source, const ExpressionPtr& key, const plan::Scan& scan,
                               Scope& scope);

}  // namespace varve::analyzer
