// server/drop_sweeper.h: ends the time in which UNDROP can bring a table back, and lists such tables until then.
//
// A dropped table goes when its time is up, or at once while the disk is short of space. Thread-safe.
#pragma once

#include <chrono>
#include <mutex>
#include <string>
#include <thread>

namespace varve {

class DiskWatch;
class Tables;

class DropSweeper {
 public:
  // Attaches system.dropped_tables, and sweeps once a second from now on.
  DropSweeper(Tables& tables, const DiskWatch& disk, std::chrono::milliseconds kept_time);

  void sweep();  // Never throws.

 private:
  void keep_sweeping(const std::stop_token& stop);

  Tables& tables_;
  const DiskWatch& disk_;
  const std::chrono::milliseconds kept_time_;
  std::mutex mutex_;
  std::string last_failure_;
  std::jthread thread_;
};

}  // namespace varve
