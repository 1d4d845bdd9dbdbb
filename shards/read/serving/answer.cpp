#include "shards/read/serving/answer.h"

#include "query/analyzer/analysis.h"
#include "query/engines/merge_tree_base.h"
#include "query/engines/scan_request.h"
#include "query/table/chunk_table.h"
#include "query/table/sharded_table.h"
#include "query/views/materialized_view.h"
#include "replication/peers/peer_network.h"
#include "shards/read/serving/freshness.h"
#include "shards/read/serving/placement.h"
#include "shards/read/wire/expression_codec.h"
#include "shards/read/wire/fragment_codec.h"
#include "shards/service.h"
#include "sql/parser.h"
#include "sql/printer.h"

namespace varve::shards {
namespace {

// A table under FINAL that also gives the rows which delete or cancel: their targets may lie on another shard.
class TableWithDeletions final : public Table {
 public:
  explicit TableWithDeletions(std::shared_ptr<const MergeTreeBase> table) : table_(std::move(table)) {}

  DefinitionPtr definition(const QueryContext& context) const override { return table_->definition(context); }

  // FINAL hides rows by the policy's deletion mark if it has one. This one is in no part, and so is always 0.
  SourcePtr scan(const TableScan& request, const QueryContext& context) const override {
    auto schema = std::make_shared<TableSchema>(*table_->schema_of(definition(context)));
    schema->combining.is_deleted = schema->columns.size();
    schema->columns.push_back({.id = definition(context)->next_column_id, .type = TypeId::uint8});
    return make_scan(make_scan_request(request, schema, table_->state(context)->parts), context.execution);
  }

