// tests/unit/support/memory_file_system.h: a disk in memory that fails, fills up and loses power when it is told to.
//
// It keeps only what FileSystem promises: a power cut leaves any subset of the unsynced changes to names, and any
// prefix of a file's unsynced bytes, perhaps garbled. Folders are durable at once. Thread-safe.
#pragma once

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>
#include <random>
#include <set>

#include "core/error.h"
#include "core/io/file_system.h"

namespace varve::test {

class MemoryFileSystem final : public FileSystem {
 public:
  // After `changes` more writes, syncs and changes of names, one fails; with `for_good`, all later ones fail too, as
  // they would for a process that died there.
  void fail_after(size_t changes, bool for_good) {
    const std::lock_guard lock(mutex_);
    changes_left_ = changes;
    fails_for_good_ = for_good;
  }

  void stop_failing() {
    const std::lock_guard lock(mutex_);
    changes_left_.reset();
  }

  void set_capacity(uint64_t bytes) {
    const std::lock_guard lock(mutex_);
    capacity_ = bytes;
  }

  void cut_power(std::mt19937_64& random) {
    const std::lock_guard lock(mutex_);
    for (const NameChange& change : unsynced_names_) {
      if (random() % 2 == 0) apply(change, durable_names_);
    }
    unsynced_names_.clear();
    names_ = durable_names_;
    for (const auto& [path, file] : names_) {
      const size_t kept = random() % (file->bytes.size() - file->synced + 1);
      file->bytes.resize(file->synced + kept);
      if (kept > 0 && random() % 2 == 0) file->bytes[file->synced + random() % kept] ^= 1;
      file->synced = file->bytes.size();
    }
  }

  // To look at a file, or to damage it, while nothing else runs.
  std::string& bytes(const std::string& path) { return find(path)->bytes; }

  uint64_t used_bytes() const {
    const std::lock_guard lock(mutex_);
    uint64_t used = 0;
    for (const auto& [path, file] : names_) used += file->bytes.size();
    return used;
  }

  size_t syncs() const {
    const std::lock_guard lock(mutex_);
    return syncs_;
  }

  std::unique_ptr<ReadableFile> open(const std::string& path) override {
    return std::make_unique<Handle>(*this, find(path));
  }

  std::unique_ptr<WritableFile> create(const std::string& path) override {
    const auto file = std::make_shared<File>();
    change_names({.to = path, .file = file});
    return std::make_unique<Handle>(*this, file);
  }

  std::unique_ptr<FileLock> try_lock(const std::string& path) override {
    const std::lock_guard lock(mutex_);
    if (!locks_[path].expired()) return nullptr;
    auto held = std::make_unique<Lock>();
    locks_[path] = held->token;
    return held;
  }

  bool exists(const std::string& path) override {
    const std::lock_guard lock(mutex_);
    return names_.contains(path) || directories_.contains(path);
  }

  std::vector<std::string> list(const std::string& directory) override {
    const std::lock_guard lock(mutex_);
    std::set<std::string> names;
    const auto consider = [&](const std::string& path) {
      if (parent(path) == directory) names.insert(path.substr(directory.size() + 1));
    };
    for (const auto& [path, file] : names_) consider(path);
    for (const std::string& path : directories_) consider(path);
    return {names.begin(), names.end()};
  }

  void create_directories(const std::string& path) override {
    const std::lock_guard lock(mutex_);
    for (std::string rest = path; !rest.empty(); rest = parent(rest)) directories_.insert(rest);
  }

  void rename(const std::string& from, const std::string& to) override { change_names({from, to, find(from)}); }
  void remove(const std::string& path) override { change_names({.from = path}); }

  void sync_directory(const std::string& path) override {
    const std::lock_guard lock(mutex_);
    count_change();
    std::erase_if(unsynced_names_, [&](const NameChange& change) {
      const bool is_here = parent(change.from) == path || parent(change.to) == path;
      if (is_here) apply(change, durable_names_);
      return is_here;
    });
  }

 private:
  struct File {
    std::string bytes;
    size_t synced = 0;
  };
  using Names = std::map<std::string, std::shared_ptr<File>>;

  // A creation, a rename or a removal.
  struct NameChange {
    std::string from;
    std::string to;
    std::shared_ptr<File> file;
  };

  struct Lock final : FileLock {
    std::shared_ptr<int> token = std::make_shared<int>();
  };

  class Handle final : public ReadableFile, public WritableFile {
   public:
    Handle(MemoryFileSystem& disk, std::shared_ptr<File> file) : disk_(disk), file_(std::move(file)) {}

    uint64_t size() const override {
      const std::lock_guard lock(disk_.mutex_);
      return file_->bytes.size();
    }

    void read_at(uint64_t offset, char* into, size_t bytes) const override {
      const std::lock_guard lock(disk_.mutex_);
      if (offset + bytes > size()) throw Error(ErrorCode::CANNOT_READ_ALL_DATA, "The file is too short.");
      file_->bytes.copy(into, bytes, offset);
    }

    void write(std::string_view bytes) override {
      const std::lock_guard lock(disk_.mutex_);
      disk_.count_change();
      const uint64_t room =
          disk_.capacity_ ? *disk_.capacity_ - std::min(*disk_.capacity_, disk_.used_bytes()) : bytes.size();
      file_->bytes += bytes.substr(0, room);
      if (room < bytes.size()) throw Error(ErrorCode::NOT_ENOUGH_SPACE, "The disk is full.");
    }

    void sync() override {
      const std::lock_guard lock(disk_.mutex_);
      disk_.count_change();
      ++disk_.syncs_;
      file_->synced = file_->bytes.size();
    }

   private:
    MemoryFileSystem& disk_;
    const std::shared_ptr<File> file_;
  };

  static std::string parent(const std::string& path) {
    const size_t slash = path.rfind('/');
    return slash == std::string::npos ? "" : path.substr(0, slash);
  }

  static void apply(const NameChange& change, Names& names) {
    names.erase(change.from);
    if (change.file) names[change.to] = change.file;
  }

  std::shared_ptr<File> find(const std::string& path) const {
    const std::lock_guard lock(mutex_);
    const auto found = names_.find(path);
    if (found == names_.end()) throw Error(ErrorCode::FILE_DOESNT_EXIST, "There is no file {}.", path);
    return found->second;
  }

  void change_names(const NameChange& change) {
    const std::lock_guard lock(mutex_);
    count_change();
    apply(change, names_);
    unsynced_names_.push_back(change);
  }

  void count_change() {
    if (!changes_left_) return;
    if (*changes_left_ > 0) {
      --*changes_left_;
      return;
    }
    if (!fails_for_good_) changes_left_.reset();
    throw Error(ErrorCode::CANNOT_WRITE_TO_FILE_DESCRIPTOR, "The disk failed.");
  }

  mutable std::recursive_mutex mutex_;
  Names names_;
  Names durable_names_;
  std::vector<NameChange> unsynced_names_;
  std::set<std::string> directories_;
  std::map<std::string, std::weak_ptr<int>> locks_;
  std::optional<size_t> changes_left_;
  bool fails_for_good_ = false;
  std::optional<uint64_t> capacity_;
  size_t syncs_ = 0;
};

}  // namespace varve::test
