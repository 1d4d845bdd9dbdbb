// ddl/healing/healer.h: the changes to a node's catalog that no statement asks for, made in rounds.
//
// A round takes from the mirror what the data folder has lost, finishes what a crash or an outage has cut off, rebuilds
// diverged replicas, and then brings the mirror up to the catalog. Use on the loop only.
#pragma once

#include <chrono>
#include <string>

#include "ddl/healing/mirror.h"

namespace varve {

class Healer {
 public:
  Healer(Node& node, Tables& tables) : node_(node), tables_(tables), mirror_(node, tables) {}

  Task<> run();  // Never returns.

  // Whether the catalog is known to have lost nothing.
  bool has_recovered() const { return mirror_.has_recovered(); }

  // Waits for a round that starts after this call, so that the mirror has all that was committed before it.
  Task<> await_round();
  Task<> try_await_round(std::chrono::milliseconds patience);  // Gives up at once if rounds are failing.

 private:
  Task<> do_round();
  Task<> do_chores();

  Node& node_;
  Tables& tables_;
  CatalogMirror mirror_;
  uint64_t started_rounds_ = 0;
  uint64_t last_good_round_ = 0;
  bool is_failing_ = false;
  std::string chore_failure_;
  Event requested_;
  Event round_ended_;
};

}  // namespace varve
