// Commits the ledger's progress to the journal, in the same record as the parts and the schema that it shows.
#include <algorithm>

#include "core/error.h"
#include "query/engines/merge_tree_base.h"
#include "query/rewrite/mutation_list.h"
#include "replication/engine/shared_definition.h"
#include "replication/replica/background.h"
#include "replication/replica/replica.h"

namespace varve {
namespace {

// What this server acknowledges must be there after a crash even if the coordinator is not. All else is read from the
// log again, so it can wait for the next sync.
Durability durability_of(const Replica& replica, const QueueStep& step) {
  const bool is_awaited = std::any_of(step.entries.begin(), step.entries.end(), [&](uint64_t index) {
    const QueueEntry& entry = replica.ledger.queue().entries().at(index);
    return entry.kind != EntryKind::merge && entry.source_replica == replica.name;
  });
  return is_awaited ? Durability::synced : Durability::deferred;
}

void write_mutations(const Replica& replica, const QueueStep& step, Transaction& record) {
  for (const uint64_t index : step.entries) {
    const QueueEntry& entry = replica.ledger.queue().entries().at(index);
    note_mutation(replica.catalog, replica.local_id, {index, entry.create_time, entry.commands}, record);
  }
}

void write_schema(const Replica& replica, const SharedSchema& schema, Transaction& record) {
  if (schema.version == replica.ledger.schema_version()) return;
  const DefinitionPtr local = replica.storage.definition_of(*replica.storage.current_state());
  record.set_definition(replica.local_id, definition_to_text(to_local_definition(schema.definition, *local)));
}

Task<> publish(Replica& replica) {
  const Semaphore::Permit turn = co_await replica.journal_turn.acquire();
  replica.unpublished.reset();
  const auto is_on_hand = [&](const LogPart& part) { return replica.shelf.find(part).has_value(); };
  const QueueStep step = replica.ledger.queue().next_step(is_on_hand);

  Transaction record;
  Ledger::Writing in_ledger = replica.ledger.write(step, record);
  const Shelf::Writing on_shelf = replica.shelf.write(step, record);
  write_schema(replica, replica.ledger.schema_after(step), record);
  write_mutations(replica, step, record);
  if (record.empty()) co_return;

  const Durability durability = durability_of(replica, step);
  try {
    co_await on_worker([&] { replica.catalog.commit(record, durability); });
  } catch (const Error& error) {
    replica.publish_failure = error.message();
    throw;
  }
  replica.publish_failure.clear();
  replica.shelf.confirm(on_shelf, step);
  replica.ledger.confirm(std::move(in_ledger), step);
  replica.announce();
}

}  // namespace

Task<> keep_publishing(Replica& replica) {
  const std::string what = "Cannot commit what was read from the log of " + replica.paths.root;
  while (true) {
    co_await replica.unpublished.wait();
    co_await retry_until_done(what, [&] { return publish(replica); });
  }
}

}  // namespace varve
