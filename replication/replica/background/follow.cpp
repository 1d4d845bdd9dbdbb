// Reads the log into the ledger, from a peer's state if its start was trimmed; and keeps the roster.
#include <algorithm>

#include "core/error.h"
#include "core/log.h"
#include "query/engines/merge_tree_base.h"
#include "replication/log/binary.h"
#include "replication/log/chunks.h"
#include "replication/log/lineage.h"
#include "replication/node/node.h"
#include "replication/replica/background/background.h"
#include "replication/replica/healing/census.h"
#include "replication/replica/membership.h"
#include "replication/replica/rejoin/continuity.h"
#include "replication/replica/replica.h"

namespace varve {
namespace {

using namespace std::chrono_literals;

// Entries that may not exist are asked for along with the log's length, so that a new one costs one round trip.
constexpr uint64_t kGuessedEntries = 2;
constexpr uint64_t kMaxEntriesPerRead = 256;
constexpr auto kStatePatience = 5s;

enum class Reading { at_end, more, trimmed };

// False if the entry's chunks were trimmed.
Task<bool> accept_entry(Replica& replica, uint64_t index, LogEntry entry) {
  if (!entry.chunks.empty()) {
    std::vector<std::string> paths;
    paths.reserve(entry.chunks.size());
    for (const std::string& chunk : entry.chunks) paths.push_back(replica.paths.chunk(chunk));
    std::vector<std::optional<Znode>> znodes = co_await get_all(replica.node.coordinator(), std::move(paths));
    std::vector<std::string> chunks;
    for (std::optional<Znode>& znode : znodes) {
      if (!znode) co_return false;
      chunks.push_back(std::move(znode->data));
    }
    entry.parts = parts_from_chunks(chunks, replica.ledger.state());
  }
  replica.accept(index, entry);
  co_return true;
}

Task<Reading> read_entries(Replica& replica) {
  Coordinator& coordinator = replica.node.coordinator();
  const uint64_t first = replica.ledger.state().next_index;
  const uint64_t known = std::max(replica.log_head.entries, first) - first;
  const uint64_t count = std::min(known + kGuessedEntries, kMaxEntriesPerRead);

  // The log's znode comes last: if it still has this table's id, then so had the entries.
  std::vector<Task<std::optional<Znode>>> reads;
  reads.reserve(count + 1);
  for (uint64_t i = 0; i < count; ++i) reads.push_back(coordinator.get(replica.paths.entry(first + i)));
  reads.push_back(coordinator.get(replica.paths.log(), replica.log_changed));
  const std::vector<std::optional<Znode>> znodes = co_await when_all(std::move(reads));

  const LogHead head = log_head_from(replica.paths, znodes.back());
  if (head.epochs != replica.epochs || head.entries < first) {
    co_await follow_epochs(replica, head);
    co_return Reading::more;
  }
  replica.see(head);
  for (uint64_t i = 0; i < count && znodes[i]; ++i) {
    const bool is_accepted = co_await accept_entry(replica, first + i, entry_from_text(znodes[i]->data));
    if (!is_accepted) co_return Reading::trimmed;
  }

  const uint64_t next = replica.ledger.state().next_index;
  if (next >= head.entries) co_return Reading::at_end;
  co_return known > 0 && next == first ? Reading::trimmed : Reading::more;
}

Task<> adopt_state_of(Replica& replica, const ReplicaReport& source) {
  const PeerRequest request{.verb = PeerRequest::Verb::state};
  const PeerAnswer answer = co_await replica.ask(source.name, source.address, request, kStatePatience);
  auto state = from_bytes<LogState>(answer.log_state);

  const Semaphore::Permit turn = co_await replica.journal_turn.acquire();
  if (state.next_index <= replica.ledger.state().next_index) {
    throw Error(ErrorCode::NO_REPLICA_HAS_PART, "It has not read further than this replica.");
  }
  if (!can_precede(replica.ledger.state(), state)) fail_diverged(replica);
  QueueEntry change = plan_adoption(state, replica.shelf.visible_names(), from_bytes<Recipes>(answer.recipes));
  const Inventory theirs = answer.inventory.empty() ? Inventory() : Inventory::from_bytes(answer.inventory);
  const Inventory ours = list_detached(replica);
  change.detachment = adopt_detached(ours.detached, theirs.detached, change.removes);
  std::ranges::set_difference(theirs.lost, ours.lost, std::back_inserter(change.detachment.lost));
  change.detachment.definition = *replica.storage.current_state()->definition;
  change.create_time = replica.node.unix_time();
  change.source_replica = source.name;
  log::info("{} adopts the state of replica {} at entry {}, and lacks {} parts.", replica.title(), source.name,
            state.next_index, change.adds.size());
  replica.ledger.adopt(std::move(state), std::move(change));
  replica.unpublished.set();
  replica.node.appender.wake();
}

Task<> adopt_a_state(Replica& replica) {
  replica.ledger.fall_behind(replica.log_head.entries);
  replica.announce();
  const std::vector<ReplicaReport> sources = co_await replica.roster.sources();
  std::string failures;
  for (const ReplicaReport& source : sources) {
    try {
      co_await adopt_state_of(replica, source);
      co_return;
    } catch (const Error& error) {
      if (replica.has_diverged) throw;
      failures += fmt::format(" Replica {}: {}", source.name, error.message());
    }
  }
  if (replica.roster.peers().empty() && replica.ledger.state().next_index == 0) {
    failures =
        " If there is none, DROP this table, which has no rows here. SYSTEM RESTORE TABLES then brings back any parts "
        "that a lost journal left in detached/.";
  }
  throw Error(ErrorCode::NO_REPLICA_HAS_PART,
              "The log no longer has entry {}, and no active replica gave its state. Start one that is up to date. If "
              "all those are gone for good, run SYSTEM DROP REPLICA for each and then SYSTEM RESTORE REPLICA, which "
              "gives up the later commits.{}",
              replica.ledger.state().next_index, failures);
}

Task<> catch_up(Replica& replica) {
  co_await replica.node.await_registration();
  replica.log_changed.reset();
  if (replica.is_leaving || replica.has_diverged) co_return;
  try {
    if (const int64_t session = replica.node.coordinator().session(); replica.active_session != session) {
      co_await verify_log(replica);
      co_await activate(replica.node, replica.paths, replica.name);
      replica.active_session = session;
      replica.reported.reset();
    }
    for (Reading reading = Reading::more; reading != Reading::at_end;) {
      reading = co_await read_entries(replica);
      if (reading == Reading::trimmed) co_await adopt_a_state(replica);
    }
  } catch (const Error& error) {
    replica.follow_failure = error.message();
    // Only the restore of a lost log tells which of its entries are left, so their siblings go on waiting.
    const bool is_log_lost = error.code() == ErrorCode::TABLE_IS_READ_ONLY;
    if (error.code() != ErrorCode::KEEPER_EXCEPTION) replica.is_stuck = !is_log_lost;
    replica.announce();
    throw;
  }
  replica.follow_failure.clear();
  replica.is_stuck = false;
  replica.announce();
}

Task<> refresh_roster(Replica& replica, Event watch) {
  co_await replica.node.await_registration();
  watch.reset();
  const int64_t session = replica.node.coordinator().session();
  const bool is_active = co_await replica.roster.refresh(watch);
  if (!is_active) {
    if (replica.roster_session == session && replica.is_active()) {
      replica.active_session = 0;
      co_await sleep_for(kPauseAfterRemoval);
    }
    replica.active_session = 0;
    replica.log_changed.set();
  }
  replica.roster_session = session;
  replica.announce();
}

}  // namespace

Task<> keep_following_log(Replica& replica) {
  const std::string what = "Cannot read the log of " + replica.paths.root;
  while (true) {
    co_await retry_until_done(what, [&] { return catch_up(replica); });
    co_await replica.log_changed.wait();
  }
}

Task<> keep_following_roster(Replica& replica) {
  const std::string what = "Cannot list the replicas of " + replica.paths.root;
  const Event watch;
  while (true) {
    co_await retry_until_done(what, [&] { return refresh_roster(replica, watch); });
    co_await watch.wait();
  }
}

}  // namespace varve
