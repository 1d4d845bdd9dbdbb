#include "replication/replica/statements/insert.h"

#include <algorithm>
#include <deque>

#include "core/error.h"
#include "replication/log/chunks.h"
#include "replication/node/node.h"
#include "replication/replica/background/orphans.h"

namespace varve {
namespace {

using namespace std::chrono_literals;

constexpr auto kVisibilityPatience = 15s;
constexpr size_t kPartsPerSharer = 4;

// However the INSERT ends, what it still holds is left to tidy.cpp, which first learns whether the log names it.
class HeldFiles {
 public:
  HeldFiles(Replica& replica, const std::vector<PartFile>& files) : replica_(replica), files_(files) {}
  HeldFiles(const HeldFiles&) = delete;
  ~HeldFiles() {
    for (const PartFile& file : files_) replica_.shelf.let_go(file.checksum);
    replica_.announce();
  }

 private:
  Replica& replica_;
  const std::vector<PartFile>& files_;
};

void discard_copies(Replica& replica, const std::vector<PartFile>& files, std::vector<Peer> holders) {
  PeerRequest request{.verb = PeerRequest::Verb::discard};
  for (const PartFile& file : files) request.pieces.push_back({.checksum = file.checksum});
  replica.scope.spawn(tell_holders(replica, std::move(holders), std::move(request)));
}

// Returns their names. Those of an INSERT that fails are trimmed with the log.
Task<std::vector<std::string>> write_chunks(const Replica& replica, const std::vector<PreparedPart>& parts) {
  std::vector<std::string> names;
  for (std::string& text : parts_to_chunks(parts)) {
    const std::string prefix = fmt::format("{:016x}-", replica.node.runtime.random());
    names.push_back(sequence_name(prefix, replica.ledger.state().next_index));
    ZnodeOps ops;
    ops.push_back(ZnodeOp::check(replica.paths.live_marker()));
    ops.push_back(ZnodeOp::create(replica.paths.chunk(names.back()), std::move(text)));
    co_await apply_or_throw(replica.node.coordinator(), std::move(ops));
  }
  co_return names;
}

// How far the INSERT has come in one table.
struct Share {
  explicit Share(const ReplicatedRows& rows) : rows(rows), replica(*rows.replica), held(replica, rows.files) {}

