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

void add_log_ops(const Replica& replica, int32_t log_version, const LogDraft& draft, ZnodeOps& ops) {
  const TablePaths& paths = replica.paths;
  ops.push_back(ZnodeOp::check(paths.live_marker()));
  // A restored log counts its versions anew, and may reach `log_version` again. No replica is active there unawares.
  ops.push_back(ZnodeOp::check(paths.is_active(replica.name)));
  ops.push_back(draft.entries().empty()
                    ? ZnodeOp::check(paths.log(), log_version)
                    : ZnodeOp::set(paths.log(), log_head_text(paths, draft.end_index(), replica.epochs), log_version));
  uint64_t index = draft.first_index();
  for (const LogEntry& entry : draft.entries()) {
    ops.push_back(ZnodeOp::create(paths.entry(index), entry_to_text(entry)));
    const auto add_block = [&](const std::string& block_id) {
      ops.push_back(ZnodeOp::create(paths.block(block_id, index), entry.parts.front().name.text()));
    };
    if (!entry.block_id.empty()) add_block(entry.block_id);
    for (const SharerIdentity& sharer : entry.sharers) add_block(sharer.block_id);
    if (!entry.definition.empty()) {
      ops.push_back(ZnodeOp::set(paths.metadata(), metadata_to_text({entry.schema_version, entry.definition})));
    }
    ++index;
  }
}

Error unexpected_znode(const Replica& replica, const ZnodeOp& failed) {
  if (failed.path == replica.paths.live_marker()) {
    return {ErrorCode::TABLE_IS_READ_ONLY, "{} no longer exists in ZooKeeper at {}.", replica.title(),
            replica.paths.root};
  }
  return {ErrorCode::KEEPER_EXCEPTION, "Nothing was written to {}: {} is not as expected.", replica.title(),
          failed.path};
}

// A peer may have read the entries before they were lost, so they must not be written again.
Error outcome_is_lost(const JointProposal& proposal) {
  return {proposal.inserted_parts > 0 ? ErrorCode::UNKNOWN_STATUS_OF_INSERT : ErrorCode::KEEPER_EXCEPTION,
          "ZooKeeper did not answer the commit to {} and has since lost data, so the statement took effect whole or "
          "not at all.",
          proposal.replicas[0]->title()};
}

}  // namespace

struct Appender::Ticket {
  void finish(std::exception_ptr error) {
    failure = std::move(error);
    done.set();
  }

  // Throws if one of its tables cannot be written.
  void require_hope() const {
    for (const std::shared_ptr<Replica>& replica : proposal.replicas) {
      const std::string trouble = replica->why_read_only();
      if (trouble.empty()) continue;
      if (!is_sent) replica->fail_read_only(trouble);
      throw Error(proposal.inserted_parts > 0 ? ErrorCode::UNKNOWN_STATUS_OF_INSERT : ErrorCode::KEEPER_EXCEPTION,
                  "ZooKeeper did not answer the commit to {}, so the statement took effect whole or not at all. {}",
                  replica->title(), trouble);
    }
  }

  JointProposal proposal;
  bool is_sent = false;
  bool is_withdrawn = false;  // Then what `proposal.draft` refers to is gone.
  uint64_t log_end = 0;
  size_t companions_end = 0;  // In the operations of its transaction.
  std::exception_ptr failure;
  Event done;
};

struct Appender::Batch {
  struct Table {
    std::shared_ptr<Replica> replica;
    int32_t log_version;
    LogDraft draft;
    size_t ops_end = 0;
  };

  auto find(const Replica& replica) {
    return std::ranges::find_if(tables,
                                [&](const Table& table) { return table.replica->paths.root == replica.paths.root; });
  }

  bool can_draft_for(const std::shared_ptr<Replica>& replica) {
    if (replica->active_session == 0) return false;
    if (replica->is_log_head_stale || replica->ledger.state().next_index != replica->log_head.entries) return false;
    const auto table = find(*replica);
    return table == tables.end() || table->replica == replica;  // Two replicas of one table would conflict.
  }

  // A draft for each of its replicas. None if the proposal must wait for another batch.
  std::vector<LogDraft*> admit(const JointProposal& proposal, int64_t now) {
    if (!std::ranges::all_of(proposal.replicas, [&](const auto& replica) { return can_draft_for(replica); })) return {};
    const size_t parts = proposal.inserted_parts;
    const bool fits = parts > 0 && inserts < kMaxBatchInserts && inserted_parts + parts <= kMaxBatchParts;
    if (!tables.empty() && (is_closed || !fits)) {
      is_closed = true;  // So that nothing overtakes this proposal.
      return {};
    }
    is_closed = !fits;
    inserts += proposal.replicas.size();
    inserted_parts += parts;

    std::vector<LogDraft*> drafts;
    for (const std::shared_ptr<Replica>& replica : proposal.replicas) {
      auto table = find(*replica);
      if (table == tables.end()) {
        table = tables.insert(
            table, {replica, replica->log_head.version, LogDraft(replica->ledger.state(), replica->name, now)});
      }
      drafts.push_back(&table->draft);
    }
    return drafts;
  }

  std::list<Table> tables;
  std::vector<std::shared_ptr<Ticket>> tickets;
  size_t inserts = 0;
  size_t inserted_parts = 0;
  bool is_closed = false;
};

