// shards/read/inbox.h: the rows that other nodes have sent for one Gather, until its workers take them.
//
// It is bounded, so a shard that is ahead waits. Thread-safe.
#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <vector>

#include "core/run/execution.h"
#include "core/vector/chunk.h"

namespace varve::shards {

class Inbox {
 public:
  // For senders. Each is announced before anybody waits, and ends with finish().
  void expect_sender();
  void note_heard();                        // Once, before the first deliver() or a finish() without a failure.
  void deliver(std::vector<Chunk> parcel);  // Waits for room.
  void finish(const std::exception_ptr& failure);

  // For workers. These throw the first failure of any sender.
  std::optional<Chunk> take_if_ready();
  std::optional<Chunk> take(const Execution& execution);    // Nothing once all senders have finished.
  bool await_full_or_finished(const Execution& execution);  // True if it is full.
  void await_all_heard(const Execution& execution);

  void close();  // Nobody waits for room again.

 private:
  template <typename Condition>
  void await(std::unique_lock<std::mutex>& lock, const Execution& execution, Condition condition);
  std::optional<Chunk> pop();

  std::mutex mutex_;
  std::condition_variable has_news_;
  std::condition_variable has_room_;
  std::deque<std::vector<Chunk>> parcels_;
  size_t taken_of_first_ = 0;
  size_t senders_ = 0;
  size_t unheard_ = 0;
  std::exception_ptr failure_;
  bool is_closed_ = false;
};

}  // namespace varve::shards
