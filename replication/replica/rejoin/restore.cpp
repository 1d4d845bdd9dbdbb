#include "replication/replica/rejoin/restore.h"

#include <algorithm>
#include <set>

#include "core/error.h"
#include "core/log.h"
#include "core/text/strings.h"
#include "replication/log/binary.h"
#include "replication/node/node.h"
#include "replication/replica/membership.h"
#include "replication/replica/rejoin/continuity.h"
#include "replication/replica/rejoin/standing.h"
#include "replication/replica/replica.h"
#include "replication/replica/statements/statements.h"

namespace varve {
namespace {

using namespace std::chrono_literals;
using Names = std::vector<std::string>;

constexpr auto kWitnessPatience = 5s;
constexpr size_t kRemovalsPerMulti = 500;
constexpr int kMaxRounds = 10;
constexpr int kLevelsBelowReplicas = 3;  // R/queue/queue-N.

// A replica that has answered.
struct Witness {
  std::string name;
  KnownReplica where;
  Standing standing;
  bool has_diverged = false;
};
using Witnesses = std::vector<Witness>;

// The replicas that any witness, or the coordinator, knows of.
struct Inquiry {
  void learn(const KnownReplicas& known) {
    for (const auto& [name, replica] : known) {
      if (replica.is_dropped()) dropped.insert(name);
      if (!replica.is_dropped() && !asked.contains(name)) waiting.try_emplace(name, replica);
    }
  }

  KnownReplicas waiting;
  std::set<std::string> asked;
  std::set<std::string> dropped;
  std::map<std::string, std::string> failures;
};

void require_all_answers(const Replica& replica, const Inquiry& inquiry) {
  for (const auto& [name, failure] : inquiry.failures) {
    if (inquiry.dropped.contains(name)) continue;
    throw Error(ErrorCode::TOO_FEW_LIVE_REPLICAS,
                "{0} was not restored, because its replica {1} does not answer and may have rows that no other has. "
                "Start it, or give it up with SYSTEM DROP REPLICA {1}. {2}",
                replica.title(), quote_string(name), failure);
  }
}

// One whose data folder was lost along with the znodes would restore an empty table, and the others would diverge.
void require_knowledge(const Replica& replica) {
  const Standing own = standing_of(replica);
  if (replica.ledger.is_whole() || own.next_index > 0 || !own.known.empty() || !replica.roster.peers().empty()) return;
  throw Error(ErrorCode::TOO_FEW_LIVE_REPLICAS,
              "{} was not restored, because this server has neither its rows nor the names of its other replicas. Run "
              "the statement on one of those. If there is none, DROP the table and create it again.",
              replica.title());
}

// The first is this replica.
Task<Witnesses> hear_all(Replica& replica) {
  const NodeDirectory directory = co_await read_node_directory(replica.node.coordinator());
  Witnesses witnesses{{replica.name, {replica.node.options.name, replica.node.options.address}}};
  witnesses[0].standing = co_await durable_standing(replica, UINT64_MAX);
  Inquiry inquiry{.asked = {replica.name}};
  inquiry.learn(witnesses[0].standing.known);
  for (const Peer& peer : replica.roster.peers()) inquiry.waiting.try_emplace(peer.name, peer.node, peer.address);

  while (!inquiry.waiting.empty()) {
    Witness witness{inquiry.waiting.begin()->first, inquiry.waiting.begin()->second};
    inquiry.waiting.erase(witness.name);
    inquiry.asked.insert(witness.name);
    if (directory.contains(witness.where.node)) witness.where.address = directory.at(witness.where.node).address;
    try {
      auto standing = co_await ask_standing(replica, witness.name, witness.where, UINT64_MAX, kWitnessPatience);
      if (!standing) continue;
      witness.standing = *std::move(standing);
      inquiry.learn(witness.standing.known);
      witnesses.push_back(std::move(witness));
    } catch (const Error& error) {
      if (error.code() == ErrorCode::ABORTED) throw;
      inquiry.failures[witness.name] = error.message();
    }
  }
  require_all_answers(replica, inquiry);
  co_return witnesses;
}

Task<std::string> mark_at(Replica& replica, const Witness& source, uint64_t end) {
  if (source.name == replica.name) co_return replica.ledger.mark_before(end, replica.catalog);
  const auto standing = co_await ask_standing(replica, source.name, source.where, end, kWitnessPatience);
  co_return standing ? standing->mark : std::string();
}

// Those that wrote to a log that was set back, before any replica noticed.
Task<> find_diverged(Replica& replica, const Witness& source, Witnesses& witnesses) {
  for (Witness& witness : witnesses) {
    if (&witness == &source || witness.standing.mark.empty()) continue;
    const std::string mark = co_await mark_at(replica, source, witness.standing.next_index);
    witness.has_diverged = marks_differ(mark, witness.standing.mark);
  }
}

Task<SharedSchema> schema_of(const Replica& replica, const Witness& source) {
  const LogState& own = replica.ledger.state();
  if (source.name == replica.name) co_return SharedSchema{own.schema_version, own.definition};
  const PeerRequest request{.verb = PeerRequest::Verb::state};
  const PeerAnswer answer = co_await replica.ask(source.name, source.where.address, request, kWitnessPatience);
  const auto state = from_bytes<LogState>(answer.log_state);
  co_return SharedSchema{state.schema_version, state.definition};
}

// Creates what is missing of an empty table, and marks its log as lost. Gives a check that the log is still so; or
// nothing if the table has changed since it was found to have lost data.
Task<std::optional<ZnodeOp>> try_to_mark(const Replica& replica, std::optional<Znode> log) {
  Coordinator& coordinator = replica.node.coordinator();
  const TablePaths& paths = replica.paths;
  const std::optional<TablePaths> present = co_await find_table_at(coordinator, paths.root);
  if (present && present->id != paths.id) {
    throw Error(ErrorCode::REPLICA_STATUS_CHANGED,
                "{} was not restored, because ZooKeeper has another table at {}. Drop that one, or remove its replicas "
                "with SYSTEM DROP REPLICA 'NAME' FROM ZKPATH {}, and try again.",
                replica.title(), paths.root, quote_string(paths.root));
  }
  co_await ensure_path(coordinator, paths.root);
  const Names wanted{paths.live_marker(), paths.metadata(), paths.chunks(), paths.blocks(), paths.replicas()};
  const std::vector<std::optional<Znode>> znodes = co_await get_all(coordinator, wanted);
  const LogState& state = replica.ledger.state();
  const std::string metadata = metadata_to_text({state.schema_version, state.definition});
  ZnodeOps ops;
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (!znodes[i]) ops.push_back(ZnodeOp::create(wanted[i], wanted[i] == paths.metadata() ? metadata : ""));
  }

