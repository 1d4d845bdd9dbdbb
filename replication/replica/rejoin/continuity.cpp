#include "replication/replica/rejoin/continuity.h"

#include <algorithm>

#include "core/error.h"
#include "core/log.h"
#include "replication/node/node.h"
#include "replication/replica/rejoin/standing.h"
#include "replication/replica/replica.h"

namespace varve {
namespace {

using namespace std::chrono_literals;

constexpr auto kPeerPatience = 500ms;

using Standings = std::map<std::string, Standing>;  // By replica.

Task<> add_standing(const Replica& replica, std::string name, KnownReplica peer, Standings& standings) {
  try {
    std::optional<Standing> standing = co_await ask_standing(replica, name, peer, 0, kPeerPatience);
    standings[name] = std::move(standing).value_or(Standing());
  } catch (const Error& error) {
    if (error.code() == ErrorCode::ABORTED) throw;
  }
}

struct Survey {
  std::optional<LogHead> head;  // Nothing if a znode is missing, or the log is marked as lost.
  bool is_behind = false;
  Standings standings;  // Of those that answered.
};

// A replica that was away has no way to see that the log was set back, but to ask. The log is read after the answers.
Task<Survey> survey_log(const Replica& replica) {
  const Standing own = standing_of(replica);
  Standings standings{{replica.name, own}};
  std::vector<Task<>> questions;
  for (const auto& [name, peer] : own.known) questions.push_back(add_standing(replica, name, peer, standings));
  co_await when_all(std::move(questions));

  const TablePaths& paths = replica.paths;
  const std::vector<std::string> wanted{paths.live_marker(), paths.metadata(), paths.chunks(),
                                        paths.blocks(),      paths.replicas(), paths.log()};
  co_await replica.node.coordinator().sync();
  const std::vector<std::optional<Znode>> znodes = co_await get_all(replica.node.coordinator(), wanted);
  const auto is_missing = [](const std::optional<Znode>& znode) { return !znode; };
  if (std::ranges::any_of(znodes, is_missing) || !is_live_log(paths, znodes.back())) co_return Survey();

  const LogHead head = log_head_from(paths, znodes.back());
  const auto is_ahead = [&](const auto& answer) { return kinship(answer.second, head) == Kinship::log_is_behind; };
  co_return Survey{head, std::ranges::any_of(standings, is_ahead), standings};
}

// The check of the version proves that `head` was no stale read.
Task<> mark_as_lost(const Replica& replica, LogHead head) {
  const TablePaths& paths = replica.paths;
  ZnodeOps ops;
  ops.push_back(ZnodeOp::check(paths.live_marker()));
  ops.push_back(ZnodeOp::set(paths.log(), lost_log_text(paths), head.version));
  co_await apply_or_throw(replica.node.coordinator(), std::move(ops));
  log::error("{}: the log in ZooKeeper has only {} entries, and a replica has read more. ZooKeeper has lost data.",
             replica.title(), head.entries);
  fail_table_is_gone(paths);
}

Task<> verify_last_entry(Replica& replica) {
  const uint64_t end = replica.ledger.state().next_index;
  const std::string own_mark = replica.ledger.mark_before(end, replica.catalog);
  if (own_mark.empty()) co_return;
  const std::optional<Znode> last = co_await replica.node.coordinator().get(replica.paths.entry(end - 1));
  if (last && marks_differ(own_mark, entry_mark(end - 1, entry_from_text(last->data)))) fail_diverged(replica);
}

void forget_log_head(Replica& replica, uint64_t end) {
  replica.log_head = {};
  replica.is_log_head_stale = true;
  replica.ledger.limit_end(end);
  replica.unpublished.set();
}

}  // namespace

Task<> verify_log(Replica& replica) {
  const Survey survey = co_await survey_log(replica);
  if (!survey.head) fail_table_is_gone(replica.paths);
  if (survey.is_behind) co_await mark_as_lost(replica, *survey.head);
  if (survey.head->epochs != replica.epochs) co_await follow_epochs(replica, *survey.head);
  co_await verify_last_entry(replica);
  forget_log_head(replica, survey.head->entries);
}

Task<> follow_epochs(Replica& replica, LogHead head) {
  const Standing own = standing_of(replica);
  const Kinship found = kinship(own, head);
  if (found == Kinship::log_is_behind) co_await mark_as_lost(replica, head);
  const auto verdict = co_await replica.node.coordinator().exists(replica.paths.diverged(replica.name));
  if (found == Kinship::diverged || (verdict && own.next_index > 0)) fail_diverged(replica);

  co_await save_epochs(replica, head.epochs);
  forget_log_head(replica, head.entries);
  log::info("{} follows its restored log, which goes on from entry {}.", replica.title(), head.epochs.back());
  for (const auto& [path, listed] : replica.node.replicas) {
    if (const std::shared_ptr<Replica> other = listed.lock()) other->announce();  // It may have orphans now.
  }
}

Task<bool> has_lost_data(const Replica& replica) {
  const Survey survey = co_await survey_log(replica);
  if (!survey.head || survey.is_behind) co_return true;

  // Those that had read the trimmed entries may all be gone.
  const auto has_answered = [&](const Peer& peer) { return survey.standings.contains(peer.name); };
  if (!std::ranges::all_of(replica.roster.peers(), has_answered)) co_return false;
  uint64_t furthest = 0;
  for (const auto& answer : survey.standings) furthest = std::max(furthest, answer.second.next_index);
  if (furthest >= survey.head->entries) co_return false;
  const std::optional<ZnodeStat> next = co_await replica.node.coordinator().exists(replica.paths.entry(furthest));
  co_return !next;
}

void fail_diverged(Replica& replica) {
  replica.has_diverged = true;
  throw Error(ErrorCode::TABLE_IS_READ_ONLY,
              "ZooKeeper lost commits that this replica has read, and the other replicas went on without them. It is "
              "about to set its rows aside and fetch the table anew.");
}

}  // namespace varve