  const ReplicatedRows& rows;
  Replica& replica;
  const HeldFiles held;
  std::vector<Peer> holders;
  std::vector<std::string> chunks;
  InsertVerdict verdict;
};
using Shares = std::deque<Share>;

Task<> secure_all(const ReplicatedInsert& insert, Shares& shares) {
  std::vector<Task<>> preparations;
  for (Share& share : shares) {
    Transaction record;
    if (&share == &shares.front())
      keep_plain_parts(share.replica, share.rows.files[0].checksum, insert.plain_parts, record);
    preparations.push_back(make_copies(share.replica, share.rows.files, insert.quorum, share.holders));
    preparations.push_back(share.replica.shelf.hold(share.rows.files, Shelf::Writer::this_server, std::move(record)));
  }
  co_await when_all(std::move(preparations));
}

// All are judged before any is added, since the drafts are shared with other INSERTs.
void draft_entries(Shares& shares, const std::vector<LogDraft*>& drafts) {
  std::vector<Sibling> entries;
  for (size_t i = 0; i < shares.size(); ++i) {
    Share& share = shares[i];
    share.verdict = drafts[i]->judge_insert(share.rows.prepared);
    if (!share.verdict.adds_entry()) return;
    share.rows.check(drafts[i]->state());
    entries.push_back({share.replica.paths.root, share.replica.paths.id, share.verdict.index});
  }
  for (size_t i = 0; i < shares.size(); ++i) {
    drafts[i]->add_insert(shares[i].rows.prepared, shares[i].chunks,
                          i == 0 ? std::vector(entries.begin() + 1, entries.end()) : std::vector{entries[0]});
  }
}

Task<> log_all(const ReplicatedInsert& insert, Shares& shares) {
  JointProposal proposal{.companions = insert.companions};
  for (const ReplicatedRows& rows : insert.tables) {
    proposal.replicas.push_back(rows.replica);
    proposal.inserted_parts += rows.files.size();
  }
  for (Share& share : shares) {
    if (proposal.inserted_parts > kMaxPartsInEntry)
      share.chunks = co_await write_chunks(share.replica, share.rows.prepared.parts);
    for (const std::string& chunk : share.chunks)
      proposal.companions.push_back(ZnodeOp::check(share.replica.paths.chunk(chunk)));
  }
  // Each sharer adds a line and a znode, which take as much room in the transaction as several parts do.
  for (const SharerIdentity& sharer : insert.tables[0].prepared.sharers) {
    proposal.inserted_parts += kPartsPerSharer + sharer.partitions.size();
  }
  proposal.draft = [&](const std::vector<LogDraft*>& drafts) { draft_entries(shares, drafts); };
  co_await shares.front().replica.node.appender.append(std::move(proposal));
}

void discard_all_copies(Shares& shares) {
  for (Share& share : shares) discard_copies(share.replica, share.rows.files, share.holders);
}

Task<> await_rows(const Replica& replica, InsertVerdict verdict) {
  const auto is_visible = [&] { return replica.ledger.has_done(verdict.index); };
  const bool in_time = co_await replica.wait_until(is_visible, kVisibilityPatience);
  if (in_time) co_return;
  if (verdict.is_repetition) {
    throw Error(ErrorCode::NO_REPLICA_HAS_PART,
                "{} has this INSERT already, as entry {} of its log, but no active replica has given its rows yet. "
                "Start the replicas that system.replicas lists as inactive, then retry.",
                replica.title(), verdict.index);
  }
  throw Error(ErrorCode::UNKNOWN_STATUS_OF_INSERT,
              "{} has committed this INSERT, but this server cannot show its rows yet. {}", replica.title(),
              replica.publish_failure);
}

Task<> settle_quorum(Quorum quorum, const Share& share) {
  if (quorum.setting <= 1) co_return;
  const PeerRequest settle{.verb = PeerRequest::Verb::settle, .position = share.verdict.index};
  co_await tell_holders(share.replica, share.holders, settle);
}

// The log forgets an INSERT whose rows are lost, and that also ends the wait for them.
bool is_original_forgotten(const Share& share) {
  PreparedInsert retry = share.rows.prepared;
  retry.newest_wins = false;
  return !LogDraft(share.replica.ledger.state(), share.replica.name, 0).judge_insert(retry).is_repetition;
}

// An orphan is about to be withdrawn, so its repetition must not be acknowledged.
Task<> outwait_orphan(const Shares& shares) {
  const auto was_restored = [](const Share& share) { return !share.replica.epochs.empty(); };
  if (std::ranges::none_of(shares, was_restored)) co_return;
  const Share& first = shares.front();
  const bool is_orphan = co_await was_orphaned(first.replica, first.verdict.index);
  if (!is_orphan) co_return;
  const auto is_forgotten = [&] { return is_original_forgotten(first); };
  const bool in_time = co_await first.replica.wait_until(is_forgotten, kVisibilityPatience);
  if (in_time) co_return;
  throw Error(ErrorCode::UNKNOWN_STATUS_OF_INSERT,
              "{} has this INSERT already, as entry {} of its log, but ZooKeeper lost what it wrote for a view. Start "
              "the replicas that system.replicas lists as inactive, so that they withdraw it, then retry.",
              first.replica.title(), first.verdict.index);
}

// Nothing if it repeats an INSERT that then turned out to be lost.
Task<std::optional<CommitOutcome>> try_commit(const ReplicatedInsert& insert) {
  Shares shares;
  for (const ReplicatedRows& rows : insert.tables) {
    co_await rows.replica->require_writable();
    shares.emplace_back(rows);
  }
  try {
    co_await secure_all(insert, shares);
    co_await log_all(insert, shares);
  } catch (const Error& error) {
    // After a mismatch of schemas the statement tries again.
    const bool may_commit = error.code() == ErrorCode::UNKNOWN_STATUS_OF_INSERT || error.code() == ErrorCode::ABORTED ||
                            error.code() == ErrorCode::METADATA_MISMATCH;
    if (!may_commit) discard_all_copies(shares);
    throw;
  }
  if (const Share& first = shares.front(); !first.verdict.adds_entry()) {
    discard_all_copies(shares);
    if (!first.verdict.is_repetition) co_return CommitOutcome{.known_sharers = first.verdict.known_sharers};
    co_await await_rows(first.replica, first.verdict);
    co_await outwait_orphan(shares);
    if (is_original_forgotten(first)) co_return std::nullopt;
    co_await settle_quorum(insert.quorum, first);
    co_return CommitOutcome{.deduplicated = true};
  }

  size_t copies = SIZE_MAX;
  for (const Share& share : shares) {
    co_await await_rows(share.replica, share.verdict);
    co_await settle_quorum(insert.quorum, share);
    copies = std::min(copies, share.holders.size() + 1);
  }
  co_return CommitOutcome{.copies = copies};
}

}  // namespace

Task<CommitOutcome> commit_insert(const ReplicatedInsert& insert) {
  while (true) {
    const std::optional<CommitOutcome> outcome = co_await try_commit(insert);
    if (outcome) co_return *outcome;
  }
}

}  // namespace varve
