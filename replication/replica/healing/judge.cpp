// Logs the loss of parts that no replica can give, so that the queue, merges and ALTERs go on. Orphans
// are withdrawn in the same way.
#include <algorithm>
#include <list>

#include "core/error.h"
#include "core/log.h"
#include "query/repair/salvage.h"
#include "replication/node/node.h"
#include "replication/replica/background/joint_step.h"
#include "replication/replica/background/orphans.h"
#include "replication/replica/fetch.h"
#include "replication/replica/healing/census.h"
#include "replication/replica/healing/healing.h"
#include "replication/replica/statements/copy.h"
#include "replication/replica/statements/statements.h"

namespace varve {
namespace {

using namespace std::chrono_literals;

// A part that moves between two replicas while they are asked can be missed once, but not twice.
constexpr auto kPauseBetweenCensuses = 500ms;

// One table's side of a loss. An INSERT with views is lost in all its tables or in none.
struct Case {
  explicit Case(std::shared_ptr<Replica> given)
      : replica(std::move(given)),
        table(replica->storage.shared_from_this()),
        facts{replica->ledger.queue(), replica->ledger.state().next_index} {}
  Case(const Case&) = delete;

  // What was not committed is left to tidy.cpp.
  ~Case() {
    for (const PartFile& file : files) replica->shelf.let_go(file.checksum);
  }

