// core/memory/budget.h: who may use how much memory.
//
// Budgets form a tree: the server's, then one for each statement or merge. Every large Buffer is charged to the
// budget of the thread that allocates it. Code that holds much memory in another form keeps a Reservation.
//
// Thread-safe.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <string>

namespace varve {

class MemoryBudget {
 public:
  // `setting` is what the error tells the user to raise. A limit of 0 is no limit.
  MemoryBudget(std::string setting, size_t limit, std::shared_ptr<MemoryBudget> parent = nullptr);

  // Throws MEMORY_LIMIT_EXCEEDED, and charges nothing, if this budget or one above it lacks the room.
  void charge(size_t bytes);
  void release(size_t bytes) noexcept;

  size_t used() const { return used_; }
  size_t peak() const { return peak_; }
  size_t available() const;  // Under the nearest limit.

  // The calling thread's budget, or null. ThreadPool hands it on to the threads that help.
  static const std::shared_ptr<MemoryBudget>& current();

 private:
  const std::string setting_;
  const size_t limit_;
  const std::shared_ptr<MemoryBudget> parent_;
  std::atomic<size_t> used_ = 0;
  std::atomic<size_t> peak_ = 0;
};

// Makes `budget` the calling thread's until the end of the scope.
class BudgetScope {
 public:
  explicit BudgetScope(std::shared_ptr<MemoryBudget> budget);
  BudgetScope(const BudgetScope&) = delete;
  BudgetScope& operator=(const BudgetScope&) = delete;
  ~BudgetScope();

 private:
  std::shared_ptr<MemoryBudget> outer_;
};

// Bytes charged to the budget of the thread that constructs it, until it is destroyed. Not thread-safe.
class Reservation {
 public:
  Reservation() : budget_(MemoryBudget::current()) {}
  Reservation(Reservation&& other) noexcept;
  Reservation& operator=(Reservation&& other) noexcept;
  ~Reservation();

  void resize(size_t bytes);
  void grow(size_t bytes) { resize(bytes_ + bytes); }
  size_t bytes() const { return bytes_; }

 private:
  std::shared_ptr<MemoryBudget> budget_;
  size_t bytes_ = 0;
};

}  // namespace varve
