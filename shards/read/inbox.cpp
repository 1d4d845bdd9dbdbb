#include "shards/read/inbox.h"

namespace varve::shards {
namespace {

constexpr size_t kMostParcels = 16;
constexpr std::chrono::milliseconds kCancellationPoll{20};

}  // namespace

void Inbox::expect_sender() {
  const std::lock_guard lock(mutex_);
  ++senders_;
  ++unheard_;
}

void Inbox::note_heard() {
  const std::lock_guard lock(mutex_);
  if (--unheard_ == 0) has_news_.notify_all();
}

void Inbox::deliver(std::vector<Chunk> parcel) {
  if (parcel.empty()) return;
  std::unique_lock lock(mutex_);
  has_room_.wait(lock, [this] { return is_closed_ || parcels_.size() < kMostParcels; });
  if (is_closed_) return;
  parcels_.push_back(std::move(parcel));
  lock.unlock();
  has_news_.notify_all();
}

void Inbox::finish(const std::exception_ptr& failure) {
  std::unique_lock lock(mutex_);
  --senders_;
  if (!failure_) failure_ = failure;
  lock.unlock();
  has_news_.notify_all();
}

std::optional<Chunk> Inbox::take_if_ready() {
  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  return pop();
}

std::optional<Chunk> Inbox::take(const Execution& execution) {
  std::unique_lock lock(mutex_);
  await(lock, execution, [this] { return !parcels_.empty() || senders_ == 0; });
  return pop();
}

bool Inbox::await_full_or_finished(const Execution& execution) {
  std::unique_lock lock(mutex_);
  await(lock, execution, [this] { return parcels_.size() >= kMostParcels || senders_ == 0; });
  return parcels_.size() >= kMostParcels;
}

void Inbox::await_all_heard(const Execution& execution) {
  std::unique_lock lock(mutex_);
  await(lock, execution, [this] { return unheard_ == 0; });
}

void Inbox::close() {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  has_room_.notify_all();
}

template <typename Condition>
void Inbox::await(std::unique_lock<std::mutex>& lock, const Execution& execution, Condition condition) {
  while (!has_news_.wait_for(lock, kCancellationPoll, [&] { return failure_ || condition(); })) execution.check();
  if (failure_) std::rethrow_exception(failure_);
}

// Senders are woken only when they can deliver several parcels in a row.
std::optional<Chunk> Inbox::pop() {
  if (parcels_.empty()) return std::nullopt;
  Chunk chunk = std::move(parcels_.front()[taken_of_first_++]);
  if (taken_of_first_ == parcels_.front().size()) {
    parcels_.pop_front();
    taken_of_first_ = 0;
    if (parcels_.size() <= kMostParcels / 2) has_room_.notify_all();
  }
  return chunk;
}

}  // namespace varve::shards
