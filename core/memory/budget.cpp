#include "core/memory/budget.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "core/text/strings.h"

namespace varve {
namespace {

thread_local std::shared_ptr<MemoryBudget> thread_budget;

}  // namespace

MemoryBudget::MemoryBudget(std::string setting, size_t limit, std::shared_ptr<MemoryBudget> parent)
    : setting_(std::move(setting)), limit_(limit == 0 ? SIZE_MAX / 2 : limit), parent_(std::move(parent)) {}

void MemoryBudget::charge(size_t bytes) {
  size_t before = used_;
  do {
    if (bytes > limit_ - before) {
      throw Error(ErrorCode::MEMORY_LIMIT_EXCEEDED,
                  "Memory limit exceeded: {} is in use and {} more is needed, but {} is {}. Raise it, or work on fewer "
                  "rows or groups at once",
                  readable_size(before), readable_size(bytes), setting_, readable_size(limit_));
    }
  } while (!used_.compare_exchange_weak(before, before + bytes));

  try {
    if (parent_) parent_->charge(bytes);
  } catch (const Error&) {
    used_ -= bytes;
    throw;
  }
  if (before + bytes > peak_) peak_ = before + bytes;  // A lost race only understates a statistic.
}

void MemoryBudget::release(size_t bytes) noexcept {
  used_ -= bytes;
  if (parent_) parent_->release(bytes);
}

size_t MemoryBudget::available() const {
  const size_t here = limit_ - used_;
  return parent_ ? std::min(here, parent_->available()) : here;
}

const std::shared_ptr<MemoryBudget>& MemoryBudget::current() { return thread_budget; }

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
