#include "replication/replica/ledger.h"

#include <algorithm>

#include "core/error.h"
#include "replication/coordinator/coordinator.h"
#include "replication/log/binary.h"
#include "replication/log/lineage.h"
#include "replication/replica/journaled_entry.h"
#include "storage/catalog/catalog.h"

namespace varve {
namespace {

constexpr uint64_t kLedgerFormatVersion = 1;
constexpr uint64_t kEntriesPerCheckpoint = 500;

constexpr const char* kCheckpointKey = "log/checkpoint";
constexpr std::string_view kEntryKeys = "log/entry-";
constexpr std::string_view kQueueKeys = "log/queue-";
constexpr const char* kLastMarkKey = "log/last";  // As of the checkpoint.

}  // namespace

Ledger::Ledger(TableId table, LogState state, uint64_t whole_at, Transaction& record)
    : table_(table), state_(std::move(state)), whole_at_(whole_at), schema_version_(state_.schema_version) {
  write_checkpoint(record);
  written_whole_at_ = whole_at_;
}

Ledger::Ledger(TableId table, const Catalog& catalog) : table_(table) {
  const std::string checkpoint = catalog.entry(table, kCheckpointKey).value_or(CatalogEntry()).value;
  ByteReader in(checkpoint);
  if (const uint64_t version = in.varint(); version != kLedgerFormatVersion) {
    throw Error(ErrorCode::CORRUPTED_DATA, "The replica's state has format version {}, but this server reads {}.",
                version, kLedgerFormatVersion);
  }
  whole_at_ = in.varint();
  read(in, state_);
  checkpoint_ = state_.next_index;
  written_whole_at_ = whole_at_;
  last_mark_ = catalog.entry(table, kLastMarkKey).value_or(CatalogEntry()).value;

  while (const auto entry = catalog.entry(table, sequence_name(kEntryKeys, state_.next_index))) {
    const LogEntry next = entry_from_text(entry->value);
    last_mark_ = entry_mark(state_.next_index, next);
    state_.apply(next);
  }
  for (const auto& [key, entry] : catalog.entries(table, kQueueKeys)) queue_.add(from_bytes<QueueEntry>(entry.value));
  for (const auto& [index, entry] : queue_.entries()) written_queue_.insert(index);
  log_pointer_ = state_.next_index;
  schema_version_ = schema_after({}).version;
}

SharedSchema Ledger::schema_after(const QueueStep& step) const {
  const QueueEntry* barrier = queue_.first_barrier(step);
  return barrier ? *barrier->schema_before : SharedSchema{state_.schema_version, state_.definition};
}

bool Ledger::has_done_before(uint64_t end, bool merges) const {
  return log_pointer_ >= end && !queue_.has_before(end, merges);
}

bool Ledger::has_done(uint64_t index) const {
  return index < log_pointer_ && !queue_.entries().contains(index) && is_whole();
}

void Ledger::accept(LogEntry entry) {
  queue_.add(state_.apply(entry));
  last_mark_ = entry_mark(state_.next_index - 1, entry);
  entry.chunks.clear();
  unwritten_.push_back(entry_to_text(entry));
}

std::optional<LogEntry> find_journaled_entry(const Catalog& catalog, TableId table, uint64_t index) {
  const std::optional<CatalogEntry> entry = catalog.entry(table, sequence_name(kEntryKeys, index));
  return entry ? std::optional(entry_from_text(entry->value)) : std::nullopt;
}

std::string Ledger::mark_before(uint64_t end, const Catalog& catalog) const {
  if (end == 0) return "";
  if (last_mark_.starts_with(fmt::format("{} ", end - 1))) return last_mark_;
  const std::optional<LogEntry> entry = find_journaled_entry(catalog, table_, end - 1);
  return entry ? entry_mark(end - 1, *entry) : "";
}

void Ledger::limit_end(uint64_t end) { whole_at_ = std::min(whole_at_, end); }

void Ledger::fall_behind(uint64_t end) { whole_at_ = std::max(whole_at_, end); }

void Ledger::adopt(LogState state, QueueEntry change) {
  VARVE_ASSERT(state.next_index > state_.next_index);
  state_ = std::move(state);
  fall_behind(state_.next_index);
  unwritten_.clear();
  queue_ = {};
  queue_.add(std::move(change));
}

void Ledger::write_checkpoint(Transaction& record) const {
  std::string bytes;
  ByteWriter out(bytes);
  out.varint(kLedgerFormatVersion);
  out.varint(whole_at_);
  varve::write(out, state_);
  record.put(table_, kCheckpointKey, std::move(bytes));
  record.put(table_, kLastMarkKey, last_mark_);
}

Ledger::Writing Ledger::write(const QueueStep& step, Transaction& record) const {
  Writing writing{state_.next_index, schema_after(step).version};
  const bool has_gap = log_pointer_ + unwritten_.size() != state_.next_index;
  writing.whole_at = whole_at_;
  writing.has_checkpoint =
      has_gap || whole_at_ != written_whole_at_ || state_.next_index - checkpoint_ >= kEntriesPerCheckpoint;
  if (writing.has_checkpoint) {
    write_checkpoint(record);
    for (uint64_t index = checkpoint_; index < log_pointer_; ++index) {
      record.erase(table_, sequence_name(kEntryKeys, index));
    }
  } else {
    uint64_t index = log_pointer_;
    for (const std::string& text : unwritten_) record.put(table_, sequence_name(kEntryKeys, index++), text);
  }

  for (const auto& [index, entry] : queue_.entries()) {
    if (step.entries.contains(index)) continue;
    writing.queue.insert(index);
    if (!written_queue_.contains(index)) record.put(table_, sequence_name(kQueueKeys, index), to_bytes(entry));
  }
  for (const uint64_t index : written_queue_) {
    if (!writing.queue.contains(index)) record.erase(table_, sequence_name(kQueueKeys, index));
  }
  return writing;
}

void Ledger::confirm(Writing writing, const QueueStep& step) {
  while (unwritten_.size() > state_.next_index - writing.log_pointer) unwritten_.pop_front();
  for (const uint64_t index : step.entries) queue_.finish(index);
  if (writing.has_checkpoint) checkpoint_ = writing.log_pointer;
  written_whole_at_ = writing.whole_at;
  log_pointer_ = writing.log_pointer;
  schema_version_ = writing.schema_version;
  written_queue_ = std::move(writing.queue);
}

}  // namespace varve
