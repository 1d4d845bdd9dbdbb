// replication/replica/roster.h: a table's other replicas, as the coordinator lists them. Use on the loop only.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "replication/log/decisions.h"
#include "replication/log/table_znodes.h"
#include "replication/node/directory.h"

namespace varve {

class Node;

struct Peer {
  // A peer that failed to take a copy is not asked again before that time, nor before it has read that far.
  struct PassedOver {
    std::chrono::steady_clock::time_point until;
    uint64_t log_pointer = 0;
  };

  bool is_active() const { return activation != 0; }

  std::string name;
  std::string address;
  int64_t activation = 0;  // Differs each time that it becomes active.
  std::optional<PassedOver> passed_over;

  std::string node;
  NodeDescription description;  // Of its node, also while it is inactive.
};

class Roster {
 public:
  Roster(Node& node, const TablePaths& paths, const std::string& own_name)
      : node_(node), paths_(paths), own_name_(own_name) {}

  // In a ring that starts after this replica, so that copies spread evenly.
  const std::vector<Peer>& peers() const { return peers_; }
  std::vector<Peer> active_peers() const;

  // Whether every peer, active or not, can read that version. False until the list has been read.
  bool all_read(SharedFormat format, uint64_t version) const;

  // Reads the list again. Returns whether this replica is on it, and active.
  Task<bool> refresh(Event watch);

  Task<std::vector<ReplicaReport>> read_reports(std::vector<Peer> peers) const;

  // The active peers, in the order in which to fetch from them.
  Task<std::vector<ReplicaReport>> sources() const;

  // The active peers that are not passed over, or have caught up since.
  Task<std::vector<Peer>> peers_in_sync();
  void pass_over(const std::string& name, Peer::PassedOver terms);

 private:
  Peer* find(const std::string& name);
  Task<Peer> read_peer(std::string name, Event watch) const;

  Node& node_;
  const TablePaths& paths_;
  const std::string& own_name_;
  std::vector<Peer> peers_;
  bool was_read_ = false;
};

}  // namespace varve
