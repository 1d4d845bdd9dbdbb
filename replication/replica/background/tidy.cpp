// Trims the log and the identities in the coordinator, and gives up files that nothing needs any more.
#include <algorithm>

#include "replication/node/node.h"
#include "replication/replica/background/background.h"
#include "replication/replica/membership.h"
#include "replication/replica/replica.h"
#include "replication/replica/statements/plain_parts.h"

namespace varve {
namespace {

using namespace std::chrono_literals;

constexpr auto kTidyPause = 2s;
constexpr auto kAbandonedArrivalTime = 1min;
constexpr uint64_t kEntriesPerTrim = 100;

// The indexes below which this replica has trimmed.
struct Trimmed {
  uint64_t log = 0;
  uint64_t chunks = 0;
  uint64_t blocks = 0;
};

Task<> remove_unused_files(Replica& replica) {
  const auto too_old = replica.node.runtime.clock.monotonic() - kAbandonedArrivalTime;
  std::erase_if(replica.arrivals, [&](const auto& arrival) { return arrival.second.last_piece < too_old; });
  std::vector<DataFilePtr> files = replica.shelf.take_expired_spares(replica.ledger.queue());
  if (!files.empty()) co_await on_worker([&] { files.clear(); });
}

// An empty proposal comes after every commit of this node, whatever its outcome. A file that is still held when all
// the entries before it are done was never committed, or was merged in a gap that an adoption skipped.
Task<> release_uncommitted_files(Replica& replica) {
  const std::vector<uint64_t> expired = replica.shelf.expired_holds();
  if (expired.empty() || replica.ledger.queue().has_before(replica.ledger.log_pointer(), false)) co_return;
  Proposal barrier;
  barrier.draft = [](LogDraft& /*draft*/) {};
  const uint64_t end = co_await replica.node.appender.append(replica, std::move(barrier));
  const bool is_done = co_await replica.wait_until([&] { return replica.ledger.has_done_before(end); }, 1s);
  if (!is_done) co_return;

  std::vector<uint64_t> unused;  // A statement that is trying again holds its files anew.
  std::ranges::set_intersection(expired, replica.shelf.expired_holds(), std::back_inserter(unused));
  Transaction record;
  for (const uint64_t checksum : unused) {
    const bool was_committed = replica.node.appender.receipts().has(replica.local_id, checksum);
    (was_committed ? show_plain_parts : drop_plain_parts)(replica, checksum, record);
  }
  co_await replica.shelf.release(std::move(unused), std::move(record));
}

Task<> trim(const Replica& replica, std::string parent, uint64_t end, uint64_t& trimmed) {
  const bool is_trimmed = co_await remove_numbered_children(replica.node.coordinator(), std::move(parent), end,
                                                            replica.paths.live_marker());
  if (is_trimmed) trimmed = end;
}

Task<> tidy(Replica& replica, Trimmed& trimmed) {
  co_await remove_unused_files(replica);
  if (!replica.why_read_only().empty()) co_return;
  co_await release_uncommitted_files(replica);

  const uint64_t kept = replica.node.options.kept_log_entries;
  const uint64_t log_start = std::max(replica.reported ? replica.reported->log_pointer : 0, kept) - kept;
  if (log_start >= trimmed.log + std::min(kEntriesPerTrim, kept)) {
    co_await trim(replica, replica.paths.log(), log_start, trimmed.log);
  }
  if (trimmed.log > trimmed.chunks) co_await trim(replica, replica.paths.chunks(), trimmed.log, trimmed.chunks);

  const LogState& state = replica.ledger.state();
  const auto& inserts = state.recent_inserts.passing();
  const uint64_t blocks_start = inserts.empty() ? state.next_index : inserts.begin()->first;
  const uint64_t step = inserts.size() < kEntriesPerTrim ? 1 : kEntriesPerTrim;
  if (blocks_start >= trimmed.blocks + step)
    co_await trim(replica, replica.paths.blocks(), blocks_start, trimmed.blocks);
}

}  // namespace

Task<> keep_tidying(Replica& replica) {
  const std::string what = "Cannot tidy " + replica.paths.root;
  Trimmed trimmed;
  for (uint64_t seen = 0;;) {
    if (!replica.shelf.has_expiring_files() && replica.arrivals.empty()) co_await replica.await_change(seen);
    co_await sleep_for(kTidyPause);
    co_await retry_until_done(what, [&] { return tidy(replica, trimmed); });
  }
}

}  // namespace varve
