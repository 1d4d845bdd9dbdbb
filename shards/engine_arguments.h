// shards/engine_arguments.h: Distributed(cluster, database, table[, sharding_key[, policy]]). Pure.
#pragma once

#include <string>
#include <string_view>

#include "expr/context.h"
#include "sql/ast/definition.h"

namespace varve::shards {

inline constexpr std::string_view kDistributedEngine = "Distributed";

struct EngineArguments {
  // Throws unless the arguments, the clauses and the settings suit the engine. Requires spell_out_names().
  static EngineArguments parse(const ast::Engine& engine);

  std::string cluster;              // May be a macro.
  ast::TableName table;             // On each shard.
  ast::ExpressionPtr sharding_key;  // May be null.
};

// Makes the three names of a Distributed engine strings, so that they mean the same on every node and at any time.
// Leaves other engines alone.
void spell_out_names(ast::Engine& engine, const FunctionContext& context);

// A name may be written bare, as a string, or as a constant such as currentDatabase(). `role` reads as "The cluster".
std::string name_in_argument(const ast::ExpressionPtr& argument, std::string_view role, const FunctionContext& context);

}  // namespace varve::shards
