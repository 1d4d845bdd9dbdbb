#include "replication/replica/rejoin/standing.h"

#include "core/error.h"
#include "replication/node/node.h"
#include "replication/replica/membership.h"
#include "replication/replica/replica.h"
#include "storage/catalog/catalog.h"

namespace varve {
namespace {

using namespace std::chrono_literals;

// Each holds a Standing with only that member. They are apart because different coroutines write them.
constexpr const char* kEpochsKey = "standing/epochs";
constexpr const char* kKnownKey = "standing/known";

constexpr auto kJournalPatience = 3s;

Standing load(const Catalog& catalog, TableId table, const char* key) {
  const std::optional<CatalogEntry> entry = catalog.entry(table, key);
  return entry ? Standing::parse(entry->value) : Standing();
}

Task<> save(Replica& replica, const char* key, std::string text) {
  Transaction record;
  record.put(replica.local_id, key, std::move(text));
  co_await on_worker([&] { replica.catalog.commit(record); });
}

Task<> change_known(Replica& replica, std::function<void(KnownReplicas&)> change) {
  const Semaphore::Permit turn = co_await replica.report_turn.acquire();
  const Standing before = load(replica.catalog, replica.local_id, kKnownKey);
  Standing after = before;
  change(after.known);
  if (after.known != before.known) co_await save(replica, kKnownKey, after.text());
}

KnownReplicas listed_replicas(const Roster& roster) {
  KnownReplicas listed;
  for (const Peer& peer : roster.peers()) {
    const std::string& address = peer.is_active() ? peer.address : peer.description.address;
    if (!address.empty()) listed[peer.name] = {peer.node, address};
  }
  return listed;
}

// A replica whose znodes have merely vanished stays known: it may be the only one with some rows.
Task<> note_peers(Replica& replica, KnownReplicas listed) {
  const KnownReplicas before = standing_of(replica).known;
  std::vector<std::string> removed;
  for (const auto& peer : before) {
    if (listed.contains(peer.first)) continue;
    const bool is_removed = co_await was_removed(replica.node.coordinator(), replica.paths, peer.first);
    if (is_removed) removed.push_back(peer.first);
  }
  const std::function<void(KnownReplicas&)> update = [&](KnownReplicas& known) {
    for (const auto& [name, peer] : listed) known[name] = peer;
    for (const std::string& name : removed) known.erase(name);
  };
  co_await change_known(replica, update);
}

}  // namespace

Epochs load_epochs(const Catalog& catalog, TableId table) { return load(catalog, table, kEpochsKey).epochs; }

Task<> save_epochs(Replica& replica, Epochs epochs) {
  const Standing standing{.epochs = epochs};
  co_await save(replica, kEpochsKey, standing.text());
  replica.epochs = std::move(epochs);
}

Standing standing_of(const Replica& replica) {
  Standing standing = load(replica.catalog, replica.local_id, kKnownKey);
  standing.epochs = replica.epochs;
  standing.next_index = replica.ledger.state().next_index;
  return standing;
}

Task<Standing> durable_standing(Replica& replica, uint64_t end) {
  Standing standing = standing_of(replica);
  const auto is_written = [&] { return replica.ledger.log_pointer() >= standing.next_index; };
  const bool in_time = co_await replica.wait_until(is_written, kJournalPatience);
  if (!in_time) {
    throw Error(ErrorCode::CANNOT_WRITE_TO_FILE_DESCRIPTOR, "{} cannot write what it has read to its journal. {}",
                replica.title(), replica.publish_failure);
  }
  co_await on_worker([&] { replica.catalog.commit(Transaction()); });
  standing.mark = replica.ledger.mark_before(std::min(end, standing.next_index), replica.catalog);
  co_return standing;
}

Task<std::optional<Standing>> ask_standing(const Replica& replica, std::string name, KnownReplica peer, uint64_t end,
                                           std::chrono::milliseconds patience) {
  if (peer.address.empty()) throw Error(ErrorCode::NETWORK_ERROR, "Its address is not known.");
  const PeerRequest request{.verb = PeerRequest::Verb::standing, .position = end};
  const PeerAnswer answer = co_await replica.ask(name, peer.address, request, patience);
  if (answer.node != peer.node) {
    throw Error(ErrorCode::NETWORK_ERROR, "The node at {} is {}, not {}.", peer.address, answer.node, peer.node);
  }
  if (answer.log_state.empty()) co_return std::nullopt;
  co_return Standing::parse(answer.log_state);
}

Task<> forget_replica(Replica& replica, std::string name) {
  return change_known(replica, [name = std::move(name)](KnownReplicas& known) { known[name].address.clear(); });
}

Task<> keep_remembering_peers(Replica& replica) {
  const std::string what = "Cannot note the replicas of " + replica.paths.root;
  std::optional<KnownReplicas> noted;
  for (uint64_t seen = 0;;) {
    co_await replica.await_change(seen);
    if (!replica.is_active() || replica.roster_session != replica.active_session || !replica.follow_failure.empty()) {
      noted.reset();
      continue;
    }
    KnownReplicas listed = listed_replicas(replica.roster);
    if (listed == noted) continue;
    noted = std::move(listed);
    co_await retry_until_done(what, [&] { return note_peers(replica, *noted); });
  }
}

}  // namespace varve
