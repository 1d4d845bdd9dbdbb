#include "query/select.h"

#include <algorithm>
#include <utility>

#include "core/text/strings.h"
#include "core/vector/builder.h"
#include "query/analyzer/analysis.h"
#include "query/analyzer/set_operation.h"
#include "query/analyzer/subquery.h"
#include "query/plan/explain.h"
#include "query/replanning.h"
#include "query/table/context.h"
#include "query/table/sharded_table.h"
#include "sql/ast/statement.h"
#include "sql/printer.h"

namespace varve {
namespace {

using analyzer::Analysis;

analyzer::Relation analyze(const ast::Query& query, Analysis& analysis, const QueryContext& context) {
  return analyzer::analyze_query(query, {analysis, std::make_shared<QueryContext>(context)});
}

SelectResult result_of(Columns columns, const std::vector<std::vector<Value>>& rows) {
  Chunk chunk{.rows = rows.size()};
  for (const Column& column : columns) {
    VectorBuilder builder(column.type);
    for (const std::vector<Value>& row : rows) builder.append_value(row[chunk.columns.size()]);
    chunk.columns.push_back(builder.finish());
  }
  return {std::move(columns), make_chunk_source({std::move(chunk)})};
}

template <typename Text>
SelectResult result_of_lines(const std::vector<Text>& lines) {
  std::vector<std::vector<Value>> rows;
  rows.reserve(lines.size());
  for (const Text& line : lines) rows.push_back({line});
  return result_of({{"explain", TypeId::string}}, rows);
}

plan::ExplainOptions explain_options(const ast::Explain& explain, const QueryContext& context) {
  plan::ExplainOptions options{.workers =
                                   explain.kind == ast::Explain::Kind::pipeline ? context.execution.workers() : 0};
  for (const auto& [name, value] : explain.options) {
    if (name == "indexes") {
      options.indexes = value != Value(0);
    } else if (name != "actions") {  // Expressions are always shown.
      analyzer::refuse("The EXPLAIN option " + name);
    }
  }
  return options;
}

bool is_sharded(const TablePtr& table) { return dynamic_cast<const ShardedTable*>(table.get()) != nullptr; }

SelectResult plan_select(const ast::Query& query, const QueryContext& context, bool& reads_shards) {
  Analysis analysis(Analysis::Purpose::run);
  analyzer::Relation relation = analyze(query, analysis, context);
  reads_shards = std::ranges::any_of(analysis.tables_read, is_sharded);
  if (!analysis.has_newer_snapshot || analysis.tables_read.size() == 1) return analysis.run(std::move(relation));

  // All the waiting is over now, so the tables can be read from one snapshot.
  QueryContext renewed = context;
  renewed.renew_snapshot();
  Analysis again(Analysis::Purpose::run);
  again.awaited_tables = {analysis.tables_read.begin(), analysis.tables_read.end()};
  return again.run(analyze(query, again, renewed));
}

}  // namespace

SelectResult run_select(const ast::Query& query, const QueryContext& context) {
  bool reads_shards = false;
  SelectResult result = plan_until_settled([&] { return plan_select(query, context, reads_shards); });
  if (!reads_shards) return result;
  return with_replanning(std::move(result), [query, context, reads_shards]() mutable {
    return plan_select(query, context, reads_shards);
  });
}

Columns describe_select(const ast::Query& query, const QueryContext& context) {
  Analysis analysis(Analysis::Purpose::describe);
  return analyze(query, analysis, context).header();
}

Columns describe_source(const ast::TableSource& source, const QueryContext& context) {
  return describe_select(*analyzer::select_all_from(source), context);
}

SelectResult run_explain(const ast::Explain& explain, const QueryContext& context) {
  using Kind = ast::Explain::Kind;
  if (explain.kind == Kind::ast) analyzer::refuse("EXPLAIN AST", "Use EXPLAIN SYNTAX.");
  if (explain.kind == Kind::query_tree) analyzer::refuse("EXPLAIN QUERY TREE", "Use EXPLAIN.");
  const plan::ExplainOptions options = explain_options(explain, context);
  if (explain.kind == Kind::syntax) {
    const std::string text = to_sql(*explain.statement, Layout::multi_line);
    return result_of_lines(split(text, '\n'));
  }

  const auto* query = explain.statement->as<ast::Query>();
  if (!query) analyzer::refuse("EXPLAIN of a statement other than SELECT");
  Analysis analysis(Analysis::Purpose::explain);
  const plan::NodePtr root = analysis.finish(analyze(*query, analysis, context));
  if (explain.kind != Kind::estimate) return result_of_lines(plan::explain(*root, options));
  const Columns columns = {{"database", TypeId::string},
                           {"table", TypeId::string},
                           {"parts", TypeId::uint64},
                           {"rows", TypeId::uint64},
                           {"marks", TypeId::uint64}};
  return result_of(columns, plan::explain_estimates(*root));
}

void apply_outermost_settings(const ast::Query& query, Settings& settings) {
  analyzer::apply_settings(analyzer::last_select(query).settings, settings);
}

}  // namespace varve
