#include "replication/log/state.h"

#include <algorithm>

#include "core/error.h"
#include "query/table/lasting_token.h"

namespace varve {
namespace {

[[noreturn]] void fail_entry(const LogState& state, const PartName& part) {
  throw Error(ErrorCode::CORRUPTED_DATA, "Entry {} of the replication log names the part {}, which does not fit there.",
              state.next_index, part.text());
}

// Returns the partitions of the entry's new parts.
std::vector<std::string> take_blocks(LogState& state, const LogEntry& entry) {
  std::map<std::string, uint64_t> next_blocks;
  for (const LogPart& part : entry.parts) {
    if (entry.kind != EntryKind::insert && part.is_rewritten()) continue;
    const std::string& partition = part.name.partition;
    const uint64_t block = next_blocks.try_emplace(partition, state.next_block(partition)).first->second++;
    if (part.name != PartName{partition, block, block, 0}) fail_entry(state, part.name);
  }
  std::vector<std::string> partitions;
  for (const auto& [partition, block] : next_blocks) {
    state.next_blocks[partition] = block;
    state.last_insert = state.next_index;
    partitions.push_back(partition);
  }
  return partitions;
}

void apply_insert(LogState& state, const LogEntry& entry, QueueEntry& change) {
  std::vector<std::string> partitions = take_blocks(state, entry);
  change.adds = entry.parts;
  for (const SharerIdentity& sharer : entry.sharers) {
    state.recent_inserts.add(
        {state.next_index, entry.create_time, sharer.block_id, sharer.data_hash, sharer.partitions});
  }
  if (entry.block_id.empty()) return;
  state.recent_inserts.add(
      {state.next_index, entry.create_time, entry.block_id, entry.data_hash, std::move(partitions)});
}

void apply_merge(const LogState& state, const LogEntry& entry, QueueEntry& change) {
  LogPart result{.name = PartName::merged(entry.sources)};
  if (!are_neighbours(state.parts, entry.sources)) fail_entry(state, result.name);
  Recipe recipe{.schema_version = state.schema_version, .definition = state.definition, .ttl_time = entry.ttl_time};
  for (const PartName& name : entry.sources) {
    recipe.sources.push_back(state.parts.at(name));
    result.bytes += recipe.sources.back().bytes;
  }
  // A replica that joined after a later ALTER lacks the merge's schema, and can only fetch the result.
  if (entry.schema_version == state.schema_version) change.recipes[result.name] = std::move(recipe);
  change.adds.push_back(std::move(result));
  change.removes = entry.sources;
}

void apply_truncate(LogState& state, QueueEntry& change) {
  for (const auto& [name, part] : state.parts) change.removes.push_back(name);
  state.recent_inserts = {};
}

// A replica that joins starts from the newest schema, and then reads the older ones.
void apply_alter(LogState& state, const LogEntry& entry) {
  if (entry.schema_version <= state.schema_version) return;
  state.schema_version = entry.schema_version;
  state.definition = entry.definition;
}

void apply_rewrite(LogState& state, const LogEntry& entry, QueueEntry& change) {
  const std::set<PartName> sources(entry.sources.begin(), entry.sources.end());
  for (const PartName& name : sources) {
    if (!state.parts.contains(name)) fail_entry(state, name);
  }
  for (const LogPart& part : entry.parts) {
    if (part.is_rewritten() && !sources.contains(name_before_rewrite(part.name))) fail_entry(state, part.name);
  }
  take_blocks(state, entry);
  change.adds = entry.parts;
  change.removes = entry.sources;
  change.commands = entry.commands;
  change.detachment = {entry.detached, entry.detached.empty() ? "" : state.definition, entry.undetached, entry.lost};
  if (!entry.definition.empty()) change.schema_before = {state.schema_version, state.definition};
  apply_alter(state, entry);
  if (entry.changes_layout) state.layout_version = entry.schema_version;
  if (!entry.forgotten.empty()) state.recent_inserts.forget(entry.forgotten);
  if (!entry.forgotten_inserts.empty()) state.recent_inserts.forget_entries(entry.forgotten_inserts);
}

}  // namespace

void RecentInserts::add(InsertRecord record) {
  const bool is_lasting = has_lasting_mark(record.block_id);
  ByIndex& records = is_lasting ? lasting_ : passing_;
  const int64_t too_old = is_lasting ? INT64_MIN : std::max(record.create_time, INT64_MIN + kSeconds) - kSeconds;
  const uint64_t index = record.index;
  newest_[record.block_id] = index;
  records.emplace(index, std::move(record));
  while (records.size() > kCapacity || records.begin()->second.create_time < too_old) {
    const InsertRecord& oldest = records.begin()->second;
    const auto newest = newest_.find(oldest.block_id);
    if (newest != newest_.end() && newest->second == oldest.index) newest_.erase(newest);
    records.erase(records.begin());
  }
}

void RecentInserts::forget(const std::vector<std::string>& partitions) {
  const std::set<std::string> touched(partitions.begin(), partitions.end());
  RecentInserts kept;
  for (const auto& [index, record] : lasting_) kept.add(record);
  for (const auto& [index, record] : passing_) {
    const auto is_touched = [&](const std::string& partition) { return touched.contains(partition); };
    if (std::none_of(record.partitions.begin(), record.partitions.end(), is_touched)) kept.add(record);
  }
  *this = std::move(kept);
}

void RecentInserts::forget_entries(const std::vector<uint64_t>& indexes) {
  ByIndex records = std::move(passing_);
  records.merge(lasting_);
  for (const uint64_t index : indexes) records.erase(index);
  *this = {};
  for (auto& [index, record] : records) add(std::move(record));
}

const InsertRecord* RecentInserts::find(const std::string& block_id) const {
  const auto found = newest_.find(block_id);
  if (found == newest_.end()) return nullptr;
  auto record = (has_lasting_mark(block_id) ? lasting_ : passing_).lower_bound(found->second);
  while (record->second.block_id != block_id) ++record;  // INSERTs that shared an entry have the same index.
  return &record->second;
}

QueueEntry LogState::apply(const LogEntry& entry) {
  QueueEntry change{next_index, entry.kind, entry.create_time, entry.source_replica};
  change.siblings = entry.siblings;
  switch (entry.kind) {
    case EntryKind::insert: apply_insert(*this, entry, change); break;
    case EntryKind::merge: apply_merge(*this, entry, change); break;
    case EntryKind::truncate: apply_truncate(*this, change); break;
    case EntryKind::alter: apply_alter(*this, entry); break;
    case EntryKind::rewrite:
    case EntryKind::lost: apply_rewrite(*this, entry, change); break;
    case EntryKind::adopt: VARVE_UNREACHABLE();
  }
  for (const PartName& name : change.removes) parts.erase(name);
  for (const LogPart& part : change.adds) parts.emplace(part.name, part);
  ++next_index;
  return change;
}

uint64_t LogState::next_block(const std::string& partition) const {
  const auto found = next_blocks.find(partition);
  return found == next_blocks.end() ? 0 : found->second;
}

bool are_neighbours(const LogParts& parts, const std::vector<PartName>& names) {
  if (names.empty() || names.front().partition != names.back().partition) return false;
  auto part = parts.find(names.front());
  for (const PartName& name : names) {
    if (part == parts.end() || part->first != name) return false;
    ++part;
  }
  return true;
}

}  // namespace varve
