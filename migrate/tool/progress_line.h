// migrate/tool/progress_line.h: shows on standard error how far a job is, its rate and the time left.
//
// On a terminal it is one line, with a bar, that is drawn again and again. Otherwise it is a plain line every ten
// seconds. Thread-safe.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

namespace varve {

struct JobProgress {
  enum class Unit { bytes, rows };

  Unit unit = Unit::bytes;   // Of the next three.
  uint64_t total = 0;        // Zero if unknown.
  uint64_t done_before = 0;  // By earlier runs. It counts for the share that is done, and not for the rate.
  uint64_t done = 0;
  uint64_t rows = 0;
};

// "41% of 2.10 GiB, 8,200,000 rows, 1,366,667 rows/s, 146.94 MiB/s, 9 s left".
std::string describe_progress(const JobProgress& progress, double seconds);

std::string counted(uint64_t count, std::string_view noun);  // "1 row", "2 rows".

std::string readable_count(uint64_t count);     // "8,200,000".
std::string readable_duration(double seconds);  // "0.4 s", "12 s", "3 min 20 s", "2 h 5 min".

class ProgressLine {
 public:
  // For a job that runs elsewhere. It is called on another thread before each drawing, and must not throw.
  using Inquiry = std::function<std::optional<JobProgress>()>;

  explicit ProgressLine(const JobProgress& start, Inquiry inquiry = {});
  ~ProgressLine();  // Erases the line.

  void advance(uint64_t done, uint64_t rows);
  void say(std::string_view message);  // A line that stays, above the progress.

  double seconds() const;

 private:
  void draw_until_ended();

  const bool is_terminal_;
  const Inquiry inquiry_;
  const std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  std::mutex mutex_;
  std::condition_variable ended_;
  bool has_ended_ = false;
  JobProgress progress_;
  std::thread drawer_;
};

}  // namespace varve
