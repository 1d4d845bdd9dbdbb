// core/memory/budget.h: who may use how much memory.
//
// Budgets form a tree: the server's, the part of it that queries may take, and one for each statement. Every large
// Buffer is charged to the budget of the thread that allocates it. Code that holds much memory in another form keeps a
// Reservation.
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

  // A root, with the folder for what does not fit in it.
  MemoryBudget(std::string setting, size_t limit, std::string spill_folder);

  // Throws MEMORY_LIMIT_EXCEEDED, and charges nothing, if this budget or one above it lacks the room. Where others have
  // taken most of that room, it first waits a few seconds for them to spill or finish.
  void charge(size_t bytes);
  void release(size_t bytes) noexcept;

  size_t used() const { return used_; }
  size_t peak() const { return peak_; }
  size_t available() const;  // Under the nearest limit.

  const std::string& spill_folder() const;  // The root's. Empty if it has none.

  // The calling thread's budget, or null. ThreadPool hands it on to the threads that help.
  static const std::shared_ptr<MemoryBudget>& current();

 private:
  const MemoryBudget* try_charge(size_t bytes);

  const std::string setting_;
  const size_t limit_;
  const std::shared_ptr<MemoryBudget> parent_;
  const std::string spill_folder_;
  std::atomic<size_t> used_ = 0;
  std::atomic<size_t> peak_ = 0;
};

// What the calling thread may still take.
size_t available_memory();

// Whether work that holds `held` bytes, and needs `peak` to finish, should go to disk now. It may take half of what
// would be free without it. So n such jobs settle at 1/(n+1) each, and leave as much for whatever comes next.
bool should_spill(size_t held, size_t peak);

// Whether one of the job's `workers` holds enough of its `total` bytes to be one that spills.
inline bool is_worth_spilling(size_t own, size_t total, size_t workers) { return own >= total / (2 * workers); }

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
