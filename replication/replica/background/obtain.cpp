// Puts the parts that the queue lacks on the shelf. Only a part that is still in the table gets a job of its own: one
// that was replaced is obtained when the merge that replaces it needs it.
#include <algorithm>

#include "core/error.h"
#include "core/log.h"
#include "query/engines/merge_tree_base.h"
#include "replication/node/node.h"
#include "replication/replica/background/background.h"
#include "replication/replica/background/merge_facts.h"
#include "replication/replica/fetch.h"
#include "storage/part/part.h"

namespace varve {
namespace {

using namespace std::chrono_literals;

constexpr uint64_t kSmallMergeBytes = uint64_t{8} << 20;
constexpr auto kPauseBetweenWarnings = 1min;

using Sources = std::vector<LogPart>;

Task<> obtain(Replica& replica, LogPart part);

bool is_lacking(const Replica& replica, const LogPart& part) {
  return replica.ledger.queue().wants(part.name) && !replica.shelf.find(part);
}

void shelve(Replica& replica, const LogPart& part, DataFilePtr file) {
  replica.shelf.add_spare(part.name, std::move(file));
  replica.unpublished.set();
}

Task<> gather(Replica& replica, const Sources& sources) {
  std::vector<Task<>> tasks;
  for (const LogPart& source : sources) {
    if (is_lacking(replica, source)) tasks.push_back(obtain(replica, source));
  }
  return when_all(std::move(tasks));
}

// Blocks.
DataFilePtr write_merged(const Replica& replica, const Recipe& recipe, const std::vector<ActivePart>& inputs,
                         Execution& execution) {
  if (inputs.empty()) return nullptr;
  const BudgetScope budget(replica.node.resources.memory);
  DefinitionPtr definition = replica.storage.definition_of(*replica.storage.current_state());
  if (definition->version != recipe.schema_version) {
    definition = std::make_shared<TableDefinition>(definition_from_text(recipe.definition));
  }
  return replica.storage.merge(definition, inputs, execution, recipe.ttl_time);
}

// Does nothing if merges were stopped meanwhile, or the part is no longer needed.
Task<> merge(Replica& replica, const LogPart& part, const Recipe& recipe, Pursuit& pursuit) {
  Node& node = replica.node;
  Semaphore& slots = part.bytes < kSmallMergeBytes ? node.small_merge_slots : node.large_merge_slots;
  const Semaphore::Permit slot = co_await slots.acquire();
  if (!replica.may_merge() || !is_lacking(replica, part)) co_return;

  std::vector<ActivePart> inputs;
  for (const LogPart& source : recipe.sources) {
    const std::optional<DataFilePtr> file = replica.shelf.find(source);
    if (!file) co_return;
    if (*file && (*file)->health() == DataFile::Health::damaged) {
      throw Error(ErrorCode::CORRUPTED_DATA, "The merge needs the damaged part {}.", source.name.text());
    }
    if (*file) inputs.push_back({source.name, *file});
  }

  Execution execution(node.resources.pool, std::max<size_t>(1, node.resources.pool.size() / 4));
  const uint64_t registration = replica.scope.on_cancel([&] { execution.cancel(); });
  pursuit.merge = &execution;
  std::exception_ptr failure;
  try {
    DataFilePtr file = co_await on_worker([&] { return write_merged(replica, recipe, inputs, execution); });
    shelve(replica, part, std::move(file));
  } catch (...) {
    if (!execution.is_cancelled()) failure = std::current_exception();
  }
  pursuit.merge = nullptr;
  replica.scope.forget(registration);
  if (failure) std::rethrow_exception(failure);
}

// The part that the overlay of `part` lies over, if it is here or can be had as the queue would get it. Else null.
Task<DataFilePtr> obtain_beneath(Replica& replica, const LogPart& part) {
  LogPart beneath{name_before_rewrite(part.name)};
  if (const LogPart* queued = replica.ledger.queue().find_added(beneath.name)) beneath = *queued;
  try {
    if (is_lacking(replica, beneath)) co_await obtain(replica, beneath);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::ABORTED) throw;
  }
  co_return replica.shelf.find(beneath).value_or(nullptr);
}

// Blocks. Null if this replica's merge cut the part's rows into other groups than the one that the overlay was made on.
DataFilePtr try_overlay(const DataFilePtr& beneath, const DataFilePtr& overlay) {
  try {
    return beneath->with_overlay(overlay);
  } catch (const Error&) {
    return nullptr;
  }
}

Task<bool> ends_with_overlay(const Pursuit& pursuit) {
  co_return co_await on_worker([&] { return pursuit.layers.back()->part()->footer().is_overlay; });
}

// Usually the newest file came as a copy, and those below it are here. Whatever is not is fetched.
Task<DataFilePtr> obtain_rewritten(Replica& replica, const LogPart& part, Pursuit& pursuit) {
  std::vector<DataFilePtr>& layers = pursuit.layers;
  if (layers.empty()) {
    DataFilePtr newest = replica.shelf.find_held(part.checksum);
    if (!newest) newest = co_await fetch_part(replica, part, pursuit);
    layers.push_back(std::move(newest));
  }
  bool lies_over_more = co_await ends_with_overlay(pursuit);
  if (lies_over_more) {
    const DataFilePtr beneath = co_await obtain_beneath(replica, part);
    DataFilePtr stack = co_await on_worker([&] { return beneath ? try_overlay(beneath, layers.front()) : nullptr; });
    if (stack) co_return stack;
  }
  while (lies_over_more) {
    DataFilePtr next = co_await fetch_part(replica, part, pursuit);
    layers.push_back(std::move(next));
    lies_over_more = co_await ends_with_overlay(pursuit);
  }
  co_return layers.size() == 1 ? layers[0] : std::make_shared<DataFile>(std::vector(layers.rbegin(), layers.rend()));
}

Task<> fetch_if_merged(Replica& replica, const LogPart& part, Pursuit& pursuit) {
  try {
    DataFilePtr file = co_await fetch_part(replica, part, pursuit);
    shelve(replica, part, std::move(file));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::NO_REPLICA_HAS_PART) throw;
  }
}

