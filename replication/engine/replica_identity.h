// replication/engine/replica_identity.h: which replica a table of this server is.
//
// The journal keeps the path and the name as they were resolved, so a later change of macros does not move a replica.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "replication/log/table_znodes.h"
#include "storage/catalog/random_id.h"

namespace varve {

class Catalog;
class Transaction;

struct ReplicaIdentity {
  static ReplicaIdentity parse(std::string_view text);
  std::string text() const;
  std::string path() const { return paths.replica(name); }

  TablePaths paths;
  std::string name;
};

// Its text(). Empty unless the table is replicated.
std::string stored_identity(const Catalog& catalog, TableId table);
void store_identity(TableId table, const ReplicaIdentity& identity, Transaction& record);

std::vector<ReplicaIdentity> identities_in(const Transaction& record);  // Those that it stores.

// For a table that `record` creates with `definition`: it is that replica, has read nothing, and refuses reads until it
// has all that its log then holds.
void store_empty_replica(TableId table, const ReplicaIdentity& identity, std::string_view definition,
                         Transaction& record);

}  // namespace varve
