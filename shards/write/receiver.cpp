#include "shards/write/receiver.h"

#include <algorithm>

#include "core/text/strings.h"
#include "query/access/table_access.h"
#include "query/insert/batches.h"
#include "query/insert/commit.h"
#include "query/insert/forwarder.h"
#include "query/insert/insert_turn.h"
#include "query/insert/writers.h"
#include "query/operators/spill/chunk_image.h"
#include "query/table/broken_table.h"
#include "replication/engine/replicated_table.h"
#include "replication/peers/peer_network.h"
#include "replication/replica/replica.h"
#include "shards/move/move_watch.h"
#include "shards/write/protocol.h"
#include "sql/printer.h"

namespace varve::shards {
namespace {

// A share of more bytes counts among the large INSERTs that divide the server's memory.
constexpr size_t kLargeShareBytes = 1 << 20;

// As in ClickHouse the table computes its MATERIALIZED columns itself. But where the initiator has used the same
// expression its values are kept, since they chose the shard and may come from EPHEMERAL columns.
ColumnMatch match_inserted(const std::vector<SentColumn>& sent, const TableDefinition& definition) {
  ColumnMatch match;
  for (size_t i = 0; i < sent.size(); ++i) {
    if (sent[i].materialized_by.empty()) {
      match.in_result.push_back(i);
      match.in_target.push_back(resolve_insert_columns(definition, {ast::make_identifier(sent[i].name)}).front());
      continue;
    }
    const TableColumn* own = definition.find_column(sent[i].name);
    if (!own || own->default_kind != ast::DefaultKind::materialized) continue;
    if (to_sql(*own->default_value) != sent[i].materialized_by) continue;
    match.in_result.push_back(i);
    match.in_target.push_back(own - definition.columns.data());
  }
  return match;
}

ColumnMatch match_moved(const std::vector<SentColumn>& sent, const TableDefinition& definition) {
  ColumnMatch match;
  for (size_t i = 0; i < sent.size(); ++i) {
    const TableColumn* own = definition.find_column(sent[i].name);
    if (!own || !own->is_stored() || own->type != sent[i].type) continue;
    match.in_result.push_back(i);
    match.in_target.push_back(own - definition.columns.data());
  }
  if (match.in_result.size() == sent.size() && sent.size() == definition.stored_columns().size()) return match;
  throw Error(ErrorCode::INCOMPATIBLE_COLUMNS,
              "The table has other stored columns than on the shard that the rows come from. ALTER one of the two.");
}

// `table`, and then all that its views fill.
std::vector<TablePtr> filled_tables(const TablePtr& table, const QueryContext& context) {
  std::vector<TablePtr> tables{table};
  for (size_t i = 0; i < tables.size(); ++i) {
    for (const MaterializedView& view : views_of(*tables[i], context)) {
      TablePtr target = context.find_table(view.target_name()) ? target_of(view, context) : nullptr;
      if (target && std::ranges::count(tables, target) == 0) tables.push_back(std::move(target));
    }
  }
  return tables;
}

std::vector<Replica*> replicas_among(const std::vector<TablePtr>& tables) {
  std::vector<Replica*> replicas;
  for (const TablePtr& table : tables) {
    if (const auto* replicated = dynamic_cast<const ReplicatedTable*>(table.get()))
      replicas.push_back(&replicated->replica());
  }
  return replicas;
}

Task<bool> takes_writes(const Replica& replica) {
  const bool is_writable = replica.why_read_only().empty();
  co_return is_writable;
}

Readiness readiness_of(const std::vector<TablePtr>& filled, const QueryContext& context) {
  Table& table = *filled.front();
  const std::vector<Replica*> replicas = replicas_among(filled);
  const bool keeps_rows_to_itself = !table.committer() && table.definition(context)->engine.name != "Null";
  const auto is_writable = [&](Replica* replica) {
    return replica->scope.block_on(takes_writes(*replica), &context.execution);
  };
  Readiness readiness{.is_writable = std::ranges::all_of(replicas, is_writable),
                      .deduplicates = table.abilities().deduplicates};
  if (replicas.empty()) {
    readiness.spread = Spread::separate;
  } else if (keeps_rows_to_itself) {
    readiness.spread = Spread::mixed;
  }
  return readiness;
}

// Comes to an end with each of the initiator's batches, so that all shards stage theirs at the same time.
class ArrivingRows final : public FormatReader {
 public:
  ArrivingRows(IncomingCall& call, const std::vector<SentColumn>& sent, std::vector<size_t> taken)
      : call_(call), taken_(std::move(taken)) {
    for (const SentColumn& column : sent) types_.push_back(column.type);
  }