Task<uint64_t> Appender::append(Replica& replica, Proposal proposal) {
  auto draft = [only = std::move(proposal.draft)](const std::vector<LogDraft*>& drafts) { only(*drafts[0]); };
  return append(
      {{replica.shared_from_this()}, std::move(draft), proposal.inserted_parts, std::move(proposal.companions)});
}

Task<uint64_t> Appender::append(JointProposal proposal) {
  const auto ticket = std::make_shared<Ticket>();
  ticket->proposal = std::move(proposal);
  const auto withdraw = [](Ticket* abandoned) { abandoned->is_withdrawn = true; };
  const std::unique_ptr<Ticket, decltype(withdraw)> withdrawal(ticket.get(), withdraw);
  waiting_.push_back(ticket);
  wake();

  while (!ticket->done.is_set()) {
    co_await ticket->done.wait_for(kOutagePatience);
    if (!ticket->done.is_set()) ticket->require_hope();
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
    const std::vector<LogDraft*> drafts = batch.admit(ticket->proposal, node_.unix_time());
    if (drafts.empty()) {
      waiting_.push_back(ticket);
      continue;
    }
    ticket->failure = nullptr;
    try {
      ticket->proposal.draft(drafts);
    } catch (...) {
      ticket->failure = std::current_exception();
    }
    ticket->is_sent = true;
    ticket->log_end = drafts[0]->end_index();
    batch.tickets.push_back(ticket);
  }
  return batch;
}

Task<> Appender::commit(Batch batch) {
  Receipts receipts = receipts_;
  for (const Batch::Table& table : batch.tables) receipts.add_inserts(table.replica->local_id, table.draft);
  receipts.drop_settled(batch.tables.front().replica->catalog);
  const std::string id =
      fmt::format("transaction: {:016x}{:016x}\n{}", node_.run_id(), node_.runtime.random(), receipts.text());
  ZnodeOps ops;
  ops.push_back(ZnodeOp::set(node_.path() + "/commit", id, *commit_version_));
  for (Batch::Table& table : batch.tables) {
    add_log_ops(*table.replica, table.log_version, table.draft, ops);
    table.ops_end = ops.size();
  }
  for (const auto& ticket : batch.tickets) {
    const ZnodeOps& companions = ticket->proposal.companions;
    if (!ticket->failure) ops.insert(ops.end(), companions.begin(), companions.end());
    ticket->companions_end = ops.size();
  }

  MultiResult result;
  try {
    result = co_await node_.coordinator().multi(ops);
  } catch (const Error&) {
    node_.scope.throw_if_cancelled();
    if (node_.coordinator().session() == 0) co_return requeue(batch);
    for (const auto& ticket : batch.tickets) ticket->finish(std::current_exception());
    co_return;
  }

  if (result.ok()) {
    ++*commit_version_;
    receipts_ = std::move(receipts);
  } else if (result.status != MultiStatus::unknown) {
    co_return reject(batch, result, ops[result.failed_op]);
  } else {
    const int32_t sent_version = *commit_version_;
    const std::string last_transaction = co_await fence();
    if (*commit_version_ <= sent_version) {
      for (const auto& ticket : batch.tickets)
        ticket->finish(std::make_exception_ptr(outcome_is_lost(ticket->proposal)));
      co_return;
    }
    if (last_transaction != id) co_return requeue(batch);
  }
  confirm(batch);
}

void Appender::confirm(const Batch& batch) {
  for (const Batch::Table& table : batch.tables) {
    if (!table.draft.entries().empty()) table.replica->see({table.draft.end_index(), table.log_version + 1});
    uint64_t index = table.draft.first_index();
    for (const LogEntry& entry : table.draft.entries()) table.replica->accept(index++, entry);
  }
  for (const auto& ticket : batch.tickets) ticket->done.set();
}

void Appender::reject(Batch& batch, const MultiResult& result, const ZnodeOp& failed) {
  if (result.failed_op == 0) {
    commit_version_.reset();
    return requeue(batch);
  }
  const auto table =
      std::ranges::find_if(batch.tables, [&](const Batch::Table& other) { return result.failed_op < other.ops_end; });
  if (table == batch.tables.end()) {
    const auto ticket = std::ranges::find_if(
        batch.tickets, [&](const auto& other) { return result.failed_op < other->companions_end; });
    (*ticket)->finish(std::make_exception_ptr(unexpected_znode(*(*ticket)->proposal.replicas[0], failed)));
    return requeue(batch);
  }
  Replica& replica = *table->replica;
  replica.log_changed.set();
  const bool has_lost_race = result.status == MultiStatus::bad_version && failed.path == replica.paths.log();
  if (has_lost_race || failed.path == replica.paths.is_active(replica.name)) {
    if (replica.log_head.version == table->log_version) replica.is_log_head_stale = true;
    return requeue(batch);
  }
  for (const auto& ticket : batch.tickets) {
    if (std::ranges::count(ticket->proposal.replicas, table->replica) == 0) continue;
    ticket->finish(std::make_exception_ptr(unexpected_znode(replica, failed)));
  }
  requeue(batch);
}

// Those that have not failed go back to the front, in their order.
void Appender::requeue(const Batch& batch) {
  for (auto ticket = batch.tickets.rbegin(); ticket != batch.tickets.rend(); ++ticket) {
    if ((*ticket)->done.is_set()) continue;
    (*ticket)->is_sent = false;
    waiting_.push_front(*ticket);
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
  receipts_ = Receipts::parse(last_transaction);
}

}  // namespace varve
