#include "replication/node/appender.h"

#include <algorithm>
#include <list>

#include "core/error.h"
#include "replication/node/node.h"
#include "replication/replica/replica.h"

namespace varve {
namespace {

using namespace std::chrono_literals;

// These keep a shared transaction well below Coordinator::kMaxMultiBytes.
constexpr size_t kMaxBatchInserts = 200;
constexpr size_t kMaxBatchParts = 2000;

constexpr auto kOutagePatience = 8s;

// A server that always has a batch ready would win every race against one that must first read what it wrote.
constexpr size_t kCommitsBetweenYields = 8;
constexpr auto kYield = 3ms;

void add_log_ops(const TablePaths& paths, int32_t log_version, const LogDraft& draft, ZnodeOps& ops) {
  ops.push_back(ZnodeOp::check(paths.live_marker()));
  ops.push_back(draft.entries().empty()
                    ? ZnodeOp::check(paths.log(), log_version)
                    : ZnodeOp::set(paths.log(), log_head_text(paths, draft.end_index()), log_version));
  uint64_t index = draft.first_index();
  for (const LogEntry& entry : draft.entries()) {
    ops.push_back(ZnodeOp::create(paths.entry(index), entry_to_text(entry)));
    if (!entry.block_id.empty()) {
      ops.push_back(ZnodeOp::create(paths.block(entry.block_id, index), entry.parts.front().name.text()));
    }
    if (!entry.definition.empty()) {
      ops.push_back(ZnodeOp::set(paths.metadata(), metadata_to_text({entry.schema_version, entry.definition})));
    }
    ++index;
  }
}

}  // namespace

struct Appender::Ticket {
  void finish(std::exception_ptr error) {
    failure = std::move(error);
    done.set();
  }

  std::shared_ptr<Replica> replica;
  Proposal proposal;
  bool is_sent = false;
  bool is_withdrawn = false;  // Then what `proposal.draft` refers to is gone.
  uint64_t log_end = 0;
  std::exception_ptr failure;
  Event done;
};

struct Appender::Batch {
  struct Table {
    std::shared_ptr<Replica> replica;
    int32_t log_version;
    LogDraft draft;
    std::vector<std::shared_ptr<Ticket>> tickets;
    size_t ops_end = 0;
  };

  // Null if the ticket must wait for another batch.
  Table* admit(const Ticket& ticket, int64_t now) {
    Replica& replica = *ticket.replica;
    const size_t parts = ticket.proposal.inserted_parts;
    if (replica.is_log_head_stale || replica.ledger.state().next_index != replica.log_head.entries) return nullptr;
    const bool fits = parts > 0 && inserts < kMaxBatchInserts && inserted_parts + parts <= kMaxBatchParts;
    if (!tables.empty() && (is_closed || !fits)) {
      is_closed = true;  // So that nothing overtakes this ticket.
      return nullptr;
    }
    auto table = std::find_if(tables.begin(), tables.end(),
                              [&](const Table& other) { return other.replica->paths.root == replica.paths.root; });
    if (table == tables.end()) {
      table = tables.insert(
          table, {ticket.replica, replica.log_head.version, LogDraft(replica.ledger.state(), replica.name, now)});
    }
    if (table->replica != ticket.replica) return nullptr;  // Two replicas of one table would conflict.
    is_closed = !fits;
    ++inserts;
    inserted_parts += parts;
    return &*table;
  }