 private:
  const std::shared_ptr<const MergeTreeBase> table_;
};

void keep_deletions(plan::Node& node) {
  auto* scan = node.as<plan::Scan>();
  if (!scan) return keep_deletions(node.input());
  auto table = std::dynamic_pointer_cast<const MergeTreeBase>(scan->table);
  if (!table) throw Error(ErrorCode::ILLEGAL_FINAL, "The table has another engine than on the other shards.");
  const CombiningPolicy policy = table->schema_of(table->definition(*scan->context))->combining;
  if (policy.is_deleted || policy.kind == CombiningPolicy::Kind::collapsing)
    scan->table = std::make_shared<TableWithDeletions>(std::move(table));
}

SourcePtr source_of_rows(const std::vector<Type>& types, const std::vector<std::vector<Value>>& rows) {
  Columns columns;
  for (const Type& type : types) columns.push_back({"", type});
  return make_chunk_source(make_chunks(columns, rows));
}

SourcePtr list_columns(const Request& request, const QueryContext& context) {
  const DefinitionPtr definition = request.table.table.empty()
                                       ? define_fixed_table("", describe_select(*parse_query(request.select), context))
                                       : context.table(request.table)->definition(context);
  std::vector<std::vector<Value>> rows;
  for (const TableColumn& column : definition->columns) {
    std::string type;
    ByteWriter out(type);
    write_type(column.type, out);
    const std::string expression = column.default_value ? to_sql(*column.default_value) : "";
    rows.push_back({column.name, type, static_cast<uint8_t>(column.default_kind), expression});
  }
  return source_of_rows(columns_answer_types(), rows);
}

// Does all the waiting, so that the context's snapshot is the one that is read. Null for a table function.
TablePtr await_table(const Request& request, QueryContext& context) {
  if (request.table.table.empty()) return nullptr;
  TablePtr table = storage_of(context.table(request.table), context);
  require_freshness(*table, request.freshness, context);
  table->before_read(context);
  return table;
}

Answer survey(const Request& request, QueryContext& context, Service& service) {
  const TablePtr table = await_table(request, context);
  if (context.settings.final && dynamic_cast<const ShardedTable*>(table.get())) {
    throw Error(ErrorCode::NOT_IMPLEMENTED,
                "FINAL through one Distributed table into another is not implemented. Set final = 0.");
  }
  const LastMove last_move = table ? service.moves().last_move(*table, context) : std::nullopt;
  const bool is_placed = table && !request.misplaced.empty() &&
                         service.placement().has_no_misplaced_row(*table, request.misplaced, context);
  const bool combines = table && table->abilities().final && dynamic_cast<const MergeTreeBase*>(table.get());
  SourcePtr row = source_of_rows(survey_answer_types(),
                                 {{is_placed, combines ? definition_to_text(*table->definition(context)) : ""}});
  return {{.rows = std::move(row)}, last_move};
}

void require_same_time_zone(const Request& request) {
  if (request.time_zone.empty() || request.time_zone == own_time_zone()) return;
  throw Error(ErrorCode::BAD_ARGUMENTS,
              "The query computes with dates or times, and this node's time zone is {} while that of the node that "
              "took the query is {}. Give all nodes the same `timezone`.",
              own_time_zone(), request.time_zone);
}

analyzer::Relation analyze_current(const Request& request, const TablePtr& awaited, analyzer::Analysis& analysis,
                                   QueryContext& context) {
  const ast::QueryPtr query = parse_query(request.select);
  const auto analyze = [&] {
    return analyzer::analyze_query(*query, {analysis, std::make_shared<QueryContext>(context)});
  };
  if (awaited) analysis.awaited_tables.insert(awaited);
  analyzer::Relation relation = analyze();

  // Only now is it known which tables a view or a table function reads.
  bool has_waited = false;
  for (const TablePtr& table : std::set(analysis.tables_read.begin(), analysis.tables_read.end())) {
    if (table != awaited) has_waited |= require_freshness(*table, request.freshness, context);
  }
  if (!has_waited) return relation;
  analysis.scalars.clear();
  return analyze();
}

Answer run_fragment(const Request& request, QueryContext& context, Service& service) {
  require_same_time_zone(request);
  const TablePtr table = await_table(request, context);
  if (!request.misplaced.empty() &&
      !(table && service.placement().has_no_misplaced_row(*table, request.misplaced, context))) {
    throw Error(ErrorCode::UNFINISHED,
                "Rows whose key belongs on another shard arrived just as the query started. Run it again.");
  }

  analyzer::Analysis analysis(analyzer::Analysis::Purpose::run);
  analyzer::Relation relation = analyze_current(request, table, analysis, context);
  LastMove last_move;
  for (const TablePtr& read : analysis.tables_read)
    last_move = std::max(last_move, service.moves().last_move(*read, context));
  if (request.keeps_deletions) keep_deletions(*relation.plan);

  DecodedFragment fragment = decode_fragment(request.fragment, std::move(relation.plan), relation.values(),
                                             analysis.columns, context.functions);
  analyzer::Relation whole{.plan = std::move(fragment.plan), .context = relation.context};
  for (ExpressionPtr& column : fragment.output) whole.columns.push_back({"", std::move(column)});
  return {analysis.run(std::move(whole)), last_move};
}

void send_rows(const Answer& answer, const Request& request, IncomingCall& call, Execution& execution) {
  const SelectResult& result = answer.result;
  const Progress& progress = execution.progress();
  const auto totals = [&] {
    return Tally{progress.read_rows, progress.read_bytes, result.rows_before_limit ? result.rows_before_limit() : 0};
  };
  ParcelWriter parcel(answer.last_move);
  OrderedReader reader(*result.rows, execution);
  if (request.wants_early_parcel) call.send(parcel.seal({}));
  while (const std::optional<Chunk> chunk = reader.next()) {
    parcel.add(*chunk);
    if (!parcel.is_full()) continue;
    call.send(parcel.seal(totals()));
    parcel.clear();
  }
  call.send_last(parcel.seal(totals()));
}

}  // namespace

Answer answer(const Request& request, QueryContext context, Service& service) {
  context.renew_snapshot();  // The statement's own may be from before a move that the other shards have seen.

  // What only the initiator's statement can see is not there for a shard, even in the same process.
  context.distributed_route = request.statement.route;
  context.session = nullptr;
  context.hidden_table = context.stand_in = nullptr;
  context.external_tables.clear();

  switch (request.kind) {
    case Request::Kind::columns: return {.result = {.rows = list_columns(request, context)}};
    case Request::Kind::survey: return survey(request, context, service);
    case Request::Kind::rows: return run_fragment(request, context, service);
  }
  throw Error(ErrorCode::INCORRECT_DATA, "Another node asks something that this release does not know.");
}

void serve_read(IncomingCall& call, StatementHost& host, Service& service) {
  call.abandon_at_shutdown();
  const Request request = Request::decode(call.receive().value_or(""));
  host.run(request.statement, call, [&](QueryContext& context) {
    send_rows(answer(request, context, service), request, call, context.execution);
  });
}

}  // namespace varve::shards
