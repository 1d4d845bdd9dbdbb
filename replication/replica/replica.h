// replication/replica/replica.h: what the coroutines of one replica share. Those of background/ each do one job on it:
//
//   follow     reads the log into the ledger, and keeps the replica active
//   obtain     fetches or merges the parts that the queue lacks, onto the shelf
//   publish    commits the ledger's progress, and the parts of finished entries, to the journal
//   plan       logs merges
//   report     writes log_pointer and queue/
//   tidy       trims the log, and removes files that nothing needs
//
// healing/ fetches damaged parts again, and logs the loss of those that no replica has.
//
// statements/ acts for clients, and serve.h for peers.
//
// Use on the loop only, unless a member says otherwise. All but serve run in `scope`, which ends before `storage`.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "replication/async/scope.h"
#include "replication/log/table_znodes.h"
#include "replication/peers/protocol.h"
#include "replication/replica/ledger.h"
#include "replication/replica/roster.h"
#include "replication/replica/shelf.h"
#include "replication/replica/statements/hold.h"

namespace varve {

class MergeTreeBase;
class Node;

// The work on one part that the queue wants.
struct Pursuit {
  bool has_job = false;
  bool is_running = false;
  Event stopped;
  std::unique_ptr<IncomingPart> download;  // Outlasts a failure, so that the fetch resumes.
  std::vector<DataFilePtr> layers;         // Of a rewritten part: the files that it has so far, newest first.
  Execution* merge = nullptr;
  bool is_storing = false;  // A piece has arrived, and may be the last.
  bool is_repair = false;   // For a part that the queue does not want.

  uint32_t tries = 0;
  int64_t last_attempt_time = 0;
  std::string last_failure;
};

// A copy that a peer is sending in more than one request.
struct Arrival {
  std::unique_ptr<IncomingPart> part;
  std::chrono::steady_clock::time_point last_piece;
};

struct Replica : std::enable_shared_from_this<Replica> {
  using Time = std::chrono::system_clock::time_point;

  // On any thread.
  Replica(Node& node, MergeTreeBase& storage, TablePaths paths, std::string name, Ledger ledger);
  std::string title() const;  // "Table db.name".

  // Lists the replica in its node, and starts the background work.
  void start();

  // Tells what the log's znode held at some moment.
  void see(LogHead head);

  // Takes entry number `index`, unless it has that one already.
  void accept(uint64_t index, const LogEntry& entry);

  // Wakes all who wait for the replica to change.
  void announce();
  Task<> await_change(uint64_t& seen_revision, std::optional<std::chrono::milliseconds> timeout = {}) const;
  Task<bool> wait_until(std::function<bool()> condition, std::chrono::milliseconds timeout) const;

  bool may_merge() const;  // Carry out a merge that is logged.
  bool is_active() const;  // In the coordinator's present session.

  // Empty if the replica can take writes. Otherwise the cause and the cure, in full sentences.
  std::string why_read_only() const;
  [[noreturn]] void fail_read_only(const std::string& reason) const;
  Task<> require_writable() const;  // Waits briefly, and then fails.

  Task<PeerAnswer> ask(const std::string& peer, std::string address, PeerRequest request,
                       std::chrono::milliseconds patience) const;

  Node& node;
  MergeTreeBase& storage;
  Catalog& catalog;
  const TableId local_id;
  const TablePaths paths;
  const std::string name;
  Scope scope;

  Ledger ledger;
  Shelf shelf;
  Roster roster;
  HoldState hold;
  std::map<PartName, Pursuit> pursuits;
  std::map<uint64_t, Arrival> arrivals;  // By checksum.

  Epochs epochs;                  // As the journal has them. The log's were the same when log_head was seen.
  LogHead log_head;               // The newest that was seen.
  bool is_log_head_stale = true;  // Until it is read, at the start and after a lost race.
  Event log_changed;
  Event unpublished;          // Set when the journal may be behind.
  Semaphore journal_turn{1};  // Held from Ledger::write() to confirm().

  int64_t active_session = 0;
  int64_t roster_session = 0;
  bool is_leaving = false;
  bool has_diverged = false;  // It has read entries that the log no longer has, and waits to be rebuilt.
  std::string follow_failure;
  bool is_stuck = false;  // That failure is more than a lost connection.
  std::string publish_failure;
  std::map<PartName, std::string> repair_failures;  // Of the visible parts that are damaged.
  std::string loss_verdict;                         // Why parts that nobody gives do not count as lost.
  std::chrono::steady_clock::time_point next_warning;

  // What the coordinator has of log_pointer and queue/. Nothing if that is not known.
  struct Report {
    uint64_t log_pointer = 0;
    std::set<uint64_t> queue;

    bool operator==(const Report&) const = default;
  };
  std::optional<Report> reported;
  Semaphore report_turn{1};

  // For any thread: a snapshot that was taken after this time has the whole table. The far future while none has.
  std::atomic<Time> whole_since = Time::max();
  std::atomic<bool> is_repairing = false;    // For any thread: a damaged part is on its way.
  std::atomic<bool> delays_inserts = false;  // For any thread: await_admission() may have to wait.
  std::atomic<bool> takes_sharers = false;   // For any thread: every replica reads an entry that has sharers.

 private:
  uint64_t revision_ = 1;
  Event changed_;
};

}  // namespace varve
