// replication/log/queue.h: the entries that a replica has read, and whose effect its queries do not see yet.
//
// Entries finish out of order. All the parts of one entry appear together, and an entry never finishes before the one
// that made a part which it replaces. A rewrite that changes the schema is a barrier: no later entry finishes before
// it.
//
// Pure: it knows no clock, disk or socket.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "replication/log/entry.h"

namespace varve {

// How to make a merged part. Its rows can depend on the schema, as sums of an added column do, so every replica merges
// under the one that the table had when the merge was logged.
struct Recipe {
  std::vector<LogPart> sources;
  uint64_t schema_version = 0;
  std::string definition;
  int64_t ttl_time = 0;

  bool operator==(const Recipe&) const = default;
};
using Recipes = std::map<PartName, Recipe>;

// What a rewrite does to the detached parts. It takes effect as the entry is journaled, and so in the log's order.
struct Detachment {
  std::vector<PartName> detached;
  std::string definition;  // That they have.
  std::vector<PartName> undetached;
  std::vector<PartName> lost;     // A replica that has one after all sets it aside.
  std::vector<PartName> ignored;  // Of an adoption: detached parts that the gap may have attached or dropped.

  bool operator==(const Detachment&) const = default;
};

// What one entry does to the table's parts.
struct QueueEntry {
  uint64_t index = 0;
  EntryKind kind = EntryKind::insert;
  int64_t create_time = 0;
  std::string source_replica;
  std::vector<LogPart> adds;
  std::vector<PartName> removes;
  Recipes recipes;
  std::vector<std::string> commands;          // Of a rewrite.
  std::optional<SharedSchema> schema_before;  // Of a barrier. Queries keep it until the entry finishes.
  std::vector<Sibling> siblings;

  Detachment detachment;  // The journal's queue leaves it out.

  bool operator==(const QueueEntry&) const = default;
};

// Entries that can finish in one step, and their joint effect.
struct QueueStep {
  std::set<uint64_t> entries;
  std::vector<LogPart> adds;
  std::vector<PartName> removes;
};

class ReplicaQueue {
 public:
  const std::map<uint64_t, QueueEntry>& entries() const { return entries_; }

  void add(QueueEntry entry);
  void finish(uint64_t index);

  // Whether an entry adds the part, or may merge it.
  bool wants(const PartName& part) const { return adders_.contains(part) || sources_.contains(part); }
  bool is_replaced(const PartName& part) const { return removers_.contains(part); }
  const LogPart* find_added(const PartName& part) const;  // Null if no entry adds it.
  const QueueEntry* find_adder(const PartName& part) const;

  // The first that would be left after `step`, or null.
  const QueueEntry* first_barrier(const QueueStep& step = {}) const;

  const Recipes& recipes() const { return recipes_; }

  // Whether an entry before `end` is waiting. A merge changes no rows, so it counts only with `merges`.
  bool has_before(uint64_t end, bool merges) const;

  // All that can finish now, without those `kept_back`. A part that is not on hand is no obstacle if the same step
  // replaces it.
  QueueStep next_step(const std::function<bool(const LogPart&)>& is_on_hand,
                      const std::set<uint64_t>& kept_back = {}) const;

 private:
  std::set<uint64_t> blocked_entries(const std::function<bool(const LogPart&)>& is_on_hand,
                                     const std::set<uint64_t>& kept_back) const;

  std::map<uint64_t, QueueEntry> entries_;
  std::map<PartName, uint64_t> adders_;
  std::map<PartName, uint64_t> removers_;
  Recipes recipes_;
  std::set<PartName> sources_;
  std::set<uint64_t> barriers_;
};

}  // namespace varve
