// server/disk_watch.h: the data folder's file system, which remembers when it last had no room for a write.
//
// Thread-safe. It must outlive the files that it creates.
#pragma once

#include <atomic>
#include <chrono>
#include <string>

#include "core/io/file_system.h"

namespace varve {

class DiskWatch final : public FileSystem {
 public:
  DiskWatch(FileSystem& files, std::string folder) : files_(files), folder_(std::move(folder)) {}

  // Whether a write has failed for lack of space within the last minute, or under 1% of the disk is free.
  bool is_short_of_space() const;

  std::unique_ptr<WritableFile> create(const std::string& path) override;
  std::unique_ptr<ReadableFile> open(const std::string& path) override { return files_.open(path); }
  std::unique_ptr<FileLock> try_lock(const std::string& path) override { return files_.try_lock(path); }
  bool exists(const std::string& path) override { return files_.exists(path); }
  std::vector<std::string> list(const std::string& directory) override { return files_.list(directory); }
  void create_directories(const std::string& path) override { files_.create_directories(path); }
  void rename(const std::string& from, const std::string& to) override { files_.rename(from, to); }
  void remove(const std::string& path) override { files_.remove(path); }
  void sync_directory(const std::string& path) override { files_.sync_directory(path); }

 private:
  class WatchedFile;
  using Time = std::chrono::steady_clock::time_point;

  template <typename Action>
  auto watch(Action action);

  FileSystem& files_;
  const std::string folder_;
  std::atomic<Time> short_until_ = Time::min();
};

}  // namespace varve
