#include "replication/replica/insert.h"

#include "core/error.h"
#include "replication/log/chunks.h"
#include "replication/node/node.h"

namespace varve {
namespace {

using namespace std::chrono_literals;

constexpr auto kVisibilityPatience = 15s;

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

Task<InsertVerdict> copy_and_log(Replica& replica, const ReplicatedInsert& insert, std::vector<Peer>& holders) {
  std::vector<Task<>> preparations;
  preparations.push_back(make_copies(replica, insert.files, insert.quorum, holders));
  preparations.push_back(replica.shelf.hold(insert.files, Shelf::Writer::this_server));
  co_await when_all(std::move(preparations));

  std::vector<std::string> chunks;
  if (insert.files.size() > kMaxPartsInEntry) chunks = co_await write_chunks(replica, insert.prepared.parts);

  InsertVerdict verdict;
  Proposal proposal{.inserted_parts = insert.files.size()};
  for (const std::string& chunk : chunks) proposal.companions.push_back(ZnodeOp::check(replica.paths.chunk(chunk)));
  proposal.draft = [&](LogDraft& draft) { verdict = draft.add_insert(insert.prepared, chunks); };
  co_await replica.node.appender.append(replica, std::move(proposal));
  co_return verdict;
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

}  // namespace

Task<CommitOutcome> commit_insert(Replica& replica, const ReplicatedInsert& insert) {
  co_await replica.require_writable();
  const HeldFiles held(replica, insert.files);
  std::vector<Peer> holders;
  InsertVerdict verdict;
  try {
    verdict = co_await copy_and_log(replica, insert, holders);
  } catch (const Error& error) {
    const bool may_commit = error.code() == ErrorCode::UNKNOWN_STATUS_OF_INSERT || error.code() == ErrorCode::ABORTED;
    if (!may_commit) discard_copies(replica, insert.files, holders);
    throw;
  }
  if (verdict.is_repetition) discard_copies(replica, insert.files, holders);

  co_await await_rows(replica, verdict);
  if (insert.quorum.setting > 1) {
    const PeerRequest settle{.verb = PeerRequest::Verb::settle, .position = verdict.index};
    co_await tell_holders(replica, holders, settle);
  }
  co_return CommitOutcome{verdict.is_repetition, verdict.is_repetition ? 1 : holders.size() + 1};
}

}  // namespace varve
