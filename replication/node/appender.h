// replication/node/appender.h: the one way by which a server writes to the logs of its tables.
//
// Every append is a compare-and-set on the head of the log. One transaction is in flight at a time, and the INSERTs
// that wait for it share the next. Each transaction also writes its own id to the node's `commit` znode, under a
// version check. So after a lost reply or a crash, raising that version rules out a late arrival, and the id tells the
// outcome.
//
// Use on the loop only.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include "replication/coordinator/coordinator.h"
#include "replication/log/draft.h"
#include "replication/node/receipts.h"

namespace varve {

class Node;
struct Replica;

struct Proposal {
  // Adds the entries, if any. It runs again whenever another writer got there first, and its last run counts. What it
  // throws is thrown by append(), once the state that it saw has proved to be the newest.
  std::function<void(LogDraft&)> draft;

  size_t inserted_parts = 0;  // Not zero for an INSERT, which may share its transaction.
  ZnodeOps companions;        // Applied in the same transaction, unless `draft` throws.
};

// The same, for the logs of several tables in one transaction. If `draft` throws, it must not have added anything.
struct JointProposal {
  std::vector<std::shared_ptr<Replica>> replicas;            // Of different tables.
  std::function<void(const std::vector<LogDraft*>&)> draft;  // One for each of `replicas`.
  size_t inserted_parts = 0;
  ZnodeOps companions;
};

class Appender {
 public:
  explicit Appender(Node& node) : node_(node) {}

  Task<> run();

  // Returns the length of the log just after the proposal, all of which the replica has then read. If the coordinator
  // stays away it throws TABLE_IS_READ_ONLY when nothing was written, and else UNKNOWN_STATUS_OF_INSERT for an INSERT
  // or KEEPER_EXCEPTION.
  Task<uint64_t> append(Replica& replica, Proposal proposal);
  Task<uint64_t> append(JointProposal proposal);  // The length is that of the first log.

  // Tells the appender that a replica has read more of its log.
  void wake() const { work_.set(); }

  // As of the last transaction whose outcome is known.
  const Receipts& receipts() const { return receipts_; }

 private:
  struct Ticket;
  struct Batch;

  Batch take_batch();
  Task<> commit(Batch batch);
  static void confirm(const Batch& batch);
  void reject(Batch& batch, const MultiResult& result, const ZnodeOp& failed);
  void requeue(const Batch& batch);
  Task<std::string> fence();
  Task<> try_fence(std::string& last_transaction);

  Node& node_;
  std::deque<std::shared_ptr<Ticket>> waiting_;
  std::optional<int32_t> commit_version_;  // Nothing until the node is fenced.
  Receipts receipts_;
  Event work_;
};

}  // namespace varve
