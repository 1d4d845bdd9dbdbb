// tests/simulator/fakes/znode_tree.h: ZooKeeper's data, with no sessions and no network.
#pragma once

#include <map>

#include "replication/coordinator/coordinator.h"

namespace varve::sim {

// What a watch is on: a znode, or its list of children.
struct Topic {
  std::string path;
  bool is_children = false;

  auto operator<=>(const Topic&) const = default;
};

class ZnodeTree {
 public:
  ZnodeTree();

  std::optional<Znode> get(const std::string& path) const;
  std::vector<std::string> children(const std::string& path) const;
  std::vector<std::string> ephemerals_of(int64_t session) const;

  // Applies all the operations and adds to `changed`, or does neither.
  MultiResult apply(const ZnodeOps& ops, int64_t session, std::vector<Topic>& changed);

 private:
  struct Entry : Znode {
    uint64_t children_ever = 0;
  };
  using Key = std::pair<std::string, std::string>;  // The parent's path, and the name.
  struct Edit;

  static Key key_of(const std::string& path);
  MultiStatus create(const ZnodeOp& op, Edit& edit);
  MultiStatus change(const ZnodeOp& op, Edit& edit);
  void count_child(const std::string& parent, int difference, Edit& edit);
  Entry& touch(const std::string& path, Edit& edit);

  std::map<Key, Entry> entries_;
  int64_t zxid_ = 0;
};

}  // namespace varve::sim
