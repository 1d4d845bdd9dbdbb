// replication/replica/membership.h: how a replica enters and leaves a table in the coordinator.
//
// A table and its first replica appear in one transaction, so a table without replicas is one that is being dropped.
// A replica's znode holds the name of its node. Every function here may be cut off at any point and run again.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "replication/log/table_znodes.h"

namespace varve {

class Node;

struct Enrolment {
  TablePaths paths;
  SharedSchema schema;
  uint64_t log_end = 0;
};

// Creates the table at `root` with `schema`, or joins the one that is there, after `check` has passed its schema.
// Znodes that this node left under the same name are dropped first: the caller knows that no table here uses them.
Task<Enrolment> enrol(Node& node, std::string root, std::string name, SharedSchema schema,
                      std::function<void(const SharedSchema&)> check);

// Marks the replica as active in this session, and restores those of its znodes that are missing.
Task<> activate(Node& node, const TablePaths& paths, const std::string& name);

// Removes the replica's znodes, and leaves a mark by which the others tell that from their loss.
Task<> remove_replica(Coordinator& coordinator, const TablePaths& paths, const std::string& name);
Task<bool> was_removed(Coordinator& coordinator, const TablePaths& paths, const std::string& name);

// Removes this node's replica, and after the last one the table.
Task<> withdraw(Node& node, const TablePaths& paths, const std::string& name);

// The same for a replica of any node, which must be inactive.
Task<> evict(Coordinator& coordinator, const TablePaths& paths, const std::string& name);

// The table that lives at `root`, if there is one. What is left of a dropped one is removed.
Task<std::optional<TablePaths>> find_table_at(Coordinator& coordinator, std::string root);

void add_inactive_replica(const TablePaths& paths, const std::string& name, const std::string& node,
                          const std::string& address, ZnodeOps& ops);

// Removes the children of `parent` whose numbers are below `end`, as long as the znode `guard` exists. Returns false if
// it is gone, or if someone else was removing them too.
Task<bool> remove_numbered_children(Coordinator& coordinator, std::string parent, uint64_t end, std::string guard);

}  // namespace varve
