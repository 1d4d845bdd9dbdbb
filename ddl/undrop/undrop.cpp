#include "ddl/undrop/undrop.h"

#include <algorithm>

#include "core/text/strings.h"
#include "ddl/create_table.h"
#include "ddl/detach.h"
#include "ddl/qualify.h"
#include "ddl/undrop/dropped_tables.h"
#include "ddl/views/listing.h"
#include "query/rewrite/hold.h"
#include "query/table/reserved_names.h"
#include "query/views/materialized_view.h"
#include "replication/engine/replica_identity.h"
#include "replication/engine/replicated_table.h"
#include "replication/node/node.h"
#include "replication/replica/rejoin/comeback.h"
#include "replication/replica/replica.h"

namespace varve {
namespace {

bool has_uuid(const DroppedTable& table, const std::string& uuid) {
  std::string digits = to_lower(uuid);
  std::erase(digits, '-');
  return uuid.empty() || digits == table.id.text();
}

// The latest of that name, and the inner table that was dropped with it.
std::vector<DroppedTable> find_dropped(const QualifiedName& name, const std::string& uuid, const Catalog& catalog) {
  const std::vector<DroppedTable> all = list_dropped_tables(catalog);
  const auto latest = std::find_if(
      all.rbegin(), all.rend(), [&](const DroppedTable& table) { return table.name == name && has_uuid(table, uuid); });
  if (latest == all.rend()) {
    throw Error(ErrorCode::UNKNOWN_TABLE,
                "Table {} is not among those in system.dropped_tables. A table is kept for keep_dropped_tables_ms, "
                "unless it was dropped with SYNC or the disk is short of space.",
                name.text());
  }
  std::vector<DroppedTable> found{*latest};
  const QualifiedName inner{name.database, inner_table_name(name.table)};
  std::ranges::copy_if(all, std::back_inserter(found),
                       [&](const DroppedTable& table) { return table.name == inner && table.time == latest->time; });
  return found;
}

void require_free_name(const QualifiedName& name, const QueryContext& context) {
  context.snapshot->require_database(name.database);
  if (context.snapshot->engine_of(name.database)) {
    throw Error(ErrorCode::NOT_IMPLEMENTED, "Database {} follows its source, so no table can be brought back into it.",
                backquote_if_needed(name.database));
  }
  require_not_detached(name, context);
  if (!context.snapshot->find(name)) return;
  throw Error(ErrorCode::TABLE_ALREADY_EXISTS, "Table {} already exists. Rename it first.", name.text());
}

void rejoin(const DroppedTable& dropped, bool is_on_cluster, const QueryContext& context) {
  const auto table = std::dynamic_pointer_cast<ReplicatedTable>(context.tables.snapshot()->find(dropped.name));
  if (!table || !table->replica().node.has_coordinator()) return;
  try {
    table->replica().scope.block_on(come_back(table->replica(), is_on_cluster), &context.execution);
  } catch (Error& error) {
    error.add_place("The table is back, and is read-only until SYSTEM RESTORE REPLICA succeeds");
    throw;
  }
}

// Its DROP ended the listing. If only this replica had the view again, a listing would stop the INSERTs of the others.
void list_view_again(const QualifiedName& name, const QueryContext& context) {
  const QueryContext side = side_context(context);
  const DefinitionPtr view = side.snapshot->get(name)->definition(side);
  if (view->listing.empty()) return;
  const auto source = std::dynamic_pointer_cast<ReplicatedTable>(source_of(view->query, side));
  if (source) list_view(*source->hold(side), {view->listing, name.text()});
}

}  // namespace

void undrop_table(const ast::Undrop& undrop, Node& node, const QueryContext& context) {
  const QualifiedName name = qualify(undrop.table, context);
  const Catalog& catalog = context.tables.catalog();
  const bool is_on_cluster = !context.ddl_record.empty();
  require_free_name(name, context);
  const std::vector<DroppedTable> tables = find_dropped(name, undrop.uuid, catalog);

  Transaction record = context.ddl_record;
  for (const DroppedTable& table : tables) record.add(undrop_record(catalog, table));
  for (const ReplicaIdentity& replica : identities_in(record)) {
    node.scope.block_on(require_free_place(node, replica.paths, replica.name), &context.execution);
  }
  context.tables.restore(record);

  for (const DroppedTable& table : tables) rejoin(table, is_on_cluster, context);
  if (is_on_cluster) list_view_again(name, context);
}

}  // namespace varve
