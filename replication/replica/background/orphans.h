// replication/replica/background/orphans.h: entries whose sibling the coordinator lost before any replica had read it.
//
// The sibling's table was then restored without it, and gives its number to another entry. An orphan is kept back until
// a `lost` entry has withdrawn it, so that its statement happens in no table. Use on the loop only.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "replication/async/task.h"
#include "replication/log/queue.h"

namespace varve {

class Node;
struct Replica;

// By the index of an entry, the ids of the tables that have lost its siblings.
using Orphans = std::map<uint64_t, std::set<std::string>>;

// This server's replica of the sibling's table. Null if there is none that can follow its log.
std::shared_ptr<Replica> find_owner(const Node& node, const Sibling& sibling);

enum class SiblingFate {
  present,  // As far as can be told.
  unread,   // Its table was restored, and has not been read that far here.
  gone,
};
SiblingFate fate_of(const Replica& replica, const QueueEntry& entry, const Sibling& sibling);

// Whether later entries have taken back all that `entry` did.
bool is_withdrawn(const Replica& replica, const QueueEntry& entry);

// These leave out the entries that are withdrawn.
bool may_have_orphans(const Replica& replica);
Task<Orphans> find_orphans(Replica& replica);

// For an entry that is finished here. A replica may show an orphan if it has adopted a state of the sibling's table.
Task<bool> was_orphaned(const Replica& replica, uint64_t index);

}  // namespace varve
