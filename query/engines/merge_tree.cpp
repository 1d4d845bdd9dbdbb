#include "query/engines/merge_tree.h"

#include <algorithm>

#include "core/counters.h"
#include "core/log.h"
#include "query/engines/expiry_plan.h"
#include "query/engines/followed_rows.h"
#include "query/engines/merge_selection.h"
#include "query/rewrite/thin_parts.h"
#include "query/table/committer.h"
#include "storage/catalog/lost_journal.h"
#include "storage/merge/expiry.h"
#include "storage/merge/merge.h"
#include "storage/part/part_reader.h"

namespace varve {
namespace {

constexpr std::chrono::seconds kPauseAfterFailure{10};
constexpr std::chrono::milliseconds kTimerSlack{100};

PartName merged_name(std::span<const ActivePart> inputs) {
  std::vector<PartName> names;
  names.reserve(inputs.size());
  for (const ActivePart& input : inputs) names.push_back(input.name);
  return PartName::merged(names);
}

std::span<const ActivePart> parts_in(const TableState& state, const std::string& partition) {
  const auto partition_of = [](const ActivePart& part) -> const std::string& { return part.name.partition; };
  return std::ranges::equal_range(state.parts, partition, {}, partition_of);
}

std::vector<MergeCandidate> to_candidates(std::span<const ActivePart> parts) {
  std::vector<MergeCandidate> candidates;
  candidates.reserve(parts.size());
  for (const ActivePart& part : parts) {
    MergeCandidate& candidate = candidates.emplace_back(MergeCandidate{.partition = part.name.partition});
    try {
      candidate.bytes = part.file->part()->footer().file_bytes;
    } catch (const std::exception&) {
      candidate.is_available = false;  // A query that needs the part reports why.
    }
  }
  return candidates;
}

// TRUNCATE, DROP or SYSTEM STOP MERGES came first.
bool was_overtaken(const Error& error) {
  return error.code() == ErrorCode::QUERY_WAS_CANCELLED || error.code() == ErrorCode::NO_SUCH_DATA_PART ||
         error.code() == ErrorCode::TABLE_IS_DROPPED;
}

bool is_sound(const ActivePart& part) { return part.file->health() == DataFile::Health::sound; }

// Whether merging `part` alone would write the same rows, columns and summaries again.
bool is_fully_merged(const Part& part, const TableSchema& schema) {
  const auto is_stored = [&](const Summary& summary) { return part.reader().find_summary(schema, summary); };
  return std::ranges::all_of(schema.summaries, is_stored) && schema.combining.kind == CombiningPolicy::Kind::keep_all &&
         !part.reader().has_overlays() &&
         std::ranges::equal(part.footer().columns, schema.columns, {}, &PartColumn::id, &StoredColumn::id);
}

}  // namespace

MergeTree::ClaimGuard::ClaimGuard(MergeTree& table, Claim claim)
    : table_(table), claim_(table.claims_.insert(table.claims_.end(), std::move(claim))) {}

MergeTree::ClaimGuard::~ClaimGuard() {
  const std::lock_guard lock(table_.mutex_);
  table_.claims_.erase(claim_);
  table_.claim_released_.notify_all();
}

MergeTree::MergeTree(const TableToOpen& table, const EngineResources& resources, MergeThreads& threads)
    : MergeTreeBase(table),
      resources_(resources),
      threads_(threads),
      tokens_(table.catalog, table.id, resources.clock) {}

void MergeTree::before_read(QueryContext& /*context*/) { require_journal(catalog()); }

void MergeTree::before_write(const QueryContext& context) {
  require_journal(catalog());
  MergeTreeBase::before_write(context);
}

void MergeTree::add_to_commit(const StagedRows& staged, Transaction& transaction) {
  for (const StagedPart& part : staged.parts) transaction.append_part(id(), part.partition, part.file);
}

void MergeTree::truncate(const QueryContext& context) {
  require_journal(catalog());
  require_not_followed(*definition(context));
  Transaction record = context.ddl_record;
  record.remove_all_parts(id());
  tokens_.commit_and_forget(std::move(record));
  const std::lock_guard lock(mutex_);
  cancel_background_merges();
}

void MergeTree::allow_merges(bool allowed) {
  MergeTreeBase::allow_merges(allowed);
  if (allowed) return look_for_merges();
  std::unique_lock lock(mutex_);
  cancel_background_merges();
  claim_released_.wait(lock, [&] { return merges_allowed() || std::ranges::none_of(claims_, &Claim::background); });
}

void MergeTree::allow_ttl_merges(bool allowed) {
  MergeTreeBase::allow_ttl_merges(allowed);
  look_for_merges();
}

void MergeTree::stop() {
  std::unique_lock lock(mutex_);
  is_stopped_ = true;
  cancel_background_merges();
  claim_released_.wait(lock, [&] { return std::ranges::none_of(claims_, &Claim::background); });
}

void MergeTree::cancel_background_merges() {
  for (const Claim& claim : claims_) {
    if (claim.background) claim.background->cancel();
  }
}

void MergeTree::drive_out_merges(const PartName& blocks, std::unique_lock<std::mutex>& lock) {
  const auto is_rival = [&](const Claim& claim) { return claim.background && claim.blocks.overlaps(blocks); };
  for (const Claim& claim : claims_) {
    if (is_rival(claim)) claim.background->cancel();
  }
  claim_released_.wait(lock, [&] { return std::ranges::none_of(claims_, is_rival); });
}

std::function<void()> MergeTree::callback(void (MergeTree::*method)()) {
  return [this, weak = weak_from_this(), method] {
    if (const TablePtr alive = weak.lock()) (this->*method)();
  };
}

void MergeTree::look_for_merges() {
  const std::lock_guard lock(mutex_);
  if (is_stopped_ || std::exchange(is_queued_, true)) return;
  threads_.post(callback(&MergeTree::merge_in_background));
}

std::optional<MergeRange> MergeTree::select_unclaimed(const TableState& state, const std::set<PartName>& expired) {
  const std::vector<ActivePart>& parts = state.parts;
  std::vector<MergeCandidate> candidates = to_candidates(parts);
  MergePace::Totals totals{.blocks = state.next_block};
  for (const MergeCandidate& candidate : candidates) totals.bytes += candidate.bytes;
  const auto now = resources_.clock.monotonic();
  pace_.observe(totals, now);
  if (const std::optional<std::chrono::milliseconds> delay = pace_.time_to_change(now)) look_again_after(*delay);

  for (size_t i = 0; i < parts.size(); ++i) {
    const auto holds_it = [&](const Claim& claim) { return claim.blocks.overlaps(parts[i].name); };
    if (!is_sound(parts[i]) || std::ranges::any_of(claims_, holds_it)) candidates[i].is_available = false;
    if (candidates[i].is_available && expired.contains(parts[i].name)) return MergeRange{i, i + 1};
  }
  MergeLimits limits = pace_.limits(now);
  limits.max_result_bytes = schema_of(definition_of(state))->merging.max_result_bytes;
  return select_merge(candidates, limits);
}

// Also sets a timer for the next part that will be due.
std::set<PartName> MergeTree::find_expired_parts() {
  Execution execution(resources_.pool, 1);
  std::unique_lock lock(mutex_);
  is_queued_ = false;
  if (is_stopped_ || !merges_allowed()) return {};
  const TableStatePtr state = catalog().snapshot()->find_table(id());
  if (!state) return {};
  const ClaimGuard claim(*this, {.background = &execution});  // Of no blocks. It lets stop() cancel the reading.
  lock.unlock();

  Clock& clock = resources_.clock;
  const ExpiryPlan plan = plan_expiry(*this, *schema_of(definition_of(*state)), state->parts, clock.now(), execution);
  if (!plan.next_look) return plan.due;
  const std::lock_guard timers_lock(mutex_);
  look_again_after(*plan.next_look);
  return plan.due;
}

// Unless an earlier timer is set: each look sets the timers that it still needs.
void MergeTree::look_again_after(std::chrono::milliseconds delay) {
  const auto time = resources_.clock.monotonic() + delay;
  if (!timers_.empty() && time + kTimerSlack >= *timers_.begin()) return;
  timers_.insert(time);
  resources_.clock.call_after(delay, callback(&MergeTree::wake));
}

void MergeTree::wake() {
  {
    const std::lock_guard lock(mutex_);
    timers_.erase(timers_.begin());
  }
  look_for_merges();
}

void MergeTree::merge_in_background() {
  const std::set<PartName> expired = find_expired_parts();
  std::unique_lock lock(mutex_);
  if (is_stopped_ || is_paused_ || !merges_allowed()) return;
  const TableStatePtr state = catalog().snapshot()->find_table(id());
  const std::optional<MergeRange> range = state ? select_unclaimed(*state, expired) : std::nullopt;
  if (!range) return;

  const auto inputs = std::span(state->parts).subspan(range->begin, range->end - range->begin);
  {
    Execution execution(resources_.pool, std::max<size_t>(1, resources_.pool.size() / 4));
    const ClaimGuard claim(*this, {merged_name(inputs), &execution});
    lock.unlock();
    look_for_merges();  // Another thread may find more.
    try {
      const BudgetScope budget(resources_.memory);
      merge_and_commit(*state, inputs, execution);
    } catch (...) {
      if (const Error error = current_error(); !was_overtaken(error)) {
        counters::add(error);
        log::error("A merge of {}.{} failed, and changed nothing. {}", state->database, state->name, error.message());
        pause_after_failure(inputs);
      }
    }
  }
  look_for_merges();
}

void MergeTree::pause_after_failure(std::span<const ActivePart> inputs) {
  if (!std::ranges::all_of(inputs, is_sound)) return;  // The next merges go around that part.
  is_paused_ = true;
  resources_.clock.call_after(kPauseAfterFailure, callback(&MergeTree::resume_after_failure));
}

void MergeTree::resume_after_failure() {
  is_paused_ = false;
  look_for_merges();
}

void MergeTree::merge_and_commit(const TableState& state, std::span<const ActivePart> inputs, Execution& execution) {
  const DefinitionPtr definition = definition_of(state);
  const TableSchemaPtr schema = schema_of(definition);
  const int64_t now = ttl_time(resources_.clock.now());
  const PartPtr first = inputs[0].file->part();
  const bool is_done =
      inputs.size() == 1 && is_fully_merged(*first, *schema) && first_expiry(*schema, *first, execution) > now;
  const MergeOptions options{.ttl_time = now, .purged_sign = sign_to_purge(*definition, *schema, state, inputs)};
  const DataFilePtr result = is_done ? inputs[0].file : merge(schema, inputs, execution, options);
  execution.check();
  Transaction record;
  for (const ActivePart& input : inputs) record.remove_part(id(), input.name);
  if (result) record.add_part(id(), merged_name(inputs), result);
  catalog().commit(record);
}

void MergeTree::optimize(const ast::Optimize& statement, const QueryContext& context) {
  if (removes_rows(statement)) return thin_parts(*this, statement, context);
  const std::optional<std::string> only =
      statement.partition ? partition_id(*statement.partition, context) : std::nullopt;
  if (!merges_allowed()) {
    throw Error(ErrorCode::ABORTED, "The table's merges are stopped. Run SYSTEM START MERGES, then OPTIMIZE again.");
  }
  std::set<std::string> partitions;
  for (const ActivePart& part : state(context)->parts) {
    if (!only || part.name.partition == *only) partitions.insert(part.name.partition);
  }

  const auto turn = wait_for_turn(optimize_mutex_, context.execution);
  for (const std::string& partition : partitions) {
    try {
      optimize_partition(partition, statement.final, context.execution);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::NO_SUCH_DATA_PART) throw;  // A TRUNCATE has left nothing to merge.
    }
  }
  if (!context.ddl_record.empty()) catalog().commit(context.ddl_record);
  look_for_merges();
}

// Takes the partition's present parts away from the background merges, and makes one part of them.
void MergeTree::optimize_partition(const std::string& partition, bool final, Execution& execution) {
  std::unique_lock lock(mutex_);
  TableStatePtr state = current_state();
  if (parts_in(*state, partition).size() < (final ? 1 : 2)) return;
  const PartName blocks = merged_name(parts_in(*state, partition));
  const ClaimGuard guard(*this, {blocks});
  drive_out_merges(blocks, lock);
  lock.unlock();

  for (bool is_last = false; !is_last;) {
    state = current_state();
    std::span<const ActivePart> parts = parts_in(*state, partition);
    parts =
        parts.first(std::ranges::count_if(parts, [&](const ActivePart& part) { return blocks.overlaps(part.name); }));
    if (parts.empty()) return;
    const MergeRange step = select_step_to_one_part(to_candidates(parts));
    is_last = step.end - step.begin == parts.size();
    merge_and_commit(*state, parts.subspan(step.begin, step.end - step.begin), execution);
  }
}

}  // namespace varve
