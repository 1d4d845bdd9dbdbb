// query/select.h: from a SELECT to its rows. The analyzer makes a plan, the optimizer rewrites it, and it is built.
//
// Scalar and IN subqueries run inside these calls. All other work waits until the result's source is started.
#pragma once

#include <functional>
#include <optional>

#include "core/run/source.h"
#include "sql/ast/fwd.h"

namespace varve {

struct QueryContext;
struct Settings;

namespace ast {
struct Explain;
struct TableSource;
}  // namespace ast

// The context's execution and tables must outlive it.
struct SelectResult {
  Columns columns;  // Names may repeat.
  SourcePtr rows;   // Its vectors have any form. Read it with an OrderedReader, unless order does not matter.

  // Each is empty if the query has no such thing. Call them after the last row, while `rows` is still alive.
  std::function<Chunk()> totals;                // The one row of WITH TOTALS.
  std::function<uint64_t()> rows_before_limit;  // At least this many rows reached the outermost LIMIT.
};

SelectResult run_select(const ast::Query& query, const QueryContext& context);

// The columns that run_select() would give. Only scalar subqueries are run, because types may depend on their values.
Columns describe_select(const ast::Query& query, const QueryContext& context);

// The columns of SELECT * from a table function or a subquery, for DESCRIBE and CREATE ... AS.
Columns describe_source(const ast::TableSource& source, const QueryContext& context);

// EXPLAIN, EXPLAIN PIPELINE, EXPLAIN ESTIMATE and EXPLAIN SYNTAX of a SELECT.
SelectResult run_explain(const ast::Explain& explain, const QueryContext& context);

// Applies the SETTINGS of the outermost SELECT, or of the last one of a set operation. run_select() applies them too;
// call this beforehand for those that shape the execution or the output format.
void apply_outermost_settings(const ast::Query& query, Settings& settings);

}  // namespace varve
