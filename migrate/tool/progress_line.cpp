#include "migrate/tool/progress_line.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "core/text/strings.h"

namespace varve {
namespace {

constexpr std::chrono::milliseconds kTerminalPeriod{200};
constexpr std::chrono::milliseconds kLogPeriod{10'000};

constexpr std::string_view kEraseLine = "\r\x1b[K";

// A line that wrapped could not be erased.
std::string without_wrapping(std::string_view line) { return fmt::format("\x1b[?7l{}\x1b[?7h", line); }

// Empty if the total is unknown.
std::string bar_of(const JobProgress& progress) {
  constexpr int kCells = 20;
  if (progress.total == 0) return "";
  const double share = static_cast<double>(progress.done_before + progress.done) / static_cast<double>(progress.total);
  std::string bar;
  for (int cell = 1; cell <= kCells; ++cell) bar += cell <= share * kCells ? "█" : "░";
  return bar + ' ';
}

// A job does not fail because nobody reads its progress.
void show(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

}  // namespace

std::string readable_count(uint64_t count) {
  return count < 1000 ? std::to_string(count) : fmt::format("{},{:03}", readable_count(count / 1000), count % 1000);
}

std::string counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", readable_count(count), noun, count == 1 ? "" : "s");
}

std::string readable_duration(double seconds) {
  if (seconds < 9.95) return fmt::format("{:.1f} s", seconds);
  const int64_t whole = std::llround(seconds);
  if (whole < 60) return fmt::format("{} s", whole);
  if (whole < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

std::string describe_progress(const JobProgress& progress, double seconds) {
  const auto per_second = [&](uint64_t amount) { return seconds > 0 ? static_cast<double>(amount) / seconds : 0; };
  const bool counts_bytes = progress.unit == JobProgress::Unit::bytes;
  const uint64_t all_done = std::min(progress.total, progress.done_before + progress.done);

  std::vector<std::string> facts;
  if (progress.total > 0) {
    const std::string total = counts_bytes ? readable_size(progress.total) : readable_count(progress.total) + " rows";
    facts.push_back(fmt::format("{}% of {}", static_cast<int>(all_done * 100.0L / progress.total), total));
  }
  facts.push_back(readable_count(progress.rows) + " rows");
  facts.push_back(readable_count(std::llround(per_second(progress.rows))) + " rows/s");
  if (counts_bytes) facts.push_back(readable_size(per_second(progress.done)) + "/s");
  if (const double rate = per_second(progress.done); progress.total > 0 && rate > 0) {
    facts.push_back(readable_duration(static_cast<double>(progress.total - all_done) / rate) + " left");
  }
  return join(facts, ", ");
}

ProgressLine::ProgressLine(const JobProgress& start, Inquiry inquiry)
    : is_terminal_(isatty(STDERR_FILENO) == 1),
      inquiry_(std::move(inquiry)),
      progress_(start),
      drawer_([this] { draw_until_ended(); }) {}

ProgressLine::~ProgressLine() {
  {
    const std::lock_guard lock(mutex_);
    has_ended_ = true;
  }
  ended_.notify_one();
  drawer_.join();
  if (is_terminal_) show(kEraseLine);
}

void ProgressLine::advance(uint64_t done, uint64_t rows) {
  const std::lock_guard lock(mutex_);
  progress_.done += done;
  progress_.rows += rows;
}

void ProgressLine::say(std::string_view message) {
  const std::lock_guard lock(mutex_);
  show(fmt::format("{}{}\n", is_terminal_ ? kEraseLine : "", message));
}

double ProgressLine::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - started_).count();
}

void ProgressLine::draw_until_ended() {
  std::unique_lock lock(mutex_);
  while (!ended_.wait_for(lock, is_terminal_ ? kTerminalPeriod : kLogPeriod, [&] { return has_ended_; })) {
    if (inquiry_) {
      lock.unlock();
      const std::optional<JobProgress> answer = inquiry_();
      lock.lock();
      progress_ = answer.value_or(progress_);
    }
    const std::string line = describe_progress(progress_, seconds());
    show(is_terminal_ ? std::string(kEraseLine) + without_wrapping(bar_of(progress_) + line) : line + '\n');
  }
}

}  // namespace varve
