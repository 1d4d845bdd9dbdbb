// migrate/load/target.h: the table that a load writes to, as its server describes it.
#pragma once

#include <optional>
#include <string>

#include "core/types/type.h"
#include "sql/ast/definition.h"

namespace varve {
class Client;
}

namespace varve::load {

struct Target {
  std::string name() const;  // With its database, as SQL.

  // Those that take values. LowCardinality is left out, since it would only cost time on the way.
  Columns columns() const;
  std::vector<bool> has_default() const;

  bool is_merge_tree() const { return definition.engine.name.ends_with("MergeTree"); }
  bool keeps_every_row() const;      // No merge and no TTL removes one.
  bool depends_on_order() const;     // Of rows with equal keys, a later one counts for more.
  std::string plain_engine() const;  // Its name without "Replicated".

  ast::CreateTable definition;
  std::string uuid;              // Of this server's table. Empty if it is yet to be created.
  std::string replication_path;  // What all its replicas share. Empty if it has none.
};

std::optional<Target> find_target(Client& client, const ast::TableName& name);

// With all that any replica has committed.
uint64_t count_rows(Client& client, const Target& target);

}  // namespace varve::load
