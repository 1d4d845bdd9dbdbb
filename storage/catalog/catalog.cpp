#include "storage/catalog/catalog.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "core/io/bytes.h"
#include "core/log.h"
#include "storage/catalog/carried_files.h"
#include "storage/catalog/damage_watch.h"
#include "storage/catalog/lost_journal.h"
#include "storage/catalog/state.h"

namespace varve {
namespace {

// Past this, deferred transactions are written without waiting for a synced one.
constexpr size_t kMaxDeferredBytes = 256 << 10;

std::optional<RandomId> id_of_file(std::string_view name, std::string_view suffix) {
  if (!name.ends_with(suffix)) return std::nullopt;
  return RandomId::parse(name.substr(0, name.size() - suffix.size()));
}

}  // namespace

struct Catalog::Waiter {
  const Transaction& transaction;
  Durability durability;
  AppliedTransaction applied;
  std::exception_ptr error;
  bool is_done = false;
};

Catalog::Catalog(FileSystem& files, const std::string& directory, JournalOptions options)
    : files_(files),
      directory_(directory),
      parts_directory_(directory + "/parts"),
      damage_watch_(std::make_shared<DamageWatch>()),
      state_(std::make_unique<CatalogState>()),
      journal_(files, directory + "/journal", options) {
  carried_ = std::make_shared<CarriedFiles>(files_, parts_directory_);
  files_.create_directories(parts_directory_);
  lock_ = files_.try_lock(directory + "/lock");
  if (!lock_) {
    throw Error(ErrorCode::CANNOT_OPEN_FILE,
                "Another server is using the data folder {}. Stop it, or give this one another data_dir.", directory);
  }
  recover();
  damage_watch_->look_up_in([this] { return snapshot(); });
}

Catalog::~Catalog() {
  damage_watch_->look_up_in(nullptr);
  carried_->settle_all();
  deferred_ += carried_->take_news();
  if (deferred_.empty()) return;
  try {
    commit({});
  } catch (const std::exception& error) {
    log::warning("The last deferred changes were not written. {}", error.what());
  }
}

void Catalog::recover() {
  const Journal::Contents contents = journal_.read();
  std::map<RandomId, DataFilePtr> known;
  const auto find_file = [&](RandomId id) {
    DataFilePtr& file = known[id];
    if (!file) state_->watch(file = std::make_shared<DataFile>(files_, parts_directory_, id, true, damage_watch_));
    return file;
  };
  Transaction history;
  try {
    for (const std::string& record : contents.records) {
      ByteReader in(record);
      history.add(Transaction::read(in, find_file));
    }
    state_->install(history, apply_transaction(*state_->snapshot(), history));
  } catch (const Error& error) {
    // No disk does this, so the parts are not set aside as they are for damage.
    throw Error(
        ErrorCode::CORRUPTED_DATA,
        "The journal in {} has the right checksums, but its records make no sense: {} Nothing was changed. Start "
        "the release that wrote it, or move the journal away and run SYSTEM RESTORE TABLES.",
        directory_, error.message());
  }

  std::string damage = contents.damage;
  if (damage.empty() && contents.records.empty() && !files_.list(parts_directory_).empty()) {
    damage = fmt::format("The journal is missing from {}, which holds parts.", directory_);
  }
  if (!damage.empty()) return start_afresh(damage, known);
  carried_->recover(history);

  // What was read may never have been synced, so it justifies no removal until it has been written again.
  try {
    fold();
    state_->release_unused_files();
    tidy_files(known);
  } catch (const Error& error) {
    log::error("The data folder can be read, but writes will fail until this is cured: {}", error.message());
  }
}

// The state so far is that of the records before the damage. It is remembered, and not served: it may lack any commit.
void Catalog::start_afresh(const std::string& damage, const std::map<RandomId, DataFilePtr>& known) {
  LostJournal lost = LostJournal::find(*this).value_or(LostJournal());
  lost.cause = damage;
  lost.remember(*state_->snapshot());
  for (const std::string& name : files_.list(parts_directory_)) {
    const std::optional<RandomId> id = id_of_file(name, DataFile::kPublishedSuffix);
    if (id && !known.contains(*id)) lost.files.insert(*id);
  }
  Transaction record;
  record.put(kServerScope, LostJournal::kKey, lost.to_bytes());
  std::unique_ptr<CatalogState> outdated = std::exchange(state_, std::make_unique<CatalogState>());
  state_->install(record, apply_transaction(*state_->snapshot(), record));
  try {
    journal_.keep_copies_in(strays_directory());
    fold();
    tidy_files({});
    log::error("{}", lost_journal_notice(*this));
  } catch (const Error& error) {
    state_ = std::move(outdated);
    damage_ =
        fmt::format("{} No new one could be started: {} Cure that, and restart the server.", damage, error.message());
    log::error("{}", damage_);
  }
}

// No record ever names a temporary file. Of any other stranger there is no proof that it was not committed.
void Catalog::tidy_files(const std::map<RandomId, DataFilePtr>& known) {
  const std::string detached = strays_directory();
  for (const std::string& name : files_.list(parts_directory_)) {
    const std::string path = fmt::format("{}/{}", parts_directory_, name);
    if (id_of_file(name, DataFile::kTemporarySuffix)) {
      files_.remove(path);
    } else if (const auto id = id_of_file(name, DataFile::kPublishedSuffix); id && !known.contains(*id)) {
      log::warning("No commit names the part {}, so it is set aside in {}.", name, detached);
      files_.create_directories(detached);
      files_.rename(path, fmt::format("{}/{}", detached, name));
      files_.sync_directory(detached);
    }
  }
}

CatalogSnapshotPtr Catalog::snapshot() const {
  const std::lock_guard lock(mutex_);
  return state_->snapshot();
}

std::optional<CatalogEntry> Catalog::entry(TableId scope, std::string_view key) const {
  const std::lock_guard lock(mutex_);
  const CatalogState::Entries& all = state_->entries(scope);
  const auto found = all.find(key);
  if (found == all.end()) return std::nullopt;
  return found->second;
}

std::map<std::string, CatalogEntry> Catalog::entries(TableId scope, std::string_view prefix) const {
  const std::lock_guard lock(mutex_);
  const CatalogState::Entries& all = state_->entries(scope);
  std::map<std::string, CatalogEntry> matching;
  for (auto entry = all.lower_bound(prefix); entry != all.end() && entry->first.starts_with(prefix); ++entry) {
    matching.insert(matching.end(), *entry);
  }
  return matching;
}

DataFilePtr Catalog::new_file() const {
  return std::make_shared<DataFile>(files_, parts_directory_, RandomId::generate(), false, damage_watch_);
}

DataFilePtr Catalog::take_back_stray(RandomId id) const {
  auto file = std::make_shared<DataFile>(files_, parts_directory_, id, true, damage_watch_);
  files_.rename(fmt::format("{}/{}{}", strays_directory(), id.text(), DataFile::kPublishedSuffix), file->path());
  return file;
}

void Catalog::commit(const Transaction& transaction, Durability durability) {
  if (!damage_.empty()) throw Error(ErrorCode::CORRUPTED_DATA, "{}", damage_);
  Waiter self{transaction, durability};
  std::unique_lock lock(mutex_);
  queue_.push_back(&self);
  group_done_.wait(lock, [&] { return self.is_done || !has_leader_; });
  if (!self.is_done) {
    has_leader_ = true;
    const std::vector<Waiter*> group = std::exchange(queue_, {});
    lock.unlock();
    try {
      commit_group(group);
    } catch (...) {
      const Error error = current_error();
      for (Waiter* waiter : group) {
        if (!waiter->error) waiter->error = std::make_exception_ptr(error);
      }
    }
    lock.lock();
    for (Waiter* waiter : group) waiter->is_done = true;
    has_leader_ = false;
    group_done_.notify_all();
  }
  lock.unlock();
  if (self.error) std::rethrow_exception(self.error);
  carried_->settle_some();
}

// A transaction that cannot be applied fails alone. A failure to write fails them all.
void Catalog::commit_group(const std::vector<Waiter*>& group) {
  CatalogSnapshotPtr latest = state_->snapshot();
  std::string bytes;
  ByteWriter out(bytes);
  bool must_sync = deferred_.size() > kMaxDeferredBytes;
  for (Waiter* waiter : group) {
    try {
      waiter->applied = apply_transaction(*latest, waiter->transaction);
      require_room_for(waiter->transaction);
      publish_files(waiter->transaction);
    } catch (const Error&) {
      waiter->error = std::current_exception();
      continue;
    }
    latest = waiter->applied.snapshot;
    waiter->transaction.write(out);
    must_sync |= waiter->durability == Durability::synced;
  }
  deferred_ += carried_->take_news();

  if (must_sync) {
    write_durably(bytes);
  } else {
    deferred_ += bytes;
  }
  {
    const std::lock_guard lock(mutex_);
    for (const Waiter* waiter : group) {
      if (!waiter->error) state_->install(waiter->transaction, waiter->applied);
    }
  }
  if (must_sync) state_->release_unused_files();
}

// Once a full disk has cost the journal its reserve, that space is for removals. A merge is one, and an INSERT is not.
void Catalog::require_room_for(const Transaction& transaction) {
  using Change = Transaction::Change;
  const auto adds = [](const Change& change) { return change.file != nullptr; };
  const auto removes = [](const Change& change) { return change.kind == Change::Kind::remove_part; };
  const std::vector<Change>& changes = transaction.changes();
  if (std::ranges::none_of(changes, adds) || std::ranges::any_of(changes, removes)) return;
  if (journal_.restore_reserve()) return;
  throw Error(ErrorCode::NOT_ENOUGH_SPACE,
              "The disk of {} is full or cannot be written, so nothing was changed. Make room, for example with DROP "
              "or TRUNCATE, and writes resume.",
              directory_);
}

void Catalog::publish_files(const Transaction& transaction) {
  for (const Transaction::Change& change : transaction.changes()) {
    if (!change.file) continue;
    const std::vector<DataFilePtr> layers = change.file->layers();
    const bool is_carried =
        std::ranges::all_of(layers, [](const DataFilePtr& one) { return one->is_unsynced_.load(); });
    has_unsynced_names_ |= change.file->publish() && !is_carried;
    for (const DataFilePtr& layer : layers) state_->watch(layer);
    for (const DataFilePtr& layer : layers) carried_->carry(layer);
  }
}

void Catalog::sync_names() {
  if (has_unsynced_names_) files_.sync_directory(parts_directory_);
  has_unsynced_names_ = false;
}

// After a failed write or sync the old files cannot be trusted, so the second try goes to a new generation. That also
// settles the first try: the new snapshot does not have it.
void Catalog::write_durably(const std::string& transactions) {
  constexpr int kTries = 2;
  for (int tries = 1;; ++tries) {
    bool is_in_doubt = false;
    try {
      sync_names();
      if (!journal_.is_open() || journal_.wants_fold()) fold();
      is_in_doubt = true;
      if (!deferred_.empty() || !transactions.empty()) journal_.append(deferred_ + transactions);
      deferred_.clear();
      return;
    } catch (const Error& error) {
      log::warning("Writing the journal failed. {}", error.message());
      if (is_in_doubt) settle_failed_write(error);
      if (tries == kTries) throw;
    }
  }
}

void Catalog::settle_failed_write(const Error& cause) {
  try {
    fold();
  } catch (const Error&) {
    throw Error(
        ErrorCode::UNKNOWN_STATUS_OF_INSERT,
        "{} The statement has no effect now, but may have after a restart, unless another write succeeds first.",
        cause.message());
  }
}

void Catalog::fold() {
  sync_names();
  std::string snapshot;
  ByteWriter out(snapshot);
  Transaction all = state_->as_transaction();
  carried_->add_to_snapshot(all);
  all.write(out);
  journal_.fold(snapshot);
  deferred_.clear();
}

}  // namespace varve
