#include "core/memory/budget.h"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "core/error.h"
#include "core/text/strings.h"

namespace varve {
namespace {

using namespace std::chrono_literals;

constexpr size_t kNoLimit = SIZE_MAX / 2;
constexpr auto kPause = 5ms;
constexpr auto kLongestWait = 10s;

thread_local std::shared_ptr<MemoryBudget> thread_budget;

}  // namespace

MemoryBudget::MemoryBudget(std::string setting, size_t limit, std::shared_ptr<MemoryBudget> parent)
    : setting_(std::move(setting)), limit_(limit == 0 ? kNoLimit : limit), parent_(std::move(parent)) {}

MemoryBudget::MemoryBudget(std::string setting, size_t limit, std::string spill_folder)
    : setting_(std::move(setting)), limit_(limit), spill_folder_(std::move(spill_folder)) {}

void MemoryBudget::charge(size_t bytes) {
  for (auto waited = 0ms; const MemoryBudget* full = try_charge(bytes); waited += kPause) {
    const bool is_crowded_out = full != this && used_ + bytes <= full->limit_ / 2;
    if (!is_crowded_out || waited >= kLongestWait) {
      throw Error(ErrorCode::MEMORY_LIMIT_EXCEEDED,
                  "Memory limit exceeded: {} is in use and {} more is needed, but {} is {}. Raise it, or work on fewer "
                  "rows or groups at once",
                  readable_size(full->used_), readable_size(bytes), full->setting_, readable_size(full->limit_));
    }
    std::this_thread::sleep_for(kPause);
  }
}

// The budget that lacks the room, or null once the bytes are charged.
const MemoryBudget* MemoryBudget::try_charge(size_t bytes) {
  size_t before = used_;
  do {
    if (bytes > limit_ - before) return this;
  } while (!used_.compare_exchange_weak(before, before + bytes));

  if (const MemoryBudget* full = parent_ ? parent_->try_charge(bytes) : nullptr) {
    used_ -= bytes;
    return full;
  }
  if (before + bytes > peak_) peak_ = before + bytes;  // A lost race only understates a statistic.
  return nullptr;
}

void MemoryBudget::release(size_t bytes) noexcept {
  used_ -= bytes;
  if (parent_) parent_->release(bytes);
}

size_t MemoryBudget::available() const {
  const size_t here = limit_ - used_;
  return parent_ ? std::min(here, parent_->available()) : here;
}

const std::string& MemoryBudget::spill_folder() const { return parent_ ? parent_->spill_folder() : spill_folder_; }

const std::shared_ptr<MemoryBudget>& MemoryBudget::current() { return thread_budget; }

size_t available_memory() { return thread_budget ? thread_budget->available() : kNoLimit; }

bool should_spill(size_t held, size_t peak) {
  constexpr size_t kWorthSpilling = 1 << 20;
  if (peak < kWorthSpilling || !thread_budget) return false;
  return peak > (thread_budget->available() + held) / 2 && !thread_budget->spill_folder().empty();
}

BudgetScope::BudgetScope(std::shared_ptr<MemoryBudget> budget)
    : outer_(std::exchange(thread_budget, std::move(budget))) {}

BudgetScope::~BudgetScope() { thread_budget = std::move(outer_); }

Reservation::Reservation(Reservation&& other) noexcept
    : budget_(std::move(other.budget_)), bytes_(std::exchange(other.bytes_, 0)) {}

Reservation& Reservation::operator=(Reservation&& other) noexcept {
  std::swap(budget_, other.budget_);
  std::swap(bytes_, other.bytes_);
  return *this;
}

Reservation::~Reservation() {
  if (budget_) budget_->release(bytes_);
}

void Reservation::resize(size_t bytes) {
  if (budget_ && bytes > bytes_) budget_->charge(bytes - bytes_);
  if (budget_ && bytes < bytes_) budget_->release(bytes_ - bytes);
  bytes_ = bytes;
}

}  // namespace varve