  int32_t version = log ? log->stat.version : 0;
  if (!log) {
    ops.push_back(ZnodeOp::create(paths.log(), lost_log_text(paths)));
  } else if (log->data == lost_log_text(paths)) {
    ops.push_back(ZnodeOp::check(paths.log(), version));
  } else {
    ops.push_back(ZnodeOp::set(paths.log(), lost_log_text(paths), version++));
  }
  const MultiResult result = co_await coordinator.multi(std::move(ops));
  if (!result.ok()) co_return std::nullopt;
  co_return ZnodeOp::check(paths.log(), version);
}

// Children come before their parents.
Task<> list_below(Coordinator& coordinator, std::string path, int levels, Names& paths) {
  const std::optional<Names> names = co_await coordinator.children(path);
  if (!names) co_return;
  for (const std::string& name : *names) {
    const std::string child = fmt::format("{}/{}", path, name);
    if (levels > 1) co_await list_below(coordinator, child, levels - 1, paths);
    paths.push_back(child);
  }
}

// What is left of the old log may be of another history than the one that goes on.
Task<bool> try_to_clear(Coordinator& coordinator, const TablePaths& paths, const ZnodeOp& guard) {
  Names stale;
  co_await list_below(coordinator, paths.log(), 1, stale);
  co_await list_below(coordinator, paths.chunks(), 1, stale);
  co_await list_below(coordinator, paths.blocks(), 1, stale);
  co_await list_below(coordinator, paths.replicas(), kLevelsBelowReplicas, stale);
  for (size_t next = 0; next < stale.size();) {
    ZnodeOps ops{guard};
    while (next < stale.size() && ops.size() < kRemovalsPerMulti) ops.push_back(ZnodeOp::remove(stale[next++]));
    const MultiResult result = co_await coordinator.multi(std::move(ops));
    if (!result.ok()) co_return false;
  }
  co_return true;
}

Task<bool> try_to_begin_epoch(Replica& replica, const ZnodeOp& guard) {
  Witnesses witnesses = co_await hear_all(replica);
  std::vector<Standing> standings;
  for (const Witness& witness : witnesses) standings.push_back(witness.standing);
  const Restoration plan = plan_restoration(standings);
  const Witness& source = witnesses[plan.source];
  co_await find_diverged(replica, source, witnesses);
  const SharedSchema schema = co_await schema_of(replica, source);

  const TablePaths& paths = replica.paths;
  const bool is_cleared = co_await try_to_clear(replica.node.coordinator(), paths, guard);
  if (!is_cleared) co_return false;
  ZnodeOps ops;
  ops.push_back(ZnodeOp::check(paths.live_marker()));
  ops.push_back(ZnodeOp::set(paths.log(), log_head_text(paths, plan.log.entries, plan.log.epochs), guard.version));
  ops.push_back(ZnodeOp::set(paths.metadata(), metadata_to_text(schema)));
  for (const Witness& witness : witnesses) {
    add_inactive_replica(paths, witness.name, witness.where.node, witness.where.address, ops);
    if (witness.has_diverged) ops.push_back(ZnodeOp::create(paths.diverged(witness.name)));
  }
  const MultiResult result = co_await replica.node.coordinator().multi(std::move(ops));
  if (!result.ok()) co_return false;
  log::warning("{} is restored in ZooKeeper with {} replicas, from the {} entries that replica {} has read.",
               replica.title(), witnesses.size(), plan.log.entries, source.name);
  co_return true;
}

}  // namespace

Task<> restore_table(Replica& replica) {
  Backoff backoff(20ms, 1s);
  for (int round = 0; round < kMaxRounds; ++round) {
    // Read before the survey, so that a restore by another node in between fails the mark.
    const std::optional<Znode> log = co_await replica.node.coordinator().get(replica.paths.log());
    const bool is_needed = co_await has_lost_data(replica);
    if (!is_needed) co_return;
    require_knowledge(replica);
    const std::optional<ZnodeOp> guard = co_await try_to_mark(replica, log);
    replica.active_session = 0;
    replica.log_changed.set();
    bool is_restored = false;
    if (guard) is_restored = co_await try_to_begin_epoch(replica, *guard);
    if (is_restored) co_return;
    co_await backoff.pause();
  }
  throw Error(ErrorCode::KEEPER_EXCEPTION, "{} keeps changing in ZooKeeper. Try again.", replica.paths.root);
}

Task<> await_rejoining(const Replica& replica, std::chrono::milliseconds timeout) {
  const auto has_rejoined = [&replica] { return replica.has_diverged || replica.why_read_only().empty(); };
  return await_condition(replica, has_rejoined, timeout);
}

}  // namespace varve
