// Writes log_pointer and queue/, for peers to choose a source by and for people to read. Recovery never reads them.
#include "core/error.h"
#include "replication/node/node.h"
#include "replication/replica/background/background.h"
#include "replication/replica/replica.h"
#include "storage/catalog/catalog.h"

namespace varve {
namespace {

using namespace std::chrono_literals;

constexpr auto kPauseBetweenReports = 100ms;

// These keep a report within one transaction.
constexpr size_t kMaxReportedEntries = 300;
constexpr size_t kMaxReportedParts = 10;

std::string queue_entry_text(const QueueEntry& entry) {
  std::string text = fmt::format("source replica: {}\n{}\n", entry.source_replica, entry_kind_name(entry.kind));
  for (size_t i = 0; i < entry.adds.size() && i < kMaxReportedParts; ++i) text += entry.adds[i].name.text() + '\n';
  return text;
}

Replica::Report current_report(const Ledger& ledger) {
  Replica::Report report{ledger.log_pointer()};
  for (const auto& [index, entry] : ledger.queue().entries()) {
    if (index >= report.log_pointer || report.queue.size() == kMaxReportedEntries) break;
    report.queue.insert(index);
  }
  return report;
}

Task<std::set<uint64_t>> read_reported_queue(const Replica& replica) {
  const auto names = co_await replica.node.coordinator().children(replica.paths.queue(replica.name));
  std::set<uint64_t> indexes;
  for (const std::string& name : names.value_or(std::vector<std::string>())) {
    if (const std::optional<uint64_t> index = sequence_number(name)) indexes.insert(*index);
  }
  co_return indexes;
}

ZnodeOps report_ops(const Replica& replica, const std::set<uint64_t>& old_queue, const Replica::Report& report) {
  const auto path_of = [&](uint64_t index) {
    return replica.paths.queue(replica.name) + sequence_name("/queue-", index);
  };
  ZnodeOps ops;
  ops.push_back(ZnodeOp::check(replica.paths.live_marker()));
  ops.push_back(ZnodeOp::set(replica.paths.log_pointer(replica.name), std::to_string(report.log_pointer)));
  for (const uint64_t index : old_queue) {
    if (!report.queue.contains(index)) ops.push_back(ZnodeOp::remove(path_of(index)));
  }
  for (const uint64_t index : report.queue) {
    if (old_queue.contains(index)) continue;
    ops.push_back(ZnodeOp::create(path_of(index), queue_entry_text(replica.ledger.queue().entries().at(index))));
  }
  return ops;
}

}  // namespace

Task<> report_progress(Replica& replica) {
  const Semaphore::Permit turn = co_await replica.report_turn.acquire();
  if (!replica.is_active() || replica.is_leaving || replica.reported == current_report(replica.ledger)) co_return;

  std::optional<Replica::Report> old_report = std::exchange(replica.reported, std::nullopt);
  if (!old_report) {
    old_report = Replica::Report();
    old_report->queue = co_await read_reported_queue(replica);
  }
  Replica::Report report = current_report(replica.ledger);
  ZnodeOps ops = report_ops(replica, old_report->queue, report);

  // A report promises that the journal is durable up to there, so the log may be trimmed by it.
  co_await on_worker([&] { replica.catalog.commit(Transaction()); });
  co_await apply_or_throw(replica.node.coordinator(), std::move(ops));
  replica.reported = std::move(report);
}

Task<> keep_reporting(Replica& replica) {
  const std::string what = "Cannot report the progress of " + replica.paths.replica(replica.name);
  for (uint64_t seen = 0;;) {
    co_await replica.await_change(seen);
    if (replica.reported == current_report(replica.ledger)) continue;
    co_await retry_until_done(what, [&] { return report_progress(replica); });
    if (replica.reported) co_await sleep_for(kPauseBetweenReports);
  }
}

}  // namespace varve
