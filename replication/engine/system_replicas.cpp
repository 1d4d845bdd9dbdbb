// system.replicas and system.replication_queue. Both read only this server's memory, so they answer without ZooKeeper.
#include <algorithm>

#include "core/text/strings.h"
#include "query/table/chunk_table.h"
#include "replication/engine/replicas_status.h"
#include "replication/engine/replicated_table.h"
#include "replication/engine/system_tables.h"
#include "replication/node/node.h"
#include "replication/replica/healing/healing.h"
#include "replication/replica/replica.h"
#include "replication/replica/statements/statements.h"

namespace varve {
namespace {

using Row = std::vector<Value>;

struct NamedReplica {
  QualifiedName name;
  std::string engine;
  const Replica& replica;
};
using AddRows = void (*)(const NamedReplica& table, std::vector<Row>& rows);

Task<> add_rows_of_all(const std::vector<NamedReplica>& tables, AddRows add_rows, std::vector<Row>& rows) {
  for (const NamedReplica& table : tables) add_rows(table, rows);
  co_return;
}

class ReplicaRows final : public ChunkTable {
 public:
  ReplicaRows(Node& node, std::string engine, const Columns& columns, std::string comment, AddRows add_rows)
      : ChunkTable(std::move(engine), columns, std::move(comment)), node_(node), add_rows_(add_rows) {}

 private:
  std::vector<Chunk> read(const TableScan& /*request*/, const QueryContext& context) const override {
    std::vector<NamedReplica> tables;
    for (const NamedTable& named : context.snapshot->all_tables()) {
      const auto* table = dynamic_cast<const ReplicatedTable*>(named.table.get());
      if (table != nullptr) tables.push_back({named.name, table->definition(context)->engine.name, table->replica()});
    }
    std::vector<Row> rows;
    node_.scope.block_on(add_rows_of_all(tables, add_rows_, rows));
    return to_chunks(rows);
  }

  Node& node_;
  const AddRows add_rows_;
};

struct QueueSummary {
  void add(const QueueEntry& entry) {
    if (count++ == 0) oldest_time = entry.create_time;
  }

