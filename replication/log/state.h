// replication/log/state.h: a table's parts and schema as its log defines them, whatever any replica holds.
//
// The state after entry N is a pure function of a checkpoint, which is a state written down, and the entries up to N.
// Invariants: the parts of a partition cover disjoint ranges of blocks, and no block number is used twice.
#pragma once

#include <map>
#include <string>

#include "replication/log/queue.h"

namespace varve {

// What the log remembers of an INSERT, so that its retry is recognized.
struct InsertRecord {
  uint64_t index = 0;
  int64_t create_time = 0;
  std::string block_id;
  std::string data_hash;
  std::vector<std::string> partitions;  // Sorted, each once.

  bool operator==(const InsertRecord&) const = default;
};

// The last kCapacity INSERTs that have an identity, of those within kSeconds of the newest; and the last kCapacity
// that have a lasting token, of any age.
class RecentInserts {
 public:
  static constexpr size_t kCapacity = 10'000;
  static constexpr int64_t kSeconds = 3600;

  void add(InsertRecord record);
  void forget(const std::vector<std::string>& partitions);  // The passing ones that wrote to any of them.
  void forget_entries(const std::vector<uint64_t>& indexes);
  const InsertRecord* find(const std::string& block_id) const;  // The newest, or null.

  using ByIndex = std::multimap<uint64_t, InsertRecord>;
  const ByIndex& passing() const { return passing_; }
  const ByIndex& lasting() const { return lasting_; }

  bool operator==(const RecentInserts&) const = default;

 private:
  ByIndex passing_;
  ByIndex lasting_;
  std::map<std::string, uint64_t> newest_;
};

using LogParts = std::map<PartName, LogPart>;

// Whether `names` are among `parts`, all of one partition, in order and with none between them.
bool are_neighbours(const LogParts& parts, const std::vector<PartName>& names);

struct LogState {
  // Takes entry number `next_index`. Throws CORRUPTED_DATA, and changes nothing, if it cannot follow this state.
  QueueEntry apply(const LogEntry& entry);

  uint64_t next_block(const std::string& partition) const;

  bool operator==(const LogState&) const = default;

  uint64_t next_index = 0;
  uint64_t schema_version = 0;
  std::string definition;
  uint64_t layout_version = 0;  // The oldest schema under which an INSERT may have been prepared.
  LogParts parts;
  std::map<std::string, uint64_t> next_blocks;
  RecentInserts recent_inserts;
  uint64_t last_insert = 0;  // The index of the newest INSERT, with an identity or without.
};

}  // namespace varve
