#include "replication/replica/background/orphans.h"

#include <algorithm>

#include "replication/node/node.h"
#include "replication/replica/journaled_entry.h"
#include "replication/replica/replica.h"

namespace varve {
namespace {

struct Doubt {
  uint64_t index = 0;
  Sibling sibling;
  SiblingFate fate = SiblingFate::unread;
};

// Siblings name each other.
bool names(const std::vector<Sibling>& siblings, const Replica& replica, uint64_t index) {
  return std::ranges::count(siblings, Sibling{replica.paths.root, replica.paths.id, index}) > 0;
}

std::vector<Doubt> list_doubts(const Replica& replica) {
  std::vector<Doubt> doubts;
  for (const auto& [index, entry] : replica.ledger.queue().entries()) {
    for (const Sibling& sibling : entry.siblings) {
      const SiblingFate fate = fate_of(replica, entry, sibling);
      if (fate != SiblingFate::present && !is_withdrawn(replica, entry)) doubts.push_back({index, sibling, fate});
    }
  }
  return doubts;
}

// Asks the coordinator. Siblings are written in one transaction, so a log that ends before one has lost it.
Task<bool> is_gone_from_log(const Replica& replica, uint64_t index, Sibling sibling) {
  Coordinator& coordinator = replica.node.coordinator();
  const TablePaths paths{sibling.root, sibling.table_id};
  co_await coordinator.sync();
  const std::optional<Znode> log = co_await coordinator.get(paths.log());
  if (!is_live_log(paths, log)) co_return false;
  if (log_head_from(paths, log).entries <= sibling.index) co_return true;
  const std::optional<Znode> entry = co_await coordinator.get(paths.entry(sibling.index));
  co_return entry && !names(entry_from_text(entry->data).siblings, replica, index);
}

bool has_rows_of(const LogState& state, const PartName& name) {
  const auto after = state.parts.lower_bound({name.partition, name.min_block + 1});
  return after != state.parts.begin() && std::prev(after)->first.covers(name);
}

bool takes_back(const QueueEntry& loss, const QueueEntry& entry) {
  const auto is_removed = [&](const LogPart& part) {
    return std::ranges::any_of(loss.removes, [&](const PartName& name) { return name.covers(part.name); });
  };
  const auto is_set_aside = [&](const PartName& name) { return std::ranges::count(loss.detachment.lost, name) > 0; };
  return std::ranges::any_of(entry.adds, is_removed) || std::ranges::any_of(entry.removes, is_set_aside);
}

}  // namespace

std::shared_ptr<Replica> find_owner(const Node& node, const Sibling& sibling) {
  const auto listed = node.replicas.lower_bound(TablePaths{sibling.root}.replica(""));
  std::shared_ptr<Replica> replica = listed == node.replicas.end() ? nullptr : listed->second.lock();
  if (!replica || replica->paths.id != sibling.table_id) return nullptr;
  return replica->is_leaving || replica->has_diverged || replica->is_stuck ? nullptr : replica;
}

SiblingFate fate_of(const Replica& replica, const QueueEntry& entry, const Sibling& sibling) {
  const std::shared_ptr<Replica> owner = find_owner(replica.node, sibling);
  if (!owner || owner->epochs.empty()) return SiblingFate::present;
  const Ledger& ledger = owner->ledger;
  if (sibling.index >= ledger.state().next_index) return SiblingFate::unread;

  const auto& queued = ledger.queue().entries();
  bool is_another = false;
  if (const auto found = queued.find(sibling.index); found != queued.end()) {
    is_another = found->second.kind != EntryKind::adopt && !names(found->second.siblings, replica, entry.index);
  } else if (const auto finished = find_journaled_entry(owner->catalog, owner->local_id, sibling.index)) {
    is_another = !names(finished->siblings, replica, entry.index);
  }
  return is_another ? SiblingFate::gone : SiblingFate::present;
}

bool is_withdrawn(const Replica& replica, const QueueEntry& entry) {
  const auto is_there = [&](const LogPart& part) { return has_rows_of(replica.ledger.state(), part.name); };
  if (entry.removes.empty() && std::ranges::none_of(entry.adds, is_there)) return true;
  const auto& entries = replica.ledger.queue().entries();
  return std::any_of(entries.upper_bound(entry.index), entries.end(), [&](const auto& later) {
    return later.second.kind == EntryKind::lost && takes_back(later.second, entry);
  });
}

bool may_have_orphans(const Replica& replica) { return !list_doubts(replica).empty(); }

Task<Orphans> find_orphans(Replica& replica) {
  Orphans orphans;
  const std::vector<Doubt> doubts = list_doubts(replica);
  for (const Doubt& doubt : doubts) {
    bool is_gone = doubt.fate == SiblingFate::gone;
    if (!is_gone) is_gone = co_await is_gone_from_log(replica, doubt.index, doubt.sibling);
    if (is_gone) orphans[doubt.index].insert(doubt.sibling.table_id);
  }
  co_return orphans;
}

Task<bool> was_orphaned(const Replica& replica, uint64_t index) {
  std::optional<LogEntry> entry = find_journaled_entry(replica.catalog, replica.local_id, index);
  if (!entry) {
    const std::optional<Znode> znode = co_await replica.node.coordinator().get(replica.paths.entry(index));
    if (!znode) co_return false;
    entry = entry_from_text(znode->data);
  }
  for (const Sibling& sibling : entry->siblings) {
    const bool is_gone = co_await is_gone_from_log(replica, index, sibling);
    if (is_gone) co_return true;
  }
  co_return false;
}

}  // namespace varve
