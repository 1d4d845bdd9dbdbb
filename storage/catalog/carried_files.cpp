#include "storage/catalog/carried_files.h"

#include <algorithm>
#include <map>

#include "core/error.h"
#include "core/io/bytes.h"
#include "core/io/file_system.h"
#include "core/log.h"

namespace varve {
namespace {

using Kind = Transaction::Change::Kind;

// Two snapshots that carry this much fit in the journal's reserve. The weight of a file bounds a clean stop's syncs.
constexpr size_t kMaxCarriedBytes = 192 << 10;
constexpr size_t kLeastWeight = kMaxCarriedBytes / 128;

// More than a commit usually adds, so that the excess shrinks.
constexpr size_t kSettledAtOnce = 2 * DataFile::kMaxUnsyncedFiles;

std::string read_whole(FileSystem& files, const std::string& path) {
  const std::unique_ptr<ReadableFile> file = files.open(path);
  std::string bytes(file->size(), '\0');
  file->read_at(0, bytes.data(), bytes.size());
  return bytes;
}

}  // namespace

// The last change of a file counts. One without bytes says that it was settled.
void CarriedFiles::recover(const Transaction& history) {
  std::map<RandomId, const Transaction::Change*> latest;
  for (const Transaction::Change& change : history.changes()) {
    if (change.kind == Kind::carry_file) latest[change.file->id()] = &change;
  }
  const std::lock_guard lock(mutex_);
  for (const Transaction::Change& change : history.changes()) {
    if (change.kind != Kind::carry_file || latest.at(change.file->id()) != &change) continue;
    if (change.text.empty() || change.file->mentions_ == 0) continue;
    change.file->leave_unsynced();
    carried_.push_back({.file = change.file, .bytes = change.text, .is_torn = !restore(*change.file, change.text)});
  }
}

bool CarriedFiles::restore(const DataFile& file, const std::string& bytes) {
  try {
    if (!files_.exists(file.path()) || read_whole(files_, file.path()) != bytes)
      files_.create(file.path())->write(bytes);
    return true;
  } catch (const Error& error) {
    log::error("A small part will be restored from the journal after the next commit. {}", error.message());
    file.suspect();  // Whoever opens it meanwhile must open it again once it is settled.
    return false;
  }
}

void CarriedFiles::carry(const DataFilePtr& file) {
  const std::lock_guard lock(mutex_);
  const auto is_same = [&](const Carried& other) { return other.file.lock() == file; };
  if (!file->is_unsynced_ || std::any_of(carried_.rbegin(), carried_.rend(), is_same)) return;
  carried_.push_back({file, read_whole(files_, file->path())});
  add_news(file, carried_.back().bytes);
}

void CarriedFiles::add_news(const DataFilePtr& file, std::string bytes) {
  Transaction record;
  record.add({.kind = Kind::carry_file, .text = std::move(bytes), .file = file});
  ByteWriter out(news_);
  record.write(out);
}

std::string CarriedFiles::take_news() {
  const std::lock_guard lock(mutex_);
  return std::exchange(news_, {});
}

void CarriedFiles::add_to_snapshot(Transaction& snapshot) {
  const std::lock_guard lock(mutex_);
  forget_unused();
  for (const Carried& carried : carried_) {
    if (DataFilePtr file = carried.file.lock()) {
      snapshot.add({.kind = Kind::carry_file, .text = carried.bytes, .file = std::move(file)});
    }
  }
}

// Such a file is still unsynced, so a commit that names it again carries it again.
void CarriedFiles::forget_unused() {
  carried_.remove_if([](const Carried& carried) {
    const DataFilePtr file = carried.file.lock();
    return !carried.is_settling && (!file || !file->must_stay_);
  });
}

void CarriedFiles::settle_some() {
  std::unique_lock lock(mutex_);
  const bool has_torn = std::ranges::any_of(carried_, &Carried::is_torn);
  lock.unlock();
  if (has_torn) return settle_all();
  settle_oldest(kMaxCarriedBytes, kSettledAtOnce);
}

void CarriedFiles::settle_all() { settle_oldest(0, SIZE_MAX); }

CarriedFiles::List::iterator CarriedFiles::newest_within(size_t bytes) {
  auto first = carried_.end();
  for (size_t total = 0; first != carried_.begin(); --first) {
    total += std::max(std::prev(first)->bytes.size(), kLeastWeight);
    if (total > bytes) break;
  }
  return first;
}

void CarriedFiles::settle_oldest(size_t kept_bytes, size_t most) {
  std::vector<std::pair<DataFilePtr, List::iterator>> chosen;
  std::unique_lock lock(mutex_);
  if (newest_within(kept_bytes) == carried_.begin()) return;
  forget_unused();
  const auto end = newest_within(kept_bytes);
  for (auto carried = carried_.begin(); carried != end && chosen.size() < most; ++carried) {
    DataFilePtr file = carried->file.lock();
    if (file && !std::exchange(carried->is_settling, true)) chosen.emplace_back(std::move(file), carried);
  }
  if (chosen.empty()) return;
  lock.unlock();

  try {
    for (const auto& [file, carried] : chosen) write_synced(*file, carried->bytes);
    files_.sync_directory(directory_);
    for (const auto& [file, carried] : chosen) {
      if (file->health() != DataFile::Health::sound) file->check();
    }
  } catch (const std::exception& error) {
    log::debug("Some small parts stay in the journal for now. {}", error.what());
    lock.lock();
    for (const auto& [file, carried] : chosen) carried->is_settling = false;
    return;
  }
  lock.lock();
  for (const auto& [file, carried] : chosen) {
    file->is_unsynced_ = false;
    carried_.erase(carried);
    add_news(file, "");
  }
}

// Under another name first, since queries may be reading the file.
void CarriedFiles::write_synced(const DataFile& file, const std::string& bytes) {
  const std::string temporary = file.stem_ + std::string(DataFile::kTemporarySuffix);
  try {
    const std::unique_ptr<WritableFile> out = files_.create(temporary);
    out->write(bytes);
    out->sync();
    files_.rename(temporary, file.path());
  } catch (const Error&) {
    files_.remove(temporary);
    throw;
  }
}

}  // namespace varve
