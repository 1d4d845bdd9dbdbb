// query/insert/insert_turn.h: how large INSERTs share the server's memory, so that a crowd of them waits and none
// fails.
//
// One starts only while each that runs could still take the least that it needs, and they size their batches by their
// number. A process is one server, so the count is the process's.
//
// Thread-safe.
#pragma once

#include <cstddef>

namespace varve {

class Execution;
class MemoryBudget;

class InsertTurn {
 public:
  // Waits for room in `server`, unless the statement is cancelled first.
  InsertTurn(const MemoryBudget& server, const Execution& execution);

  // Does not wait. For a share of an INSERT that has its turn on another server, or the two could wait for each other.
  InsertTurn();

  InsertTurn(const InsertTurn&) = delete;
  InsertTurn& operator=(const InsertTurn&) = delete;
  ~InsertTurn();

  static size_t running();
  static bool is_awaited();  // One has been without room for a while.
};

}  // namespace varve
