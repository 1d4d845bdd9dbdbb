#include "server/watch/query_log.h"

#include "core/counters.h"
#include "core/log.h"

namespace varve {
namespace {

using std::chrono::system_clock;

constexpr std::chrono::seconds kFlushInterval{1};
constexpr size_t kBlockBytes = 256 << 10;  // This much is written without waiting for the interval.
constexpr size_t kLargestBufferBytes = 8 << 20;

}  // namespace

QueryLog::QueryLog(const Config& config)
    : limits_(config.query_log),
      files_(config.data_dir + "/query_log", limits_),
      flusher_([this](const std::stop_token& stop) { keep_flushing(stop); }) {}

void QueryLog::add(const QueryLogRow& row) {
  const std::lock_guard lock(buffer_mutex_);
  const size_t before = buffer_.size();
  if (before >= kLargestBufferBytes) return counters::add(counters::Event::dropped_query_log_rows);
  try {
    ByteWriter out(buffer_);
    row.write(out);
  } catch (const std::bad_alloc&) {
    buffer_.resize(before);
    return counters::add(counters::Event::dropped_query_log_rows);
  }
  if (before < kBlockBytes && buffer_.size() >= kBlockBytes) {
    is_flush_due_ = true;
    flush_due_.notify_one();
  }
}

void QueryLog::flush() {
  const std::lock_guard lock(files_mutex_);
  const auto now = system_clock::now();
  const auto write_taken = [&] {
    if (!taken_.empty()) files_.append(taken_, now);
    taken_.clear();
  };
  files_.remove_excess(now);
  write_taken();  // What an earlier flush failed to write.
  {
    const std::lock_guard buffer_lock(buffer_mutex_);
    taken_.swap(buffer_);
  }
  write_taken();
  files_.remove_excess(now);
}

void QueryLog::clear() {
  const std::lock_guard lock(files_mutex_);
  files_.remove_all();
  taken_.clear();
  const std::lock_guard buffer_lock(buffer_mutex_);
  buffer_.clear();
}

QueryLog::Contents QueryLog::contents() const {
  const auto oldest = std::chrono::floor<std::chrono::microseconds>(system_clock::now() - limits_.max_age);
  const std::lock_guard lock(files_mutex_);
  Contents contents{
      .files = {files_.list().begin(), files_.list().end()},
      .unwritten = taken_,
      .oldest_microseconds = static_cast<uint64_t>(std::max<int64_t>(oldest.time_since_epoch().count(), 0))};
  const std::lock_guard buffer_lock(buffer_mutex_);
  contents.unwritten += buffer_;
  return contents;
}

void QueryLog::keep_flushing(const std::stop_token& stop) {
  bool is_failing = false;
  for (bool is_last = false; !is_last;) {
    {
      std::unique_lock lock(buffer_mutex_);
      flush_due_.wait_for(lock, stop, kFlushInterval, [this] { return std::exchange(is_flush_due_, false); });
    }
    is_last = stop.stop_requested();
    try {
      flush();
      is_failing = false;
    } catch (...) {
      if (!std::exchange(is_failing, true)) log::warning("Cannot write the query log: {}", current_error().message());
    }
  }
}

}  // namespace varve