Task<> take_step(Replica& replica, MergeStep step, const LogPart& part, const Recipe& recipe, Pursuit& pursuit) {
  if (step == MergeStep::fetch) {
    DataFilePtr file = co_await (part.is_rewritten() ? obtain_rewritten : fetch_part)(replica, part, pursuit);
    co_return shelve(replica, part, std::move(file));
  }
  if (step == MergeStep::await) co_await fetch_if_merged(replica, part, pursuit);
  if (step == MergeStep::await && !is_lacking(replica, part)) co_return;
  co_await gather(replica, recipe.sources);
  if (step == MergeStep::merge) co_await merge(replica, part, recipe, pursuit);
}

// One try at each way to the part. It may return without the part, if that is a merge that has to wait.
Task<> obtain(Replica& replica, LogPart part) {
  while (replica.pursuits[part.name].is_running) co_await replica.pursuits[part.name].stopped.wait();
  if (!is_lacking(replica, part)) co_return;

  Recipe recipe;
  std::vector<MergeStep> steps{MergeStep::fetch};
  const Recipes& recipes = replica.ledger.queue().recipes();
  if (const auto found = recipes.find(part.name); found != recipes.end()) {
    recipe = found->second;
    steps = merge_steps(merge_facts(replica, part.name, recipe.sources));
  }

  Pursuit& pursuit = replica.pursuits[part.name];
  pursuit.is_running = true;
  ++pursuit.tries;
  pursuit.last_attempt_time = replica.node.unix_time();
  std::optional<Error> failure;
  for (const MergeStep step : steps) {
    try {
      co_await take_step(replica, step, part, recipe, pursuit);
      failure.reset();
      break;
    } catch (...) {
      if (!failure || step != MergeStep::fetch) failure = current_error();  // A merge's failure says more.
    }
  }
  pursuit.is_running = false;
  pursuit.stopped.pulse();
  if (failure) throw *failure;
}

// One absent peer can fail a thousand parts, again and again. system.replication_queue has each one's error.
void warn_now_and_then(Replica& replica, const std::string& failure) {
  const auto now = replica.node.runtime.clock.monotonic();
  if (now < replica.next_warning) return;
  replica.next_warning = now + kPauseBetweenWarnings;
  log::warning("{}: {} Trying again.", replica.title(), failure);
}

Task<> pursue(Replica& replica, LogPart part) {
  Backoff backoff(10ms, 2s);
  Pursuit& pursuit = replica.pursuits.at(part.name);
  do {
    std::string failure;
    try {
      co_await obtain(replica, part);
    } catch (const Error& error) {
      failure = error.message();
    }
    replica.scope.throw_if_cancelled();
    if (!is_lacking(replica, part)) break;
    pursuit.last_failure = failure;
    if (!failure.empty()) warn_now_and_then(replica, failure);

    if (failure.empty() && !replica.may_merge()) {
      const auto may_go_on = [&] { return replica.may_merge() || !is_lacking(replica, part); };
      co_await replica.wait_until(may_go_on, 1h);
    } else {
      co_await backoff.pause();
    }
  } while (replica.ledger.state().parts.contains(part.name));
  pursuit.has_job = false;
}

void drop_unwanted_pursuits(Replica& replica) {
  std::erase_if(replica.pursuits, [&](const auto& item) {
    const auto& [name, pursuit] = item;
    const bool is_wanted = replica.ledger.queue().wants(name);
    if (pursuit.merge != nullptr && (!is_wanted || !replica.may_merge())) pursuit.merge->cancel();
    return !is_wanted && !pursuit.has_job && !pursuit.is_running;
  });
}

void start_jobs(Replica& replica) {
  const ReplicaQueue& queue = replica.ledger.queue();
  std::vector<LogPart> parts;
  for (const auto& [index, entry] : queue.entries()) {
    for (const LogPart& part : entry.adds) {
      if (queue.is_replaced(part.name) || !is_lacking(replica, part)) continue;
      if (!std::exchange(replica.pursuits[part.name].has_job, true)) parts.push_back(part);
    }
  }
  for (LogPart& part : parts) replica.scope.spawn(pursue(replica, std::move(part)));
}

}  // namespace

Task<> keep_obtaining(Replica& replica) {
  for (uint64_t seen = 0;;) {
    co_await replica.await_change(seen);
    drop_unwanted_pursuits(replica);
    if (replica.roster_session != 0) start_jobs(replica);
  }
}

}  // namespace varve
