// replication/replica/statements/hold.h: the ephemeral znode by which one replica asks the others to leave the parts
// alone.
//
// While it exists no replica logs a merge or starts a rewrite, and while it says so none commits an INSERT. It only
// saves work: a replica may learn of it late, and the compare-and-set on the log is what keeps a rewrite right.
#pragma once

#include <chrono>

#include "replication/async/event.h"

namespace varve {

struct Replica;

struct HoldState {
  bool stops_merges() const { return exists || turn != nullptr; }

  // What the coordinator had when it was last read.
  bool exists = false;
  bool pauses_inserts = false;
  Event changed;

  // Of the statement on this server that has the hold, or is about to.
  Semaphore turns{1};
  Semaphore::Permit turn;
  bool needs_parts = false;  // So merges that are logged are carried out even if merges are stopped.
};

// Returns once this replica has the hold, and has read all that was logged before. If it throws, it has no hold.
Task<> take_hold(Replica& replica, std::chrono::milliseconds timeout);
Task<> pause_inserts_of_all(Replica& replica);
void release_hold(Replica& replica);

Task<> await_end_of_hold(const Replica& replica);

// False while INSERTs are paused, and while this replica is still fetching a rewrite that changes the schema.
bool admits_inserts(const Replica& replica);
Task<> await_admission(const Replica& replica, std::chrono::milliseconds timeout);

}  // namespace varve
