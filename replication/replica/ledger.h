// replication/replica/ledger.h: how far one replica has read and carried out its log, and how the journal keeps that.
//
// The journal holds a checkpoint, the entries since, and the queue. They change in the same record as the parts that
// queries see, so any crash leaves a replica that is right as of some entry. Memory may be ahead of the journal.
#pragma once

#include <deque>
#include <set>
#include <string>

#include "replication/log/state.h"
#include "storage/catalog/random_id.h"

namespace varve {

class Catalog;
class Transaction;

class Ledger {
 public:
  // The `whole_at` of a replica that has not seen its log yet.
  static constexpr uint64_t kUnknownEnd = UINT64_MAX;

  // A new replica, which is whole once it has the rows of the entries before `whole_at`. Adds itself to `record`.
  Ledger(TableId table, LogState state, uint64_t whole_at, Transaction& record);
  Ledger(TableId table, const Catalog& catalog);

  const LogState& state() const { return state_; }
  const ReplicaQueue& queue() const { return queue_; }

  // As the journal has them.
  uint64_t log_pointer() const { return log_pointer_; }
  uint64_t schema_version() const { return schema_version_; }

  SharedSchema schema_after(const QueueStep& step) const;  // That queries are to see.

  // Whether queries see the entries before `end`; with `merges`, also those that change no rows.
  bool has_done_before(uint64_t end, bool merges = false) const;
  bool has_done(uint64_t index) const;
  bool is_whole() const { return has_done_before(whole_at_); }

  void accept(LogEntry entry);

  // The entry_mark() of the entry that was read just before number `end`. Empty if it is no longer known.
  std::string mark_before(uint64_t end, const Catalog& catalog) const;

  // The log has no more entries than this, so being whole takes no more.
  void limit_end(uint64_t end);

  // The entries that come next are gone from the log, which now ends at `end`.
  void fall_behind(uint64_t end);

  // Takes a peer's state, which is further on. Not between write() and confirm().
  void adopt(LogState state, QueueEntry change);

  // What a record changes in the ledger.
  struct Writing {
    uint64_t log_pointer = 0;
    uint64_t schema_version = 0;
    bool has_checkpoint = false;
    uint64_t whole_at = 0;
    std::set<uint64_t> queue;
  };

  // Adds all that is new, with the step's entries as finished. Call confirm() once the record is committed.
  Writing write(const QueueStep& step, Transaction& record) const;
  void confirm(Writing writing, const QueueStep& step);

 private:
  void write_checkpoint(Transaction& record) const;

  TableId table_;
  LogState state_;
  ReplicaQueue queue_;
  uint64_t whole_at_ = 0;
  std::deque<std::string> unwritten_;  // The texts of the entries that end at state_.next_index.
  std::string last_mark_;              // Tells the last entry that was read from others. May be empty or stale.

  uint64_t checkpoint_ = 0;
  uint64_t written_whole_at_ = 0;
  uint64_t log_pointer_ = 0;
  uint64_t schema_version_ = 0;
  std::set<uint64_t> written_queue_;
};

}  // namespace varve
