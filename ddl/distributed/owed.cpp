#include "ddl/distributed/owed.h"

#include <algorithm>

#include "core/log.h"
#include "ddl/distributed/initiator.h"
#include "replication/async/scope.h"
#include "replication/log/line_reader.h"
#include "storage/catalog/catalog.h"

namespace varve {
namespace {

using namespace std::chrono_literals;

// The time, the first name and the id follow, so the keys are in the queue's order. The value is the entry's present
// name on a line, and its text.
constexpr std::string_view kKeyPrefix = "ddl/v1/owed/";

constexpr auto kSubmitPatience = 5s;
constexpr auto kFirstPause = 1s;
constexpr auto kLongestPause = 1min;

struct Owed {
  std::string key;
  std::string name;
  DdlEntry entry;
};

Owed parse_owed(const std::string& key, const CatalogEntry& stored) {
  LineReader in(stored.value, "A statement that is kept for other hosts");
  const std::string name(in.line());
  return {key, name, DdlEntry::parse(in.rest()).value_or(DdlEntry())};
}

Task<> save(Catalog& catalog, const Owed& owed) {
  Transaction record;
  record.put(kServerScope, owed.key, fmt::format("{}\n{}", owed.name, owed.entry.text()));
  co_await on_worker([&] { catalog.commit(record, Durability::deferred); });
}

enum class Fate { queued, removed, lost };

// An entry that was trimmed or abandoned leaves its number used. A queue that has lost data gives it out again.
Task<Fate> fate_of(Coordinator& coordinator, const Owed& owed) {
  const std::vector<std::string> wanted{std::string(kDdlQueuePath), DdlPaths(owed.name).entry()};
  const std::vector<std::optional<Znode>> znodes = co_await get_all(coordinator, wanted);
  if (znodes[1])
    co_return DdlEntry::parse(znodes[1]->data).value_or(DdlEntry()).id == owed.entry.id ? Fate::queued : Fate::lost;
  if (!znodes[0]) co_return Fate::lost;
  const uint64_t ever_created =
      (static_cast<uint64_t>(znodes[0]->stat.children_version) + znodes[0]->stat.child_count) / 2;
  co_return sequence_number(owed.name).value_or(0) < ever_created ? Fate::removed : Fate::lost;
}

Task<bool> is_settled(Coordinator& coordinator, const Owed& owed) {
  const auto progress = co_await read_ddl_progress(coordinator, DdlPaths(owed.name), owed.entry.hosts);
  const Fate fate = co_await fate_of(coordinator, owed);
  const auto has_finished = [](const HostProgress& host) { return host.outcome.has_value(); };
  co_return fate == Fate::removed || (fate == Fate::queued && std::ranges::all_of(progress, has_finished));
}

}  // namespace

Task<> OwedEntries::add(const QueuedDdl& queued) {
  if (queued.entry.hosts.size() < 2 || queued.entry.id.empty() || queued.entry.version != DdlEntry::kVersion) co_return;
  const Semaphore::Permit turn = co_await turn_.acquire();
  Owed owed{fmt::format("{}{:020}-{}-{}", kKeyPrefix, queued.created_ms, queued.name, queued.entry.id), queued.name,
            queued.entry};
  owed.entry.first_queued_ms = queued.created_ms;
  for (const auto& [key, stored] :
       catalog_.entries(kServerScope, fmt::format("{}{:020}-", kKeyPrefix, queued.created_ms))) {
    if (key.ends_with(queued.entry.id)) owed.key = key;
  }
  co_await save(catalog_, owed);
  added_.set();
}

Task<> OwedEntries::queue_lost_again() {
  const Semaphore::Permit turn = co_await turn_.acquire();
  const std::map<std::string, CatalogEntry> all = catalog_.entries(kServerScope, kKeyPrefix);
  if (all.empty()) co_return;
  const Owed newest = parse_owed(all.rbegin()->first, all.rbegin()->second);
  const Fate newest_fate = co_await fate_of(coordinator_, newest);
  if (newest_fate != Fate::lost) co_return;  // What is lost is always the end of the queue.

  for (const auto& item : all) {
    Owed owed = parse_owed(item.first, item.second);
    const Fate fate = co_await fate_of(coordinator_, owed);
    if (fate != Fate::lost) continue;
    const std::string old_name = owed.name;
    owed.name = co_await submit_ddl(coordinator_, owed.entry, kSubmitPatience);
    co_await save(catalog_, owed);
    log::warning("ZooKeeper lost {}, which a host may not have run, so it is queued again as {}.", old_name, owed.name);
  }
}

Task<> OwedEntries::forget_finished() {
  co_await await_session(coordinator_);
  const std::map<std::string, CatalogEntry> all = catalog_.entries(kServerScope, kKeyPrefix);
  Transaction record;
  for (const auto& item : all) {
    const Owed owed = parse_owed(item.first, item.second);
    const bool is_done = co_await is_settled(coordinator_, owed);
    if (is_done) record.erase(kServerScope, owed.key);
  }
  if (!record.empty()) co_await on_worker([&] { catalog_.commit(record); });
}

// The pauses grow while a host stays away.
Task<> OwedEntries::keep_forgetting_finished() {
  const std::function<Task<>()> round = [this] { return forget_finished(); };
  while (true) {
    added_.reset();
    for (Backoff backoff(kFirstPause, kLongestPause); !catalog_.entries(kServerScope, kKeyPrefix).empty();) {
      co_await backoff.pause();
      co_await retry_until_done("Cannot learn which statements all hosts have finished", round);
    }
    co_await added_.wait();
  }
}

}  // namespace varve
