// replication/node/receipts.h: this node's committed INSERTs whose parts for plain tables its journal still hides.
//
// Every transaction writes them to the node's `commit` znode. So their fate is known also when the log has been trimmed
// past their entries. See replica/statements/plain_parts.h.
#pragma once

#include <set>
#include <string>
#include <utility>

#include "storage/catalog/random_id.h"

namespace varve {

class Catalog;
class LogDraft;

class Receipts {
 public:
  static Receipts parse(std::string_view commit_znode);
  std::string text() const;

  void add_inserts(TableId table, const LogDraft& draft);
  void drop_settled(const Catalog& catalog);

  // `checksum` is that of the INSERT's first part.
  bool has(TableId table, uint64_t checksum) const { return inserts_.contains({table, checksum}); }

 private:
  std::set<std::pair<TableId, uint64_t>> inserts_;
};

}  // namespace varve
