#include "query/operators/shapes/throttle.h"

#include <condition_variable>
#include <mutex>

namespace varve {
namespace {

// A counting semaphore that std::lock_guard can hold.
class Seats {
 public:
  explicit Seats(size_t count) : free_(count) {}

  void lock() {
    std::unique_lock guard(mutex_);
    freed_.wait(guard, [this] { return free_ > 0; });
    --free_;
  }

  void unlock() {
    const std::lock_guard guard(mutex_);
    ++free_;
    freed_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable freed_;
  size_t free_;
};

class ThrottledCursor final : public Cursor {
 public:
  ThrottledCursor(std::unique_ptr<Cursor> input, Seats& seats) : input_(std::move(input)), seats_(seats) {}

  void seek(size_t morsel) override {
    const std::lock_guard seat(seats_);
    input_->seek(morsel);
  }

  std::optional<Chunk> next() override {
    const std::lock_guard seat(seats_);
    return input_->next();
  }

 private:
  std::unique_ptr<Cursor> input_;
  Seats& seats_;
};

class Throttle final : public Source {
 public:
  Throttle(SourcePtr input, size_t threads) : input_(std::move(input)), seats_(threads) {}

  size_t start() override { return input_->start(); }
  std::unique_ptr<Cursor> open() override { return std::make_unique<ThrottledCursor>(input_->open(), seats_); }

 private:
  SourcePtr input_;
  Seats seats_;
};

}  // namespace

SourcePtr make_throttle(SourcePtr input, size_t threads) {
  return std::make_unique<Throttle>(std::move(input), threads);
}

}  // namespace varve
