// shards/move/move_statement.h: ALTER TABLE distributed MOVE PARTITION p FROM SHARD a TO SHARD b.
//
// The node that got the statement only finds a replica of shard a that can do it. See hand_over.h.
#pragma once

#include <span>
#include <string_view>

#include "sql/ast/definition.h"

namespace varve {
class IncomingCall;
struct QueryContext;
}  // namespace varve

namespace varve::shards {

class DistributedTable;
class Service;
class StatementHost;

inline constexpr std::string_view kMovePath = "/shard/move";

bool moves_partition(std::span<const ast::AlterCommand> commands);

// Requires moves_partition().
void move_partition(const DistributedTable& table, std::span<const ast::AlterCommand> commands, Service& service,
                    const QueryContext& context);

// Serves a call to kMovePath.
void serve_move(IncomingCall& call, Service& service, StatementHost& host);

}  // namespace varve::shards
