// server/watch/query_log.h: the rows of system.query_log.
//
// A statement only appends its rows to a buffer, where readers see them at once. A thread moves the buffer to the files
// every second. The log is no part of the catalog, so it costs the journal nothing, and no failure of it reaches a
// statement: while the files cannot be written the buffer fills, and then rows are dropped.
//
// Thread-safe.
#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "server/watch/query_log_files.h"
#include "server/watch/query_log_row.h"

namespace varve {

class QueryLog {
 public:
  // The data folder must be locked already.
  explicit QueryLog(const Config& config);

  bool is_on() const { return limits_.max_bytes > 0; }

  void add(const QueryLogRow& row);
  void flush();
  void clear();

  // Every row that was added is in exactly one of the two, unless it has been removed or dropped.
  struct Contents {
    std::vector<QueryLogFiles::File> files;
    std::string unwritten;
    uint64_t oldest_microseconds = 0;  // Rows from before this have expired.
  };
  Contents contents() const;

 private:
  void keep_flushing(const std::stop_token& stop);

  const QueryLogConfig limits_;

  mutable std::mutex files_mutex_;  // Taken before the other.
  QueryLogFiles files_;
  std::string taken_;  // Rows that have left the buffer, and are not written yet.

  mutable std::mutex buffer_mutex_;
  std::string buffer_;
  bool is_flush_due_ = false;
  std::condition_variable_any flush_due_;

  std::jthread flusher_;
};

}  // namespace varve
