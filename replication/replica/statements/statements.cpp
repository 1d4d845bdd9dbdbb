#include "replication/replica/statements/statements.h"

#include "config/settings.h"
#include "core/error.h"
#include "query/engines/merge_tree_base.h"
#include "replication/node/node.h"
#include "replication/replica/background/background.h"
#include "replication/replica/healing/healing.h"
#include "replication/replica/membership.h"
#include "replication/replica/replica.h"

namespace varve {
namespace {

using namespace std::chrono_literals;

constexpr auto kCoordinatorPatience = 5s;
constexpr auto kBuildPatience = 2s;
constexpr auto kPeerPatience = 3s;

Task<bool> has_settled(const Replica& replica, const Peer& peer, uint64_t index) {
  const PeerRequest request{.verb = PeerRequest::Verb::settle, .position = index};
  try {
    const PeerAnswer answer = co_await replica.ask(peer.name, peer.address, request, kPeerPatience);
    co_return answer.is_settled;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::ABORTED) throw;
  }
  co_await sleep_for(200ms);
  co_return false;
}

Task<> await_peer(const Replica& replica, std::string name, uint64_t index, std::chrono::milliseconds timeout) {
  const Clock& clock = replica.node.runtime.clock;
  const auto start = clock.monotonic();
  while (true) {
    std::vector<Peer> found = replica.roster.peers();
    std::erase_if(found, [&](const Peer& peer) { return peer.name != name; });
    if (found.empty()) co_return;
    const bool is_late = std::chrono::floor<std::chrono::milliseconds>(clock.monotonic() - start) > timeout;
    if (is_late || !found.front().is_active()) break;
    const bool is_done = co_await has_settled(replica, found.front(), index);
    if (is_done) co_return;
  }
  throw Error(ErrorCode::UNFINISHED,
              "{} has committed the statement, but its replica {} is inactive or slow, and will apply it later.",
              replica.title(), name);
}

}  // namespace

std::string why_behind(const Replica& replica) {
  if (!replica.node.is_registered()) return replica.node.why_unregistered();
  if (!replica.publish_failure.empty()) return replica.publish_failure;
  if (!replica.follow_failure.empty()) return replica.follow_failure;
  if (!replica.repair_failures.empty()) return describe_damage(replica);
  for (const auto& [name, pursuit] : replica.pursuits) {
    if (pursuit.last_failure.empty()) continue;
    return replica.loss_verdict.empty() ? pursuit.last_failure : pursuit.last_failure + ' ' + replica.loss_verdict;
  }
  return "system.replication_queue shows what it is working on.";
}

Task<uint64_t> read_log_end(const Replica& replica) {
  co_await replica.node.require_registration(kCoordinatorPatience);
  Coordinator& coordinator = replica.node.coordinator();
  co_await coordinator.sync();
  const std::optional<Znode> log = co_await coordinator.get(replica.paths.log());
  co_return log_head_from(replica.paths, log).entries;
}

Task<> await_condition(const Replica& replica, std::function<bool()> condition, std::chrono::milliseconds timeout) {
  const bool in_time = co_await replica.wait_until(std::move(condition), timeout);
  if (in_time) co_return;
  throw Error(ErrorCode::TIMEOUT_EXCEEDED,
              "{} did not catch up with its log within receive_timeout ({} ms), and goes on in the background. {}",
              replica.title(), timeout.count(), why_behind(replica));
}

Task<> commit_change(Replica& replica, Proposal proposal, const Settings& settings) {
  co_await replica.require_writable();
  uint64_t first = 0;
  bool is_merging = false;
  proposal.draft = [&, inner = std::move(proposal.draft)](LogDraft& draft) {
    inner(draft);
    first = draft.first_index();
    is_merging = !draft.entries().empty() && draft.entries().front().kind == EntryKind::merge;
  };
  const uint64_t end = co_await replica.node.appender.append(replica, std::move(proposal));
  if (!is_merging || settings.alter_sync != 0) co_await await_entries(replica, first, end, settings);
}

Task<> await_entries(Replica& replica, uint64_t first, uint64_t end, const Settings& settings) {
  for (uint64_t index = first; index < end; ++index) {
    co_await await_condition(replica, [&] { return replica.ledger.has_done(index); }, settings.receive_timeout);
  }
  if (settings.alter_sync < 2) co_return;
  const std::vector<Peer> peers = replica.roster.peers();
  for (const Peer& peer : peers) {
    for (uint64_t index = first; index < end; ++index) {
      co_await await_peer(replica, peer.name, index, settings.receive_timeout);
    }
  }
}

Task<> sync_with_log(Replica& replica, std::chrono::milliseconds timeout) {
  const uint64_t end = co_await read_log_end(replica);
  const auto is_done = [&] {
    return replica.ledger.has_done_before(end, replica.storage.merges_allowed()) && replica.why_read_only().empty();
  };
  co_await await_condition(replica, is_done, timeout);
  co_await report_progress(replica);
}

Task<> await_readable(Replica& replica, const Settings& settings) {
  if (settings.select_sequential_consistency) {
    const uint64_t end = co_await read_log_end(replica);
    co_await await_condition(replica, [&] { return replica.ledger.has_done_before(end); }, settings.receive_timeout);
  }
  const bool is_whole = co_await replica.wait_until([&] { return replica.ledger.is_whole(); }, kBuildPatience);
  if (is_whole) co_return;
  throw Error(ErrorCode::NO_REPLICA_HAS_PART,
              "{} is still being fetched from the other replicas, and gives no partial answer. Read from another "
              "replica, or wait with SYSTEM SYNC REPLICA. {}",
              replica.title(), why_behind(replica));
}

Task<> leave_table(Replica& replica) {
  Node& node = replica.node;
  if (!node.has_coordinator()) co_return;
  co_await node.require_registration(kCoordinatorPatience);
  // A registration that is under way would make the znodes again.
  const auto is_settled = [&] {
    return replica.is_active() || replica.is_leaving || replica.has_diverged || !replica.follow_failure.empty();
  };
  co_await replica.wait_until(is_settled, kCoordinatorPatience);
  const Semaphore::Permit turn = co_await node.membership_turn.acquire();
  replica.is_leaving = true;
  co_await withdraw(node, replica.paths, replica.name);
}

Task<> stay_in_table(Replica& replica) {
  if (!replica.is_leaving) co_return;
  replica.is_leaving = false;
  replica.active_session = 0;
  replica.log_changed.set();
}

}  // namespace varve
