#include "shards/move/hand_over.h"

#include <algorithm>

#include "core/log.h"
#include "core/text/strings.h"
#include "query/access/table_access.h"
#include "query/insert/batches.h"
#include "query/operators/spill/chunk_image.h"
#include "query/rewrite/alter_parts.h"
#include "query/rewrite/detached_parts.h"
#include "query/table/lasting_token.h"
#include "query/views/materialized_view.h"
#include "query/views/stand_in.h"
#include "shards/move/departure.h"
#include "shards/move/move_watch.h"
#include "shards/service.h"
#include "shards/write/sharded_write.h"
#include "sql/printer.h"

namespace varve::shards {
namespace {

std::shared_ptr<MergeTreeBase> find_source(const PartitionMove& move, const QueryContext& context) {
  require_table(context, Right::admin, move.table);
  const TablePtr table = storage_of(context.table(move.table), context);
  if (auto merge_tree = std::dynamic_pointer_cast<MergeTreeBase>(table)) return merge_tree;
  throw Error(ErrorCode::NOT_IMPLEMENTED, "Table {} has no partitions: its engine is {}.", to_sql(move.table),
              table->definition(context)->engine.name);
}

// Nothing unless this replica has them all.
std::optional<std::vector<DetachedPart>> find_detached(const MergeTreeBase& table, const Departure& departure) {
  const std::set<PartName> wanted(departure.parts.begin(), departure.parts.end());
  std::vector<DetachedPart> parts = list_detached_parts(table.catalog(), table.id());
  std::erase_if(parts, [&](const DetachedPart& part) { return !wanted.contains(part.name); });
  if (parts.size() < wanted.size()) return std::nullopt;
  return parts;
}

// The table may have been altered since they were detached.
std::vector<ActivePart> made_readable(const std::vector<DetachedPart>& detached, const MergeTreeBase& table,
                                      const QueryContext& context) {
  std::vector<ActivePart> parts;
  parts.reserve(detached.size());
  for (const DetachedPart& part : detached) {
    StagedRows staged{.definition = std::make_shared<TableDefinition>(definition_from_text(part.definition)),
                      .parts = {{part.name.partition, part.file}}};
    convert_staged_parts(table, staged, table.definition(context), context);
    parts.push_back({part.name, staged.parts.front().file});
  }
  return parts;
}

// Steps 1 and 3.
class Arrival {
 public:
  Arrival(const MergeTreeBase& table, const ast::TableName& name, const Departure& departure, Service& service,
          const QueryContext& context)
      : table_(table),
        departure_(departure),
        context_(context),
        columns_(table.definition(context)->stored_columns()),
        cluster_(service.cluster(departure.cluster)),
        target_(shard_numbered(cluster_, departure.to_shard).number - 1),
        write_(service.nodes(), cluster_, opening(name), context) {}

  void stage(std::vector<ActivePart> parts) {
    TableScan everything{.output_columns = columns_.size()};
    for (ColumnId id = 0; id < columns_.size(); ++id) everything.columns.push_back({id, columns_[id].name});
    const TablePtr rows = parts_as_table(table_, std::move(parts), context_);
    SelectReader reader({columns_, rows->scan(everything, context_)}, {}, context_.execution);
    while (const std::optional<InputChunk> input = reader.next()) {
      context_.execution.check();
      std::string image;
      append_chunk_image(input->chunk, image);
      write_.open({&target_, 1});
      write_.send(target_, image);
    }
    write_.end_batch();
    write_.prepare();
  }

  void commit() {
    const CommitReport report = write_.commit(InsertIdentity{departure_.id, with_lasting_mark(departure_.id)});
    if (const Error* failure = report.first_failure()) throw Error(*failure);
  }

 private:
  Opening opening(const ast::TableName& name) const {
    Opening opening{.statement = RemoteStatement::through(to_sql(name), context_), .table = name, .is_move = true};
    opening.statement.sql = "INSERT INTO " + to_sql(name);
    opening.statement.writes = true;
    for (const Column& column : columns_) opening.columns.push_back({column.name, column.type});
    return opening;
  }

