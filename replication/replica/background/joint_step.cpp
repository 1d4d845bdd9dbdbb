#include "replication/replica/background/joint_step.h"

#include <algorithm>

#include "replication/node/node.h"
#include "replication/replica/background/orphans.h"
#include "replication/replica/replica.h"

namespace varve {
namespace {

using Replicas = std::vector<std::shared_ptr<Replica>>;

// An adopted state does not say which statements it is made of. Its entry is the first in the queue.
bool has_adopted(const Ledger& ledger) {
  const auto& entries = ledger.queue().entries();
  return !entries.empty() && entries.begin()->second.kind == EntryKind::adopt;
}

bool has_yet_to_finish(const Ledger& ledger, uint64_t index) {
  return !has_adopted(ledger) && (index >= ledger.log_pointer() || ledger.queue().entries().contains(index));
}

// This server's replica that has yet to finish `sibling`. Null if there is none to wait for.
std::shared_ptr<Replica> find_unfinished(const Node& node, const Sibling& sibling) {
  std::shared_ptr<Replica> replica = find_owner(node, sibling);
  return replica && has_yet_to_finish(replica->ledger, sibling.index) ? replica : nullptr;
}

// A server opens and closes its tables one at a time.
bool may_be_closed(const Node& node, const Sibling& sibling) {
  const std::string prefix = TablePaths{sibling.root}.replica("");
  const auto listed = node.replicas.lower_bound(prefix);
  if (listed != node.replicas.end() && listed->first.starts_with(prefix)) return listed->second.expired();
  const bool is_starting = node.run_id() == 0;
  return is_starting;
}

// A second replica of one table on this server is not the one that others look for, so it goes alone.
bool waits_for_siblings(const Replica& replica, const QueueEntry& entry) {
  return !entry.siblings.empty() &&
         find_unfinished(replica.node, {replica.paths.root, replica.paths.id, entry.index}).get() == &replica;
}

bool can_finish(const Replica& waiter, const QueueEntry& entry, const Sibling& sibling, const Replicas& replicas,
                const std::vector<QueueStep>& steps) {
  if (may_be_closed(waiter.node, sibling)) return false;
  const SiblingFate fate = fate_of(waiter, entry, sibling);
  if (fate != SiblingFate::present && is_withdrawn(waiter, entry)) return true;
  if (fate == SiblingFate::gone) return false;
  const std::shared_ptr<Replica> owner = find_unfinished(waiter.node, sibling);
  if (!owner || (waiter.ledger.is_whole() && !owner->ledger.is_whole())) return true;
  const size_t position = std::ranges::find(replicas, owner) - replicas.begin();
  return position < replicas.size() && steps[position].entries.contains(sibling.index);
}

QueueStep next_step_of(const Replica& replica, const std::set<uint64_t>& kept_back) {
  const auto is_on_hand = [&](const LogPart& part) { return replica.shelf.find(part).has_value(); };
  return replica.ledger.queue().next_step(is_on_hand, kept_back);
}

}  // namespace

Replicas linked_replicas(Replica& replica) {
  Replicas linked{replica.shared_from_this()};
  for (size_t i = 0; i < linked.size(); ++i) {
    for (const auto& [index, entry] : linked[i]->ledger.queue().entries()) {
      for (const Sibling& sibling : entry.siblings) {
        std::shared_ptr<Replica> owner = find_unfinished(replica.node, sibling);
        if (owner && std::ranges::count(linked, owner) == 0) linked.push_back(std::move(owner));
      }
    }
  }
  std::ranges::sort(linked, {}, &Replica::local_id);
  return linked;
}

std::vector<QueueStep> next_joint_steps(const Replicas& replicas) {
  std::vector<std::set<uint64_t>> kept_back(replicas.size());
  std::vector<QueueStep> steps;
  steps.reserve(replicas.size());
  for (const std::shared_ptr<Replica>& replica : replicas) steps.push_back(next_step_of(*replica, {}));

  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (size_t i = 0; i < replicas.size(); ++i) {
      const size_t kept_before = kept_back[i].size();
      for (const uint64_t index : steps[i].entries) {
        const QueueEntry& entry = replicas[i]->ledger.queue().entries().at(index);
        const auto is_ready = [&](const Sibling& sibling) {
          return can_finish(*replicas[i], entry, sibling, replicas, steps);
        };
        if (waits_for_siblings(*replicas[i], entry) && !std::ranges::all_of(entry.siblings, is_ready))
          kept_back[i].insert(index);
      }
      if (kept_back[i].size() == kept_before) continue;
      steps[i] = next_step_of(*replicas[i], kept_back[i]);
      has_changed = true;
    }
  }
  return steps;
}

}  // namespace varve
