// query/analyzer/from/table_source.h: one table, view, CTE, subquery or table function of FROM.
#pragma once

#include "query/analyzer/names/scope.h"

namespace varve::analyzer {

// A part of FROM.
struct Input {
  plan::NodePtr plan;
  std::vector<SourceTable> tables;
  std::vector<SourceColumn> columns;

  SourceColumns names() const { return {tables, columns}; }
};

// `prewhere` may be null.
Input analyze_table(const ast::TableSource& source, const ast::ExpressionPtr& prewhere, Scope& scope);

// PREWHERE under FINAL. `node` is a scan, with the steps of its SAMPLE and its ALIAS columns above it.
void filter_before_combining(plan::Node& node, const ExpressionPtr& condition);

// What a SELECT without FROM reads.
Input single_row(Scope& scope);

// Makes every column's value, which may be any expression beforehand, a column of the plan.
void materialize_columns(Input& input, Scope& scope);

}  // namespace varve::analyzer
