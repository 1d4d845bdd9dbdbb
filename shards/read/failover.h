// shards/read/failover.h: which replica of a shard to ask next, and what to say when none is left. Pure.
//
// Each replica is first asked to prove that it is current. Those that could not are then asked again with less, so
// that reads go on without the coordinator. A replica that knows that it lacks rows never answers.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "core/error.h"
#include "shards/read/wire/protocol.h"

namespace varve::shards {

// Whether another replica may do better, as it will not with a division by zero or a memory limit.
bool is_fault_of_replica(const Error& error);

class Failover {
 public:
  struct Attempt {
    std::string node;
    Freshness freshness = Freshness::any;
  };

  explicit Failover(const std::vector<std::string>& replicas);  // Best first.

  const Attempt* current() const { return attempts_.empty() ? nullptr : &attempts_.front(); }  // Null if none is left.
  void move_on(const Error& failure);

  // Requires that none is left. `shard` is its title.
  Error verdict(const std::string& shard) const;

 private:
  std::deque<Attempt> attempts_;
  std::vector<std::pair<std::string, Error>> failures_;  // The last one of each node.
};

}  // namespace varve::shards
