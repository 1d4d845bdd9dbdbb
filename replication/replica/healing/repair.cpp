// Fetches a damaged part again, and swaps it in with the record that sets the damaged one aside.
#include "core/error.h"
#include "core/log.h"
#include "query/engines/merge_tree_base.h"
#include "query/repair/set_aside.h"
#include "replication/node/node.h"
#include "replication/replica/fetch.h"
#include "replication/replica/healing/healing.h"
#include "storage/catalog/damage_watch.h"

namespace varve {
namespace {

using namespace std::chrono_literals;
using Health = DataFile::Health;

constexpr auto kPauseBetweenTries = 1s;
constexpr auto kQueryPatience = 2s;

std::vector<ActivePart> damaged_parts(const Replica& replica) {
  std::vector<ActivePart> parts;
  for (const auto& [name, file] : replica.shelf.visible()) {
    if (file && file->health() == Health::damaged) parts.push_back({name, file});
  }
  return parts;
}

// No query sees these, so nothing else checks them. Whoever still needs one obtains it again.
Task<> drop_damaged_spares(Replica& replica) {
  const std::map<PartName, DataFilePtr> spares = replica.shelf.spares();
  for (const auto& spare : spares) {
    const DataFilePtr& file = spare.second;
    if (!file || file->health() == Health::sound) continue;
    if (file->health() == Health::suspect) co_await on_worker([&] { file->check(); });
    if (file->health() != Health::damaged) continue;
    replica.shelf.drop_spare(spare.first);
    replica.announce();
  }
}

Task<> repair(Replica& replica, const ActivePart& damaged) {
  const LogParts& logged = replica.ledger.state().parts;
  const LogPart part = logged.contains(damaged.name) ? logged.at(damaged.name) : LogPart{damaged.name};
  const DataFilePtr file = co_await fetch_whole_part(replica, part);
  if (!file) throw Error(ErrorCode::NO_REPLICA_HAS_PART, "The other replica's part has no rows.");

  const Semaphore::Permit turn = co_await replica.journal_turn.acquire();
  if (replica.shelf.find_visible(damaged.name) != damaged.file) co_return;
  Transaction record;
  const DetachedPart old{damaged, replica.node.unix_time(), *replica.storage.current_state()->definition};
  set_aside(replica.catalog, replica.local_id, {old, std::string(kBrokenReason), "It is damaged."}, record);
  record.add_part(replica.local_id, damaged.name, file);
  co_await on_worker([&] { replica.catalog.commit(record); });
  replica.shelf.replace_visible(damaged.name, file);
  log::warning("{}: the damaged part {} is set aside, and another replica's copy has its place.", replica.title(),
               damaged.name.text());
}

Task<> repair_all(Replica& replica) {
  const std::vector<ActivePart> parts = damaged_parts(replica);
  if (parts.empty() && replica.repair_failures.empty()) co_return;
  std::map<PartName, std::string> failures;
  for (const ActivePart& part : parts) {
    replica.is_repairing = !replica.repair_failures.contains(part.name);
    try {
      co_await repair(replica, part);
    } catch (const Error& error) {
      failures[part.name] = error.message();
    }
  }
  replica.is_repairing = false;
  if (std::exchange(replica.repair_failures, failures) != failures || failures.empty()) replica.announce();
}

}  // namespace

Task<> keep_repairing(Replica& replica) {
  const Event changed;
  const std::shared_ptr<void> subscription =
      replica.catalog.damage_watch().subscribe(setter_for_any_thread(changed, *replica.node.runtime.loop));
  const std::string what = "Cannot check a part of " + replica.paths.root;
  while (true) {
    changed.reset();
    co_await retry_until_done(what, [&] { return drop_damaged_spares(replica); });
    co_await repair_all(replica);
    if (replica.repair_failures.empty() && damaged_parts(replica).empty()) {
      co_await changed.wait();
    } else {
      co_await changed.wait_for(kPauseBetweenTries);
    }
  }
}

Task<> await_repair(const Replica& replica) {
  co_await replica.wait_until([&] { return !replica.is_repairing; }, kQueryPatience);
}

std::string describe_damage(const Replica& replica) {
  if (replica.repair_failures.empty()) return "";
  const auto& [name, failure] = *replica.repair_failures.begin();
  const size_t others = replica.repair_failures.size() - 1;
  return fmt::format(
      "Part {0} is damaged{1}, so queries that read it fail. {2} Start a replica that has it, restore its file from a "
      "backup, or give up its rows with ALTER TABLE ... DETACH PART '{0}'.",
      name.text(), others == 0 ? "" : fmt::format(", and so are {} more", others), failure);
}

}  // namespace varve
