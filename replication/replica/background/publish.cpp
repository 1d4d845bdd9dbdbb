// Commits the ledger's progress to the journal, in the same record as the parts and the schema that it shows.
#include <algorithm>

#include "core/error.h"
#include "query/engines/merge_tree_base.h"
#include "query/rewrite/detached_parts.h"
#include "query/rewrite/mutation_list.h"
#include "replication/engine/shared_definition.h"
#include "replication/node/node.h"
#include "replication/replica/background/background.h"
#include "replication/replica/background/joint_step.h"
#include "replication/replica/healing/healing.h"
#include "replication/replica/replica.h"
#include "replication/replica/statements/plain_parts.h"

namespace varve {
namespace {

// Nothing announces that the table of a sibling has been dropped.
constexpr std::chrono::milliseconds kSiblingPause{500};

// What this server acknowledges must be there after a crash even if the coordinator is not, and deleted rows must not
// come back. Merges and other servers' INSERTs are read from the log again, so they can wait for the next sync.
Durability durability_of(const Replica& replica, const QueueStep& step) {
  const bool is_awaited = std::any_of(step.entries.begin(), step.entries.end(), [&](uint64_t index) {
    const QueueEntry& entry = replica.ledger.queue().entries().at(index);
    return entry.kind == EntryKind::insert ? entry.source_replica == replica.name : entry.kind != EntryKind::merge;
  });
  return is_awaited ? Durability::synced : Durability::deferred;
}

void write_mutations(const Replica& replica, const QueueStep& step, Transaction& record) {
  for (const uint64_t index : step.entries) {
    const QueueEntry& entry = replica.ledger.queue().entries().at(index);
    note_mutation(replica.catalog, replica.local_id, {index, entry.create_time, entry.commands}, record);
  }
}

// A replica that lacks a part when it reads of its DETACH does not fetch it.
void write_detachments(const Replica& replica, Transaction& record) {
  const ReplicaQueue& queue = replica.ledger.queue();
  for (auto item = queue.entries().lower_bound(replica.ledger.log_pointer()); item != queue.entries().end(); ++item) {
    const auto& [detached, definition, undetached, lost, ignored] = item->second.detachment;
    for (const PartName& name : detached) {
      const LogPart* added = queue.find_added(name);
      const DataFilePtr file = replica.shelf.find(added ? *added : LogPart{name}).value_or(nullptr);
      if (file) put_detached_part(record, replica.local_id, {{name, file}, item->second.create_time, definition});
    }
    for (const PartName& name : undetached) erase_detached_part(record, replica.local_id, name);
  }
}

void write_schema(const Replica& replica, const SharedSchema& schema, Transaction& record) {
  if (schema.version == replica.ledger.schema_version()) return;
  const DefinitionPtr local = replica.storage.definition_of(*replica.storage.current_state());
  record.set_definition(replica.local_id, definition_to_text(to_local_definition(schema.definition, *local)));
}

void write_plain_parts(const Replica& replica, const QueueStep& step, Transaction& record) {
  for (const uint64_t index : step.entries) {
    const QueueEntry& entry = replica.ledger.queue().entries().at(index);
    if (entry.kind == EntryKind::insert && entry.source_replica == replica.name) {
      show_plain_parts(replica, entry.adds.front().checksum, record);
    } else if (entry.kind == EntryKind::adopt) {
      for (const LogPart& part : entry.adds) show_plain_parts(replica, part.checksum, record);
    }
  }
}

// What one replica has added to a record.
struct Writing {
  Replica& replica;
  QueueStep step;
  Ledger::Writing in_ledger;
  Shelf::Writing on_shelf;
};

Writing write_step(Replica& replica, QueueStep step, Transaction& record) {
  Ledger::Writing in_ledger = replica.ledger.write(step, record);
  Shelf::Writing on_shelf = replica.shelf.write(step, record);
  write_schema(replica, replica.ledger.schema_after(step), record);
  write_mutations(replica, step, record);
  write_detachments(replica, record);
  write_set_aside(replica, step, record);
  write_plain_parts(replica, step, record);
  return {replica, std::move(step), std::move(in_ledger), std::move(on_shelf)};
}

void confirm(Writing& writing) {
  Replica& replica = writing.replica;
  replica.publish_failure.clear();
  replica.shelf.confirm(writing.on_shelf, writing.step);
  replica.ledger.confirm(std::move(writing.in_ledger), writing.step);
  replica.announce();
}

Task<> publish(Replica& replica) {
  replica.unpublished.reset();
  const std::vector<std::shared_ptr<Replica>> linked = linked_replicas(replica);
  std::vector<Semaphore::Permit> turns;
  for (const std::shared_ptr<Replica>& member : linked) {
    Semaphore::Permit turn = co_await member->journal_turn.acquire();
    turns.push_back(std::move(turn));
  }
  std::vector<std::shared_ptr<Replica>> members = linked;  // Without those that were dropped meanwhile.
  std::erase_if(members, [&](const auto& member) {
    return member.get() != &replica && replica.node.find_replica(member->paths.replica(member->name)) != member;
  });

  Transaction record;
  std::vector<Writing> writings;
  Durability durability = Durability::deferred;
  for (QueueStep& step : next_joint_steps(members)) {
    Replica& member = *members[writings.size()];
    if (durability_of(member, step) == Durability::synced) durability = Durability::synced;
    writings.push_back(write_step(member, std::move(step), record));
  }
  if (record.empty()) co_return;

  try {
    co_await on_worker([&] { replica.catalog.commit(record, durability); });
  } catch (const Error& error) {
    replica.publish_failure = error.message();
    throw;
  }
  std::ranges::for_each(writings, confirm);
}

bool has_siblings(const ReplicaQueue& queue) {
  return std::ranges::any_of(queue.entries(), [](const auto& item) { return !item.second.siblings.empty(); });
}

}  // namespace

Task<> keep_publishing(Replica& replica) {
  const std::string what = "Cannot commit what was read from the log of " + replica.paths.root;
  while (true) {
    if (has_siblings(replica.ledger.queue())) {
      co_await replica.unpublished.wait_for(kSiblingPause);
    } else {
      co_await replica.unpublished.wait();
    }
    co_await retry_until_done(what, [&] { return publish(replica); });
  }
}

}  // namespace varve
