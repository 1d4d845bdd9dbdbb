// replication/replica/statements/plain_parts.h: the parts that an INSERT has for tables that are not replicated, while
// it is not known whether its log entry was written.
//
// The journal keeps them under the checksum of that entry's first part. They appear in the record that shows the entry,
// or go in the one that gives that part up, so they share its fate also through a crash.
#pragma once

#include <vector>

#include "query/table/committer.h"

namespace varve {

class Catalog;
struct Replica;

struct PlainPart {
  TableId table;
  StagedPart part;
};

bool has_plain_parts(const Catalog& catalog, TableId replicated_table, uint64_t checksum);

// These only add to `record`.
void keep_plain_parts(const Replica& replica, uint64_t checksum, const std::vector<PlainPart>& parts,
                      Transaction& record);
void show_plain_parts(const Replica& replica, uint64_t checksum, Transaction& record);
void drop_plain_parts(const Replica& replica, uint64_t checksum, Transaction& record);

}  // namespace varve
