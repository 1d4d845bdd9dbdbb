#include "ddl/healing/rebuild.h"

#include "core/log.h"
#include "ddl/healing/recovery.h"
#include "query/repair/set_aside.h"
#include "query/rewrite/detached_parts.h"
#include "query/table/reserved_names.h"
#include "query/table/tables.h"
#include "replication/engine/replica_identity.h"
#include "replication/engine/shared_definition.h"
#include "replication/node/node.h"
#include "replication/replica/replica.h"

namespace varve {
namespace {

constexpr std::string_view kReplicatedPrefix = "Replicated";

std::string plain_definition(const TableDefinition& replicated) {
  TableDefinition plain = definition_from_text(to_shared_text(replicated));
  plain.engine.name.erase(0, kReplicatedPrefix.size());
  plain.listed_views.clear();
  return definition_to_text(plain);
}

void set_rows_aside(const TableState& table, const std::string& name, const Catalog& catalog, Transaction& record) {
  const TableId id = TableId::generate();
  record.create_table(id, table.database, std::string(kDetachedPrefix) + name,
                      plain_definition(definition_from_text(*table.definition)));
  for (const ActivePart& part : table.parts) record.add_part(id, part.name, part.file);
  for (const DetachedPart& part : list_detached_parts(catalog, table.id)) put_detached_part(record, id, part);
  copy_set_aside(catalog, table.id, id, record);
}

// Blocks. The table gets a new id, because the names of its parts now mean other rows.
void rebuild(const Replica& replica, const SharedSchema& schema, Tables& tables) {
  const TableStatePtr table = tables.catalog().snapshot()->find_table(replica.local_id);
  if (!table) return;
  const QualifiedName aside{table->database, set_aside_name(*table, "diverged")};
  Transaction record;
  set_rows_aside(*table, aside.table, tables.catalog(), record);
  record.drop_table(table->id);

  const TableId id = TableId::generate();
  const std::string definition =
      definition_to_text(to_local_definition(schema.definition, definition_from_text(*table->definition)));
  record.create_table(id, table->database, table->name, definition);
  store_empty_replica(id, {replica.paths, replica.name}, definition, record);
  tables.restore(record);
  log::error(
      "Table {} had commits that ZooKeeper lost and the other replicas lack, and is fetched anew. Its former "
      "rows are set aside: ATTACH TABLE {} shows them.",
      QualifiedName{table->database, table->name}.text(), aside.text());
}

}  // namespace

Task<> rebuild_diverged_replicas(Node& node, Tables& tables) {
  std::vector<std::shared_ptr<Replica>> diverged;
  for (const auto& [path, listed] : node.replicas) {
    std::shared_ptr<Replica> replica = listed.lock();
    if (replica && replica->has_diverged) diverged.push_back(std::move(replica));
  }
  for (const std::shared_ptr<Replica>& replica : diverged) {
    const std::optional<Znode> metadata = co_await node.coordinator().get(replica->paths.metadata());
    const LogState& state = replica->ledger.state();
    const SharedSchema schema =
        metadata ? metadata_from_text(metadata->data) : SharedSchema{state.schema_version, state.definition};
    co_await on_worker([&] { rebuild(*replica, schema, tables); });
  }
}

}  // namespace varve
