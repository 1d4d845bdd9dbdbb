// tests/simulator/model.h: what a table may hold, given only what its clients sent and were told.
//
// Each INSERT is a batch of rows (batch, item, marks). Statements that overlap in time may take effect in either order,
// and one that is in doubt may take effect at any later time or never, but always whole.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <span>

#include "tests/simulator/fakes/scheduler.h"

namespace varve::sim {

// A statement, from its first attempt to its last.
struct Span {
  Time start = now();
  Time acknowledged = kNever;
  bool is_refused = false;  // Every attempt was told that it had no effect.
};

struct Batch : Span {
  std::set<uint64_t> items;
  size_t attempts = 0;
  std::string writer;      // The machine that acknowledged it.
  bool is_copied = false;  // Another one had it by then.
};

// A machine's disk was erased. What it alone had may be gone.
struct Loss {
  Time time = now();
  std::string machine;
};

// TRUNCATE, DROP PARTITION or DELETE.
struct Deletion : Span {
  std::function<bool(uint64_t batch, uint64_t item)> covers;
};

class TableModel {
 public:
  // Update number n adds 4^n to the marks of every row, so one that runs twice shows.
  static constexpr size_t kMaxUpdates = 31;

  // Fails the simulation unless `rows` can be the answer to a query that had to see all acknowledged before `since`.
  void check(const std::string& rows, Time since, const std::string& place) const;

  // Ends all doubt: the table has these rows, and no statement is under way.
  void settle(const std::string& rows);

  Deletion& add_deletion(std::function<bool(uint64_t batch, uint64_t item)> covers);

  std::map<uint64_t, Batch> batches;
  std::vector<Loss> losses;
  std::deque<Span> updates;

 private:
  struct Row {
    size_t count = 0;
    uint64_t marks = 0;
  };
  using Rows = std::map<std::pair<uint64_t, uint64_t>, Row>;  // By batch and item.

  static Rows parse(const std::string& text);
  std::vector<const Deletion*> possible_deletions(const Rows& rows) const;
  bool may_be_lost(const Batch& batch) const;
  bool may_be_stored_again(const Batch& batch) const;
  std::string find_fault(uint64_t id, const Rows& rows, std::span<const Deletion* const> possible, Time since) const;
  std::string find_fault_in_update(size_t number, const Rows& rows, Time since) const;

  std::deque<Deletion> deletions_;
  Rows settled_;
  size_t settled_updates_ = 0;
};

}  // namespace varve::sim