  const MergeTreeBase& table_;
  const Departure& departure_;
  const QueryContext& context_;
  const Columns columns_;
  const Cluster cluster_;
  const size_t target_;
  ShardedWrite write_;
};

[[noreturn]] void fail_unfinished(const Departure& departure, const Error& cause) {
  const Error error(
      ErrorCode::UNFINISHED,
      "The move to shard {} was cut off. Its rows are safe, but queries over the shards fail until you repeat "
      "the statement. The cause: {}",
      departure.to_shard, cause.message());
  log::warning("{}", error.message());
  throw Error(error);
}

class HandOver {
 public:
  HandOver(const PartitionMove& move, MergeTreeBase& table, Service& service, const QueryContext& context)
      : move_(move), table_(table), service_(service), hold_(table, context) {}

  // False if this replica cannot.
  bool finish_earlier_moves() {
    for (const Departure& departure : hold_.pending()) {
      const std::optional<std::vector<DetachedPart>> parts = find_detached(table_, departure);
      if (!parts) return false;
      try {
        Arrival arrival(table_, move_.table, departure, service_, hold_.context());
        arrival.stage(made_readable(*parts, table_, hold_.context()));
        complete(arrival, departure);
      } catch (const Error& error) {
        fail_unfinished(departure, error);
      }
    }
    return true;
  }

  // False, having changed nothing, if the parts have gone meanwhile.
  bool try_move(const std::optional<std::string>& partition) {
    const std::vector<ActivePart> parts = hold_.held().parts(partition);
    if (parts.empty()) return true;
    Departure departure{RandomId::generate().text(), move_.cluster, move_.command.to_shard};
    for (const ActivePart& part : parts) departure.parts.push_back(part.name);
    Arrival arrival(table_, move_.table, departure, service_, hold_.context());
    arrival.stage(parts);
    try {
      if (!hold_.begin(departure)) return false;
      complete(arrival, departure);
    } catch (const Error& error) {
      fail_unfinished(departure, error);
    }
    return true;
  }

 private:
  // Steps 3 and 4.
  void complete(Arrival& arrival, const Departure& departure) {
    arrival.commit();
    service_.moves().stamp(table_, hold_.context());
    hold_.end(departure);
  }

  const PartitionMove& move_;
  MergeTreeBase& table_;
  Service& service_;
  DepartureHold hold_;
};

void require_source_shard(const PartitionMove& move, const Table& table, Service& service) {
  const Cluster cluster = service.cluster(move.cluster);
  const Shard& shard = shard_numbered(cluster, move.command.from_shard);
  if (!shard.has_replica(service.nodes().own_name())) {
    throw Error(ErrorCode::INVALID_SHARD_ID,
                "{} has other replicas in this node's configuration. Give all nodes the same clusters.",
                cluster.title(shard));
  }
  if (shard.replicas.size() == 1 || !table.replication_path().empty()) return;
  throw Error(ErrorCode::NOT_IMPLEMENTED,
              "{} has several nodes that do not replicate {}. Moving a partition out of it is not implemented.",
              cluster.title(shard), to_sql(move.table));
}

}  // namespace

const Shard& shard_numbered(const Cluster& cluster, uint32_t number) {
  if (number >= 1 && number <= cluster.shards.size()) return cluster.shards[number - 1];
  throw Error(ErrorCode::INVALID_SHARD_ID, "The cluster {} has no shard {}. Its shards are 1 to {}.",
              quote_string(cluster.name), number, cluster.shards.size());
}

bool hand_over(const PartitionMove& move, Service& service, const QueryContext& context) {
  const std::shared_ptr<MergeTreeBase> table = find_source(move, context);
  require_source_shard(move, *table, service);
  const std::optional<std::string> partition = table->partition_id(*move.command.partition, context);
  while (true) {
    context.execution.check();
    HandOver attempt(move, *table, service, context);
    if (!attempt.finish_earlier_moves()) return false;
    if (attempt.try_move(partition)) return true;
  }
}

void give_up_departures(const PartitionMove& move, const QueryContext& context) {
  const std::shared_ptr<MergeTreeBase> table = find_source(move, context);
  DepartureHold hold(*table, context);
  for (const Departure& departure : hold.pending()) {
    if (!find_detached(*table, departure)) hold.end({.id = departure.id});
  }
}

}  // namespace varve::shards