  std::list<Table> tables;
  size_t inserts = 0;
  size_t inserted_parts = 0;
  bool is_closed = false;
};

Task<uint64_t> Appender::append(Replica& replica, Proposal proposal) {
  const auto ticket = std::make_shared<Ticket>();
  ticket->replica = replica.shared_from_this();
  ticket->proposal = std::move(proposal);
  const auto withdraw = [](Ticket* abandoned) { abandoned->is_withdrawn = true; };
  const std::unique_ptr<Ticket, decltype(withdraw)> withdrawal(ticket.get(), withdraw);
  waiting_.push_back(ticket);
  wake();

  while (!ticket->done.is_set()) {
    co_await ticket->done.wait_for(kOutagePatience);
    const std::string trouble = ticket->done.is_set() ? "" : replica.why_read_only();
    if (trouble.empty()) continue;
    if (!ticket->is_sent) replica.fail_read_only(trouble);
    throw Error(ticket->proposal.inserted_parts > 0 ? ErrorCode::UNKNOWN_STATUS_OF_INSERT : ErrorCode::KEEPER_EXCEPTION,
                "ZooKeeper did not answer the commit to {}, so the statement took effect whole or not at all. {}",
                replica.title(), trouble);
  }
  if (ticket->failure) std::rethrow_exception(ticket->failure);
  co_return ticket->log_end;
}

Task<> Appender::run() {
  size_t commits_in_a_row = 0;
  while (true) {
    co_await node_.await_registration();
    if (!commit_version_) co_await fence();
    work_.reset();
    Batch batch = take_batch();
    if (batch.tables.empty()) {
      commits_in_a_row = 0;
      co_await work_.wait();
      continue;
    }
    co_await commit(std::move(batch));
    if (++commits_in_a_row % kCommitsBetweenYields == 0) co_await Backoff(kYield, kYield).pause();
  }
}

Appender::Batch Appender::take_batch() {
  Batch batch;
  for (const std::shared_ptr<Ticket>& ticket : std::exchange(waiting_, {})) {
    if (ticket->is_withdrawn) continue;
    Batch::Table* table = batch.admit(*ticket, node_.unix_time());
    if (table == nullptr) {
      waiting_.push_back(ticket);
      continue;
    }
    ticket->failure = nullptr;
    try {
      ticket->proposal.draft(table->draft);
    } catch (...) {
      ticket->failure = std::current_exception();
    }
    ticket->is_sent = true;
    ticket->log_end = table->draft.end_index();
    table->tickets.push_back(ticket);
  }
  return batch;
}

Task<> Appender::commit(Batch batch) {
  const std::string id = fmt::format("transaction: {:016x}{:016x}\n", node_.run_id(), node_.runtime.random());
  ZnodeOps ops;
  ops.push_back(ZnodeOp::set(node_.path() + "/commit", id, *commit_version_));
  for (Batch::Table& table : batch.tables) {
    add_log_ops(table.replica->paths, table.log_version, table.draft, ops);
    for (const auto& ticket : table.tickets) {
      const ZnodeOps& companions = ticket->proposal.companions;
      if (!ticket->failure) ops.insert(ops.end(), companions.begin(), companions.end());
    }
    table.ops_end = ops.size();
  }

  MultiResult result;
  try {
    result = co_await node_.coordinator().multi(ops);
  } catch (const Error&) {
    node_.scope.throw_if_cancelled();
    if (node_.coordinator().session() == 0) co_return requeue(batch);
    for (const Batch::Table& table : batch.tables) {
      for (const auto& ticket : table.tickets) ticket->finish(std::current_exception());
    }
    co_return;
  }

  if (result.ok()) {
    ++*commit_version_;
  } else if (result.status != MultiStatus::unknown) {
    co_return reject(batch, result, ops[result.failed_op]);
  } else {
    const std::string last_transaction = co_await fence();
    if (last_transaction != id) co_return requeue(batch);
  }
  confirm(batch);
}

void Appender::confirm(const Batch& batch) {
  for (const Batch::Table& table : batch.tables) {
    if (!table.draft.entries().empty()) table.replica->see({table.draft.end_index(), table.log_version + 1});
    uint64_t index = table.draft.first_index();
    for (const LogEntry& entry : table.draft.entries()) table.replica->accept(index++, entry);
    for (const auto& ticket : table.tickets) ticket->done.set();
  }
}

void Appender::reject(Batch& batch, const MultiResult& result, const ZnodeOp& failed) {
  if (result.failed_op == 0) {
    commit_version_.reset();
    return requeue(batch);
  }
  const auto table = std::find_if(batch.tables.begin(), batch.tables.end(),
                                  [&](const Batch::Table& other) { return result.failed_op < other.ops_end; });
  Replica& replica = *table->replica;
  replica.log_changed.set();
  if (result.status == MultiStatus::bad_version && failed.path == replica.paths.log()) {
    if (replica.log_head.version == table->log_version) replica.is_log_head_stale = true;
    return requeue(batch);
  }
  const Error error = failed.path == replica.paths.live_marker()
                          ? Error(ErrorCode::TABLE_IS_READ_ONLY, "{} no longer exists in ZooKeeper at {}.",
                                  replica.title(), replica.paths.root)
                          : Error(ErrorCode::KEEPER_EXCEPTION, "Nothing was written to {}: {} is not as expected.",
                                  replica.title(), failed.path);
  for (const auto& ticket : table->tickets) ticket->finish(std::make_exception_ptr(error));
  batch.tables.erase(table);
  requeue(batch);
}

void Appender::requeue(const Batch& batch) {
  for (const Batch::Table& table : batch.tables) {
    for (const auto& ticket : table.tickets) ticket->is_sent = false;
    waiting_.insert(waiting_.begin(), table.tickets.begin(), table.tickets.end());
  }
}

// Returns the id of the last transaction that this node has committed. No earlier one can be applied afterwards.
Task<std::string> Appender::fence() {
  std::string last_transaction;
  commit_version_.reset();
  while (!commit_version_) {
    co_await retry_until_done("Cannot settle this node's last commit", [&] { return try_fence(last_transaction); });
  }
  co_return last_transaction;
}

Task<> Appender::try_fence(std::string& last_transaction) {
  co_await node_.await_registration();
  Coordinator& coordinator = node_.coordinator();
  const std::string path = node_.path() + "/commit";
  const std::optional<Znode> znode = co_await coordinator.get(path);
  if (!znode) co_return co_await ensure_path(coordinator, path);
  const MultiResult result = co_await apply_op(coordinator, ZnodeOp::set(path, znode->data, znode->stat.version));
  if (!result.ok()) co_return;
  commit_version_ = znode->stat.version + 1;
  last_transaction = znode->data;
}

}  // namespace varve
