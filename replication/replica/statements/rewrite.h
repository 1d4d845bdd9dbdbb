// replication/replica/statements/rewrite.h: what a replica does for a statement that has the hold.
#pragma once

#include <optional>
#include <vector>

#include "replication/node/appender.h"
#include "replication/peers/part_transfer.h"
#include "storage/catalog/snapshot.h"

namespace varve {

struct Settings;

// As the log has them, in the given partition or in all.
std::vector<PartName> logged_parts(const Replica& replica, const std::optional<std::string>& partition);

// Those of them that have rows, once queries here see them all.
Task<std::vector<ActivePart>> await_logged_parts(Replica& replica, const std::optional<std::string>& partition,
                                                 std::chrono::milliseconds timeout);

// Puts the files on a peer and in this server's journal, where they are held until Shelf::let_go().
Task<> secure_files(Replica& replica, const std::vector<PartFile>& files);

// Logs the rewrite, and waits as commit_change() does. False if the log has overtaken it.
Task<bool> commit_rewrite(Replica& replica, PreparedRewrite rewrite, ZnodeOps companions, const Settings& settings);

struct ReplicaRewrite {
  Replica& replica;
  PreparedRewrite rewrite;
};

// The same for two tables, in one transaction. Each rewrite changes parts, and every server shows them together.
Task<bool> commit_joint_rewrite(ReplicaRewrite first, ReplicaRewrite second, ZnodeOps companions,
                                const Settings& settings);

}  // namespace varve