  uint32_t count = 0;
  uint32_t oldest_time = 0;
};

Value::List activity(const Replica& replica, bool is_active) {
  std::map<std::string, bool> by_name{{replica.name, is_active}};
  for (const Peer& peer : replica.roster.peers()) by_name[peer.name] = peer.is_active();
  Value::List pairs;
  for (const auto& [name, active] : by_name) pairs.emplace_back(Value::List{name, active});
  return pairs;
}

// Empty if it has done all that it knows of.
std::string behind_reason(const Replica& replica, uint64_t log_end) {
  if (replica.ledger.is_whole() && replica.ledger.has_done_before(log_end)) return "";
  std::vector<std::string> inactive;
  for (const Peer& peer : replica.roster.peers()) {
    if (!peer.is_active()) inactive.push_back(peer.name);
  }
  if (inactive.empty() || !replica.node.is_registered()) return why_behind(replica);
  return fmt::format(
      "{} Start the replicas that are inactive ({}), or give up one that is gone for good with SYSTEM "
      "DROP REPLICA.",
      why_behind(replica), join(inactive, ", "));
}

void add_replica_row(const NamedReplica& table, std::vector<Row>& rows) {
  const Replica& replica = table.replica;
  QueueSummary all;
  QueueSummary inserts;
  QueueSummary merges;
  for (const auto& [index, entry] : replica.ledger.queue().entries()) {
    all.add(entry);
    (entry.kind == EntryKind::merge ? merges : inserts).add(entry);
  }
  const std::string reason = replica.why_read_only();
  const bool is_active = replica.is_active();
  const uint64_t log_end = std::max(replica.log_head.entries, replica.ledger.state().next_index);
  rows.push_back({table.name.database,
                  table.name.table,
                  table.engine,
                  is_active,
                  true,
                  !reason.empty(),
                  !replica.node.is_registered(),
                  replica.paths.root,
                  replica.name,
                  replica.paths.replica(replica.name),
                  static_cast<int32_t>(replica.ledger.schema_version()),
                  all.count,
                  inserts.count,
                  merges.count,
                  all.oldest_time,
                  inserts.oldest_time,
                  merges.oldest_time,
                  std::max<uint64_t>(log_end, 1) - 1,
                  replica.ledger.log_pointer(),
                  delay_of(replica),
                  replica.roster.peers().size() + 1,
                  replica.roster.active_peers().size() + is_active,
                  replica.follow_failure,
                  activity(replica, is_active),
                  lost_part_names(replica).size(),
                  describe_losses(replica),
                  describe_damage(replica),
                  reason,
                  behind_reason(replica, log_end)});
}

// A row for each part that an entry adds.
void add_queue_rows(const NamedReplica& table, std::vector<Row>& rows) {
  const Replica& replica = table.replica;
  const Pursuit untried;
  uint32_t position = 0;
  for (const auto& [index, entry] : replica.ledger.queue().entries()) {
    const bool is_merge = entry.kind == EntryKind::merge;
    Value::List sources;
    for (size_t i = 0; is_merge && i < entry.removes.size(); ++i) sources.emplace_back(entry.removes[i].text());
    for (const LogPart& part : entry.adds) {
      const auto found = replica.pursuits.find(part.name);
      const Pursuit& pursuit = found == replica.pursuits.end() ? untried : found->second;
      const bool is_postponed = is_merge && !replica.storage.merges_allowed();
      rows.push_back({table.name.database, table.name.table, replica.name, position++, sequence_name("queue-", index),
                      is_merge ? "MERGE_PARTS" : "GET_PART", static_cast<uint32_t>(entry.create_time),
                      entry.source_replica, part.name.text(), sources, pursuit.is_running, pursuit.tries,
                      pursuit.last_failure, static_cast<uint32_t>(pursuit.last_attempt_time),
                      is_postponed ? "Merges are stopped." : ""});
    }
  }
}

}  // namespace

TablePtr make_replicas_table(Node& node) {
  const Columns columns{{"database", TypeId::string},
                        {"table", TypeId::string},
                        {"engine", TypeId::string},
                        {"is_leader", TypeId::uint8},
                        {"can_become_leader", TypeId::uint8},
                        {"is_readonly", TypeId::uint8},
                        {"is_session_expired", TypeId::uint8},
                        {"zookeeper_path", TypeId::string},
                        {"replica_name", TypeId::string},
                        {"replica_path", TypeId::string},
                        {"columns_version", TypeId::int32},
                        {"queue_size", TypeId::uint32},
                        {"inserts_in_queue", TypeId::uint32},
                        {"merges_in_queue", TypeId::uint32},
                        {"queue_oldest_time", TypeId::datetime},
                        {"inserts_oldest_time", TypeId::datetime},
                        {"merges_oldest_time", TypeId::datetime},
                        {"log_max_index", TypeId::uint64},
                        {"log_pointer", TypeId::uint64},
                        {"absolute_delay", TypeId::uint64},
                        {"total_replicas", TypeId::uint32},
                        {"active_replicas", TypeId::uint32},
                        {"last_queue_update_exception", TypeId::string},
                        {"replica_is_active", Type::map(TypeId::string, TypeId::uint8)},
                        {"lost_part_count", TypeId::uint64},
                        {"loss_reason", TypeId::string},
                        {"damage_reason", TypeId::string},
                        {"readonly_reason", TypeId::string},
                        {"behind_reason", TypeId::string}};
  return std::make_shared<ReplicaRows>(node, "SystemReplicas", columns, "The state of this server's replicas.",
                                       add_replica_row);
}

TablePtr make_replication_queue_table(Node& node) {
  const Columns columns{{"database", TypeId::string},
                        {"table", TypeId::string},
                        {"replica_name", TypeId::string},
                        {"position", TypeId::uint32},
                        {"node_name", TypeId::string},
                        {"type", TypeId::string},
                        {"create_time", TypeId::datetime},
                        {"source_replica", TypeId::string},
                        {"new_part_name", TypeId::string},
                        {"parts_to_merge", Type::array(TypeId::string)},
                        {"is_currently_executing", TypeId::uint8},
                        {"num_tries", TypeId::uint32},
                        {"last_exception", TypeId::string},
                        {"last_attempt_time", TypeId::datetime},
                        {"postpone_reason", TypeId::string}};
  return std::make_shared<ReplicaRows>(node, "SystemReplicationQueue", columns,
                                       "The parts that this server's replicas have yet to fetch or merge.",
                                       add_queue_rows);
}

}  // namespace varve
