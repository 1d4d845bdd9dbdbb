#include "replication/log/draft.h"

#include <algorithm>

#include "core/error.h"
#include "query/table/lasting_token.h"

namespace varve {
namespace {

const std::string& block_id_of(const PreparedInsert& insert) {
  return insert.token_hash.empty() ? insert.data_hash : insert.token_hash;
}

// Where the newest wins, the last sharer is the newest INSERT, and the data of the others can never match again.
std::vector<SharerIdentity> sharers_to_remember(const PreparedInsert& insert) {
  std::vector<SharerIdentity> remembered;
  for (const SharerIdentity& sharer : insert.sharers) {
    const bool can_match = !insert.newest_wins || sharer.has_token() || &sharer == &insert.sharers.back();
    if (can_match && !sharer.block_id.empty()) remembered.push_back(sharer);
  }
  return remembered;
}

}  // namespace

LogDraft::LogDraft(const LogState& state, std::string replica, int64_t now)
    : state_(state),
      replica_(std::move(replica)),
      now_(now),
      first_index_(state.next_index),
      last_insert_(state.last_insert) {}

const InsertRecord* LogDraft::find_original(const std::string& block_id, bool only_newest) const {
  const InsertRecord* original = inserts_.find(block_id);
  if (original == nullptr) original = state_.recent_inserts.find(block_id);
  if (original == nullptr) return nullptr;
  if (original->create_time < now_ - RecentInserts::kSeconds && !has_lasting_mark(block_id)) return nullptr;
  return only_newest && original->index != last_insert_ ? nullptr : original;
}

InsertVerdict LogDraft::judge_insert(const PreparedInsert& insert) const {
  const bool has_token = !insert.token_hash.empty();
  if (const InsertRecord* original = find_original(block_id_of(insert), insert.newest_wins && !has_token)) {
    if (!has_token || original->data_hash == insert.data_hash) return {original->index, true};
    throw Error(ErrorCode::INCORRECT_DATA,
                "An earlier INSERT had the same insert_deduplication_token and other data. Nothing was written. Give "
                "each batch of rows a token of its own.");
  }
  InsertVerdict verdict{end_index()};
  for (size_t i = 0; i < insert.sharers.size(); ++i) {
    const SharerIdentity& sharer = insert.sharers[i];
    if (find_original(sharer.block_id, insert.newest_wins && !sharer.has_token())) verdict.known_sharers.push_back(i);
  }
  if (insert.schema_version < state_.layout_version) {
    throw Error(ErrorCode::METADATA_MISMATCH, "An ALTER changed the table's columns while the INSERT ran.");
  }
  return verdict;
}

InsertVerdict LogDraft::add_insert(const PreparedInsert& insert, const std::vector<std::string>& chunks,
                                   std::vector<Sibling> siblings) {
  if (InsertVerdict verdict = judge_insert(insert); !verdict.adds_entry()) return verdict;
  const std::string& block_id = block_id_of(insert);
  last_insert_ = end_index();
  LogEntry& entry = add(EntryKind::insert);
  entry.block_id = block_id;
  entry.chunks = chunks;
  entry.siblings = std::move(siblings);
  if (!insert.token_hash.empty()) entry.data_hash = insert.data_hash;
  add_new_parts(insert.parts, entry);
  entry.sharers = sharers_to_remember(insert);
  if (!block_id.empty()) inserts_.add({last_insert_, now_, block_id, entry.data_hash});
  for (const SharerIdentity& sharer : entry.sharers) {
    inserts_.add({last_insert_, now_, sharer.block_id, sharer.data_hash});
  }
  return {last_insert_, false};
}

void LogDraft::add_merge(const std::vector<PartName>& sources, int64_t ttl_time) {
  if (!parts_) parts_ = state_.parts;
  if (!are_neighbours(*parts_, sources)) return;
  for (const PartName& name : sources) parts_->erase(name);
  parts_->try_emplace(PartName::merged(sources));
  LogEntry& entry = add(EntryKind::merge);
  entry.sources = sources;
  entry.ttl_time = ttl_time;
  entry.schema_version = state_.schema_version;
}

void LogDraft::add_truncate() { add(EntryKind::truncate); }

void LogDraft::add_alter(uint64_t schema_version, std::string definition) {
  VARVE_ASSERT(schema_version > state_.schema_version);
  LogEntry& entry = add(EntryKind::alter);
  entry.schema_version = schema_version;
  entry.definition = std::move(definition);
}

bool LogDraft::fits(const PreparedRewrite& rewrite) const {
  const auto is_there = [&](const PartName& name) { return state_.parts.contains(name); };
  if (!std::ranges::all_of(rewrite.sources, is_there)) return false;
  if (rewrite.changes_layout && rewrite.sources.size() != state_.parts.size()) return false;
  return !rewrite.schema || rewrite.schema->version == state_.schema_version + 1;
}

bool LogDraft::add_rewrite(const PreparedRewrite& rewrite, std::vector<Sibling> siblings) {
  if (!fits(rewrite)) return false;
  if (rewrite.sources.empty() && rewrite.added.empty() && rewrite.forgotten.empty() && rewrite.commands.empty() &&
      rewrite.undetached.empty() && !rewrite.changes_layout) {
    if (rewrite.schema) add_alter(rewrite.schema->version, rewrite.schema->definition);
    return true;
  }
  LogEntry& entry = add(EntryKind::rewrite);
  entry.siblings = std::move(siblings);
  entry.sources = rewrite.sources;
  entry.parts = rewrite.replacements;
  add_new_parts(rewrite.added, entry);
  entry.schema_version = rewrite.schema ? rewrite.schema->version : 0;
  entry.definition = rewrite.schema ? rewrite.schema->definition : "";
  entry.commands = rewrite.commands;
  entry.detached = rewrite.detached;
  entry.undetached = rewrite.undetached;
  entry.forgotten = rewrite.forgotten;
  entry.changes_layout = rewrite.changes_layout;
  return true;
}

void LogDraft::add_loss(const PreparedLoss& loss) {
  LogEntry& entry = add(EntryKind::lost);
  entry.sources = loss.sources;
  entry.parts = loss.replacements;
  entry.lost = loss.lost;
  entry.forgotten_inserts = loss.forgotten_inserts;
}

void LogDraft::add_new_parts(const std::vector<PreparedPart>& parts, LogEntry& entry) {
  for (const PreparedPart& part : parts) {
    const uint64_t block = next_blocks_.try_emplace(part.partition, state_.next_block(part.partition)).first->second++;
    entry.parts.push_back({{part.partition, block, block, 0}, part.bytes, part.checksum});
  }
}

LogEntry& LogDraft::add(EntryKind kind) {
  const bool may_repeat = kind == EntryKind::insert || kind == EntryKind::merge;
  VARVE_ASSERT(entries_.empty() || (may_repeat && entries_.back().kind == kind));
  return entries_.emplace_back(LogEntry{.kind = kind, .create_time = now_, .source_replica = replica_});
}

}  // namespace varve
