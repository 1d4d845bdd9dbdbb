#include "replication/replica/replica.h"

#include "core/error.h"
#include "core/log.h"
#include "query/engines/merge_tree_base.h"
#include "query/table/tables.h"
#include "replication/node/node.h"
#include "replication/replica/background/background.h"
#include "replication/replica/healing/healing.h"
#include "replication/replica/rejoin/standing.h"

namespace varve {
namespace {

using namespace std::chrono_literals;

constexpr auto kWritablePatience = 5s;

}  // namespace

Replica::Replica(Node& node, MergeTreeBase& storage, TablePaths paths, std::string name, Ledger ledger)
    : node(node),
      storage(storage),
      catalog(storage.catalog()),
      local_id(storage.id()),
      paths(std::move(paths)),
      name(std::move(name)),
      scope(node.runtime),
      ledger(std::move(ledger)),
      shelf(catalog, local_id, node.runtime.clock),
      roster(node, this->paths, this->name),
      epochs(load_epochs(catalog, local_id)) {
  if (this->ledger.is_whole()) whole_since = Time::min();
  delays_inserts = !admits_inserts(*this);
}

std::string Replica::title() const {
  const TableStatePtr state = catalog.snapshot()->find_table(local_id);
  return state ? "Table " + QualifiedName{state->database, state->name}.text() : "The table at " + paths.root;
}

void Replica::start() {
  node.replicas[paths.replica(name)] = weak_from_this();
  if (!node.has_coordinator()) return;
  unpublished.set();
  for (const auto keep : {keep_following_log, keep_following_roster, keep_following_hold, keep_obtaining,
                          keep_publishing, keep_planning_merges, keep_reporting, keep_tidying, keep_repairing,
                          keep_judging_losses, keep_remembering_peers}) {
    scope.spawn(keep(*this));
  }
}

void Replica::see(LogHead head) {
  if (head.entries < log_head.entries) return;
  log_head = std::move(head);
  is_log_head_stale = false;
  node.appender.wake();
}

void Replica::accept(uint64_t index, const LogEntry& entry) {
  if (index != ledger.state().next_index) return;
  ledger.accept(entry);
  for (const PartName& part : entry.lost) {
    log::error("{}: part {} is lost, since no replica has it. Send the statement that wrote it again.", title(),
               part.text());
  }
  delays_inserts = !admits_inserts(*this);
  unpublished.set();
  node.appender.wake();
}

void Replica::announce() {
  if (!ledger.is_whole()) {
    whole_since = Time::max();
  } else if (whole_since.load() == Time::max()) {
    whole_since = node.runtime.clock.now();
  }
  delays_inserts = !admits_inserts(*this);
  takes_sharers = roster_session != 0 && roster.all_read(SharedFormat::log, kSharedEntryFormatVersion);
  ++revision_;
  changed_.pulse();
}

Task<> Replica::await_change(uint64_t& seen_revision, std::optional<std::chrono::milliseconds> timeout) const {
  if (seen_revision == revision_ && timeout) co_await changed_.wait_for(*timeout);
  if (seen_revision == revision_ && !timeout) co_await changed_.wait();
  seen_revision = revision_;
}

Task<bool> Replica::wait_until(std::function<bool()> condition, std::chrono::milliseconds timeout) const {
  const Clock& clock = node.runtime.clock;
  const auto start = clock.monotonic();
  while (!condition()) {
    const auto left = timeout - std::chrono::floor<std::chrono::milliseconds>(clock.monotonic() - start);
    if (left <= 0ms) co_return false;
    // Short steps, because the clock keeps each timer until it is due.
    co_await changed_.wait_for(std::min<std::chrono::milliseconds>(left, 1s));
  }
  co_return true;
}

bool Replica::may_merge() const { return storage.merges_allowed() || hold.needs_parts; }

bool Replica::is_active() const { return node.is_registered() && active_session == node.coordinator().session(); }

std::string Replica::why_read_only() const {
  if (!node.is_registered()) return node.why_unregistered();
  if (is_leaving) return "It is being dropped.";
  if (!follow_failure.empty()) return follow_failure;
  if (!is_active() || roster_session != active_session) return "It is registering in ZooKeeper.";
  if (ledger.is_whole()) return "";
  return "It is still fetching the table from the other replicas. SYSTEM SYNC REPLICA waits for that, and "
         "system.replication_queue shows what is missing.";
}

void Replica::fail_read_only(const std::string& reason) const {
  throw Error(ErrorCode::TABLE_IS_READ_ONLY, "{} is read-only, so nothing was written. {}", title(), reason);
}

Task<> Replica::require_writable() const {
  node.coordinator();
  const bool is_writable = co_await wait_until([this] { return why_read_only().empty(); }, kWritablePatience);
  if (!is_writable) fail_read_only(why_read_only());
}

Task<PeerAnswer> Replica::ask(const std::string& peer, std::string address, PeerRequest request,
                              std::chrono::milliseconds patience) const {
  request.replica_path = paths.replica(peer);
  request.table_id = paths.id;
  const std::string answer = co_await node.peers.call(std::move(address), encode(request), patience);
  co_return decode_answer(answer);
}

}  // namespace varve
