#include "ddl/distributed/worker.h"

#include <algorithm>

#include "core/counters.h"
#include "ddl/distributed/trimmer.h"
#include "ddl/healing/healer.h"
#include "replication/node/node.h"

namespace varve {
namespace {

Task<> announce(Coordinator& coordinator, const DdlPaths& paths, const std::string& node) {
  const std::string marker = paths.active(node);
  std::vector<Task<MultiResult>> writes;
  writes.push_back(create_ddl_folders(coordinator, paths));
  writes.push_back(apply_op(coordinator, ZnodeOp::create(marker, "", ZnodeMode::ephemeral)));
  const auto results = co_await when_all(std::move(writes));
  if (!results.back().ok()) co_await claim_ephemeral(coordinator, marker);
}

}  // namespace

Task<> DdlWorker::run() {
  Scope* scope = co_await CurrentScope();
  const Event too_long;
  scope->spawn(keep_ddl_queue_trimmed(host_.coordinator, host_.config, too_long));
  scope->spawn(owed_.keep_forgetting_finished());
  const std::function<Task<>()> round = [&] { return follow_once(too_long); };
  while (true) co_await retry_until_done("Distributed DDL", round);
}

Task<> DdlWorker::follow_once(Event too_long) {
  co_await host_.node.await_registration();
  const Event changed;
  const int64_t session = host_.coordinator.session();
  const std::optional<ZnodeStat> queue = co_await host_.coordinator.exists(std::string(kDdlQueuePath), changed);
  if (!queue) {
    if (session == session_) co_await sleep_for(kPauseAfterRemoval);
    co_return co_await ensure_path(host_.coordinator, std::string(kDdlQueuePath));
  }
  // Either may mean a coordinator that has lost data, and gives out the same numbers again.
  if (session != session_ || queue->created_zxid != queue_zxid_) {
    co_await owed_.queue_lost_again();
    passed_.clear();
    session_ = session;
    queue_zxid_ = queue->created_zxid;
  }

  auto names = co_await list_ddl_queue(host_.coordinator, changed);
  const bool needs_trimming = names.size() > kKeptDdlEntries;
  names.erase(names.begin(), std::upper_bound(names.begin(), names.end(), passed_));
  co_await catch_up(std::move(names));
  if (needs_trimming) too_long.set();
  co_await changed.wait();
}

Task<> DdlWorker::catch_up(std::vector<std::string> names) {
  counters::set(counters::Gauge::pending_ddl_tasks, names.size());
  if (names.empty()) co_return;
  co_await healer_.await_round();
  std::vector<std::string> markers;
  markers.reserve(names.size());
  for (const std::string& name : names) markers.push_back(DdlPaths(name).finished(host_.node.options.name));
  // The markers are read first, so an entry that is trimmed in between is not taken for an unfinished one.
  const auto finished = co_await get_all(host_.coordinator, std::move(markers));
  std::vector<std::string> unmarked;
  for (size_t i = 0; i < names.size(); ++i) {
    if (!finished[i]) unmarked.push_back(names[i]);
  }

  const auto entries = co_await read_ddl_entries(host_.coordinator, std::move(unmarked));
  size_t pending = entries.size();
  for (const QueuedDdl& queued : entries) {
    counters::set(counters::Gauge::pending_ddl_tasks, pending--);
    if (queued.entry.lists(host_.node.options.name)) co_await perform(queued);
    passed_ = queued.name;
  }
  counters::set(counters::Gauge::pending_ddl_tasks, 0);
  passed_ = names.back();
}

Task<> DdlWorker::perform(const QueuedDdl& queued) {
  const Semaphore::Permit turn = co_await turn_.acquire();
  const DdlPaths paths(queued.name);
  const std::string& node = host_.node.options.name;

  // The statement need not wait for the announcement: its own requests to the coordinator are applied later.
  std::optional<DdlOutcome> outcome;
  std::vector<Task<>> steps;
  steps.push_back(announce(host_.coordinator, paths, node));
  steps.push_back(store_result(run_ddl_entry(host_, queued), outcome));
  co_await when_all(std::move(steps));
  co_await owed_.add(queued);
  co_await healer_.await_round();

  const ZnodeOps finish = {ZnodeOp::remove(paths.active(node)), ZnodeOp::create(paths.finished(node), outcome->text())};
  co_await apply_or_throw(host_.coordinator, finish);
  counters::add(counters::Event::finished_ddl_tasks);
}

}  // namespace varve
