// server/watch/query_log_files.h: the folder that holds the query log, within its limits of size and age.
//
// A file is named TIME.vN, after the microsecond of its creation and the version of its rows. It is a run of blocks,
// each a Zstandard frame with a checksum. Nothing is synced, so a crash may tear a file's end: every run of the server
// starts a new file, and a reader stops at the first block that is not whole.
//
// Not thread-safe.
#pragma once

#include <chrono>
#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "config/config.h"
#include "core/io/file_system.h"

namespace varve {

class QueryLogFiles {
 public:
  using Time = std::chrono::system_clock::time_point;

  struct File {
    std::string path;
    Time created;
    uint64_t bytes = 0;
  };

  QueryLogFiles(std::string folder, QueryLogConfig limits);

  const std::deque<File>& list() const { return files_; }  // Oldest first.

  void append(std::string_view block, Time now);  // If it throws, no reader will see the block.
  void remove_excess(Time now);
  void remove_all();

 private:
  void start_file(Time now);
  void remove_oldest();

  FileSystem& system_ = local_file_system();
  const std::string folder_;
  const QueryLogConfig limits_;
  std::deque<File> files_;
  std::unique_ptr<WritableFile> newest_;  // Null unless the last of `files_` takes more blocks.
};

// Gives the blocks that a file had when it was listed: none if it has been removed since.
class QueryLogFileReader {
 public:
  explicit QueryLogFileReader(const QueryLogFiles::File& file);  // Throws if a newer release wrote it.

  std::optional<std::string> next_block();

 private:
  std::string bytes_;
  size_t offset_ = 0;
};

}  // namespace varve
