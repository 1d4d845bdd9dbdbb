// query/table/view_gate.h: keeps a table's materialized views from changing under an INSERT that is committing.
//
// An INSERT enters for all its tables at once, so INSERTs and pauses cannot deadlock. Thread-safe.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

namespace varve {

class Execution;
class Table;

class ViewGate {
 public:
  using Guard = std::shared_ptr<void>;

  // Waits until none of the tables is paused.
  Guard enter(std::vector<const Table*> tables, const Execution& execution);

  // Keeps INSERTs out, and waits for those that have entered. A table may be paused by several statements.
  Guard pause(const Table& table, const Execution& execution);

 private:
  Guard add(std::multiset<const Table*>& counted, std::vector<const Table*> tables);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::multiset<const Table*> entered_;
  std::multiset<const Table*> paused_;
};

}  // namespace varve