  bool is_complete() const { return is_complete_; }

  std::optional<InputChunk> next() override {
    if ((!images_ || images_->at_end()) && !receive_images()) return std::nullopt;
    Chunk sent = images_->next(types_);
    InputChunk input{.chunk = {.rows = sent.rows}};
    for (const size_t position : taken_) input.chunk.columns.push_back(std::move(sent.columns[position]));
    return input;
  }

 private:
  bool receive_images() {
    images_.reset();
    const std::string message = receive_next(call_);
    is_complete_ = step_of(message) == Step::prepare;
    if (step_of(message) != Step::rows) return false;
    bytes_ += message.size();
    if (bytes_ > kLargeShareBytes && !turn_) turn_.emplace();
    images_.emplace(Buffer::copy_of(std::string_view(message).substr(kStepBytes)));
    return true;
  }

  IncomingCall& call_;
  const std::vector<size_t> taken_;
  std::vector<Type> types_;
  std::optional<ChunkImageReader> images_;
  size_t bytes_ = 0;
  std::optional<InsertTurn> turn_;
  bool is_complete_ = false;
};

TablePtr find_target(const Opening& opening, const QueryContext& context) {
  require_table(context, opening.is_move ? Right::admin : Right::write, opening.table);
  TablePtr table = storage_of(context.table(opening.table), context);
  require_loaded(*table, context);
  if (as_forwarder(table.get())) {
    throw Error(ErrorCode::NOT_IMPLEMENTED,
                "An INSERT through one Distributed table into another is not implemented. Insert into {} itself.",
                to_sql(opening.table));
  }
  const Settings& settings = context.settings;
  if (settings.insert_deduplicate && !settings.insert_deduplication_token.empty()) require_token_keeper(table, context);
  return table;
}

void store_share(IncomingCall& call, const Opening& opening, MoveWatch& moves, const QueryContext& context) {
  const TablePtr table = find_target(opening, context);
  const DefinitionPtr definition = table->definition(context);
  ColumnMatch match = (opening.is_move ? match_moved : match_inserted)(opening.columns, *definition);
  const std::vector<TablePtr> filled = opening.is_move ? std::vector{table} : filled_tables(table, context);
  const Readiness readiness = readiness_of(filled, context);
  call.send(readiness.encode());

  table->before_write(context);
  TableWriter writer(table, std::move(match.in_target), {.feeds_views = !opening.is_move}, context);
  ArrivingRows rows(call, opening.columns, std::move(match.in_result));
  while (!rows.is_complete()) {
    std::vector<InputChunk> batch = read_batch(rows, context.execution);
    if (!batch.empty()) writer.write(std::move(batch));
  }
  for (Replica* replica : replicas_among(filled)) {
    replica->scope.block_on(replica->require_writable(), &context.execution);
  }
  call.send("");

  std::optional<InsertIdentity> identity = decode_commit(receive_next(call));
  if (identity && identity->token.empty() && !readiness.deduplicates) identity.reset();
  if (opening.is_move) moves.stamp(*table, context);
  call.send_last(encode_outcome(commit_writers(writer, {.identity = std::move(identity)}, context)));
}

}  // namespace

void receive_share(IncomingCall& call, StatementHost& host, MoveWatch& moves) {
  const Opening opening = Opening::decode(receive_next(call));
  host.run(opening.statement, call, [&](const QueryContext& context) { store_share(call, opening, moves, context); });
}

}  // namespace varve::shards