  const std::shared_ptr<Replica> replica;
  const TablePtr table;  // Keeps the replica's storage through a DROP.
  LossFacts facts;
  Orphans orphans;
  LossPlan plan;
  PreparedLoss prepared;
  std::vector<PartFile> files;
};
using Cases = std::list<Case>;

bool can_judge(const Replica& replica) {
  return replica.is_active() && !replica.is_leaving && replica.follow_failure.empty();
}

bool is_stuck(const Replica& replica) {
  return may_have_orphans(replica) || std::ranges::any_of(replica.pursuits, [&](const auto& item) {
           return item.second.has_job && !item.second.last_failure.empty();
         });
}

Cases::iterator find_case(Cases& cases, const Sibling& entry) {
  return std::ranges::find(cases, entry.table_id, [](const Case& one) { return one.replica->paths.id; });
}

std::vector<Sibling> remaining_siblings(const Case& one, uint64_t index) {
  std::vector<Sibling> siblings = one.facts.queue.entries().at(index).siblings;
  if (const auto orphan = one.orphans.find(index); orphan != one.orphans.end()) {
    std::erase_if(siblings, [&](const Sibling& sibling) { return orphan->second.contains(sibling.table_id); });
  }
  return siblings;
}

// Returns whether that is news.
bool make_void(Cases& cases, const Sibling& entry) {
  const auto owner = find_case(cases, entry);
  if (owner == cases.end()) return false;
  if (entry.index >= owner->facts.end) throw Error(ErrorCode::NO_REPLICA_HAS_PART, "A view's table is behind its log.");
  return owner->facts.void_entries.insert(entry.index).second;
}

void make_orphans_void(Case& one) {
  const auto& entries = one.facts.queue.entries();
  std::erase_if(one.orphans, [&](const auto& orphan) {
    return orphan.first >= one.facts.end || !entries.contains(orphan.first) ||
           is_withdrawn(*one.replica, entries.at(orphan.first));
  });
  for (const auto& [index, tables] : one.orphans) one.facts.void_entries.insert(index);
}

// Only a loss that names its part ends an orphan's wait, so a merged part that must keep its rows is written anew.
void cover_orphan(Case& one, const QueueEntry& orphan) {
  for (const LogPart& added : orphan.adds) {
    const auto covers_it = [&](const PartName& name) { return name.covers(added.name); };
    if (std::ranges::any_of(one.plan.casualties, covers_it, &LossPlan::Casualty::part)) continue;
    for (const auto& [name, part] : one.replica->ledger.state().parts) {
      if (covers_it(name)) one.plan.casualties.push_back({name, {part}});
    }
  }
}

// Its writer would have read the whole commit before it answered, so the INSERT has merely failed, and no rows are
// lost.
void leave_unreported(Case& one, uint64_t index) {
  const auto entry = one.facts.queue.entries().find(index);
  if (entry == one.facts.queue.entries().end() || entry->second.kind != EntryKind::insert) return;
  for (const LogPart& part : entry->second.adds) one.plan.lost.erase(part.name);
}

void finish_withdrawals(Cases& cases, Case& one) {
  for (const auto& [index, tables] : one.orphans) {
    cover_orphan(one, one.facts.queue.entries().at(index));
    leave_unreported(one, index);
    for (const Sibling& sibling : remaining_siblings(one, index)) {
      if (const auto owner = find_case(cases, sibling); owner != cases.end()) leave_unreported(*owner, sibling.index);
    }
  }
}

void plan_all(Cases& cases) {
  for (Case& one : cases) {
    one.facts.void_entries.clear();
    make_orphans_void(one);
  }
  for (bool has_spread = true; std::exchange(has_spread, false);) {
    for (Case& one : cases) {
      one.plan = plan_loss(one.facts);
      for (const uint64_t index : one.plan.entries) {
        has_spread |= one.facts.void_entries.insert(index).second;
        for (const Sibling& sibling : remaining_siblings(one, index)) has_spread |= make_void(cases, sibling);
      }
    }
  }
  for (Case& one : cases) finish_withdrawals(cases, one);
}

// Whether rows of a void entry went into a part that was logged too late for the census. The plan would spare them.
bool is_overtaken(const Case& one) {
  const auto& entries = one.facts.queue.entries();
  const auto has_void_rows = [&](const LogPart& part) {
    const auto is_in_it = [&](const LogPart& added) { return part.name.covers(added.name); };
    return std::ranges::any_of(one.facts.void_entries, [&](uint64_t index) {
      return entries.contains(index) && std::ranges::any_of(entries.at(index).adds, is_in_it);
    });
  };
  return std::any_of(entries.lower_bound(one.facts.end), entries.end(),
                     [&](const auto& late) { return std::ranges::any_of(late.second.adds, has_void_rows); });
}

// The plans of all the cases. None if nothing is lost, or if it is not for this replica to say now.
Task<std::vector<LossPlan>> examine(Cases& cases) {
  for (Case& one : cases) {
    one.orphans = co_await find_orphans(*one.replica);
    one.facts.all = co_await take_census(*one.replica);
  }
  plan_all(cases);
  std::vector<LossPlan> plans;
  for (const Case& one : cases) {
    const bool peer_knows_more = is_adopting(one.facts.queue) && !one.facts.all.is_adopting;
    if (one.facts.all.is_receiving || peer_knows_more || is_overtaken(one)) co_return std::vector<LossPlan>();
    plans.push_back(one.plan);
  }
  if (std::ranges::all_of(plans, &LossPlan::empty)) plans.clear();
  co_return plans;
}

Task<DataFilePtr> salvage(Replica& replica, const std::vector<LogPart>& survivors) {
  const auto definition =
      std::make_shared<const TableDefinition>(definition_from_text(replica.ledger.state().definition));
  std::vector<ActivePart> inputs;
  for (const LogPart& part : survivors) {
    std::optional<DataFilePtr> file = replica.shelf.find(part);
    if (!file) file = co_await fetch_whole_part(replica, part);
    if (*file) inputs.push_back({part.name, *file});
  }
  const auto execution = std::make_shared<Execution>(replica.node.resources.pool, 1);
  const uint64_t registration = replica.scope.on_cancel([execution] { execution->cancel(); });
  DataFilePtr salvaged = co_await on_worker([&] {
    const BudgetScope budget(replica.node.resources.memory);
    return salvage_parts(replica.storage, definition, inputs, *execution);
  });
  replica.scope.forget(registration);
  co_return salvaged;
}

// The identity's znode names the first part of its INSERT.
Task<> forget_older_inserts(Case& one) {
  const Replica& replica = *one.replica;
  const RecentInserts& recent = replica.ledger.state().recent_inserts;
  std::vector<std::string> paths;
  std::vector<uint64_t> indexes;
  const auto list = [&](const RecentInserts::ByIndex& records) {
    for (const auto& [index, record] : records) {
      paths.push_back(replica.paths.block(record.block_id, index));
      indexes.push_back(index);
    }
  };
  list(recent.passing());
  list(recent.lasting());
  const std::vector<std::optional<Znode>> znodes = co_await get_all(replica.node.coordinator(), std::move(paths));
  for (size_t i = 0; i < znodes.size(); ++i) {
    const std::optional<PartName> first = znodes[i] ? PartName::parse(znodes[i]->data) : std::nullopt;
    if (first && loses_rows_of(one.plan, *first)) one.prepared.forgotten_inserts.push_back(indexes[i]);
  }
}

Task<> prepare(Case& one) {
  Replica& replica = *one.replica;
  one.prepared.lost.assign(one.plan.lost.begin(), one.plan.lost.end());
  one.prepared.forgotten_inserts.assign(one.plan.entries.begin(), one.plan.entries.end());
  if (one.plan.has_unknown_inserts) co_await forget_older_inserts(one);
  for (const LossPlan::Casualty& casualty : one.plan.casualties) {
    one.prepared.sources.push_back(casualty.part);
    const DataFilePtr file = co_await salvage(replica, casualty.survivors);
    if (!file) continue;
    const PartFile salvaged = co_await on_worker([&] { return describe_file(file); });
    one.files.push_back(salvaged);
    one.prepared.replacements.push_back({PartName::merged({&casualty.part, 1}), salvaged.bytes, salvaged.checksum});
  }
  if (one.files.empty()) co_return;
  std::vector<Peer> holders;
  co_await make_copies(replica, one.files, Quorum(), holders);
  co_await replica.shelf.hold(one.files, Shelf::Writer::this_server);
}

// No name is ever used twice, so if the log still has every part, nothing has happened to them since the census.
Task<> log_losses(Cases& cases) {
  cases.remove_if([](const Case& one) { return one.plan.empty(); });
  JointProposal proposal;
  for (Case& one : cases) {
    co_await prepare(one);
    proposal.replicas.push_back(one.replica);
  }
  proposal.draft = [&](const std::vector<LogDraft*>& drafts) {
    auto draft = drafts.begin();
    for (const Case& one : cases) {
      if ((*draft++)->fits({.sources = one.prepared.sources})) continue;
      throw Error(ErrorCode::NO_SUCH_DATA_PART, "The table has changed meanwhile. Try again.");
    }
    draft = drafts.begin();
    for (const Case& one : cases) (*draft++)->add_loss(one.prepared);
  };
  co_await cases.front().replica->node.appender.append(std::move(proposal));
  for (const Case& one : cases) {
    for (const auto& [index, tables] : one.orphans) {
      log::warning("{}: entry {} is withdrawn, since ZooKeeper lost what its statement wrote to another table.",
                   one.replica->title(), index);
    }
  }
}

Task<> judge(Replica& replica) {
  co_await shelve_strays(replica);
  Cases cases;
  for (std::shared_ptr<Replica>& linked : linked_replicas(replica)) cases.emplace_back(std::move(linked));
  const std::vector<LossPlan> first = co_await examine(cases);
  if (first.empty()) co_return;
  co_await sleep_for(kPauseBetweenCensuses);
  const std::vector<LossPlan> second = co_await examine(cases);
  if (first == second) co_await log_losses(cases);
}

}  // namespace

Task<> keep_judging_losses(Replica& replica) {
  while (true) {
    for (uint64_t seen = 0; !is_stuck(replica);) co_await replica.await_change(seen);
    for (Backoff backoff(500ms, 3s); is_stuck(replica);) {
      co_await backoff.pause();
      try {
        if (is_stuck(replica) && can_judge(replica)) co_await judge(replica);
        replica.loss_verdict.clear();
      } catch (const Error& error) {
        replica.loss_verdict = error.message();
      }
      replica.scope.throw_if_cancelled();
    }
    replica.loss_verdict.clear();
  }
}

Task<bool> give_up_damaged_part(Replica& replica, PartName name, std::chrono::milliseconds timeout) {
  const DataFilePtr file = replica.shelf.find_visible(name).value_or(nullptr);
  const bool is_damaged = file && file->health() != DataFile::Health::sound;
  if (!is_damaged || replica.ledger.state().parts.contains(name)) co_return false;
  Cases cases;
  Case& one = cases.emplace_back(replica.shared_from_this());
  one.facts.given_up = name;
  one.facts.all = co_await take_census(replica);
  one.plan = plan_loss(one.facts);
  if (!one.plan.lost.contains(name)) co_return false;
  co_await log_losses(cases);
  co_await await_condition(replica, [&] { return !replica.shelf.find_visible(name); }, timeout);
  co_return true;
}

}  // namespace varve
