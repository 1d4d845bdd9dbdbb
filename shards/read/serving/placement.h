// shards/read/serving/placement.h: whether all the rows of a shard's table are those that a sharding key sends there.
//
// Nothing guarantees that: rows are inserted into the table directly, weights change, and partitions move. So it is
// checked, by reading the key's columns. Parts never change, so each is read once for each key.
//
// Thread-safe.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "query/table/table.h"
#include "storage/catalog/random_id.h"

namespace varve::shards {

// For Request::misplaced. The labels of the condition's columns are their names in the table.
std::string encode_misplaced(const ExpressionPtr& condition);

class PlacementRecord {
 public:
  // As of the context's snapshot. False also where it cannot tell, as for a table without parts.
  bool has_no_misplaced_row(const Table& table, const std::string& misplaced, const QueryContext& context);

 private:
  struct Verdicts {
    uint64_t definition_version = 0;
    std::map<RandomId, bool> is_placed;  // By the files of parts that were active when they were last asked about.
  };
  using Question = std::pair<TableId, std::string>;

  Verdicts recall(const Question& question);
  void remember(const Question& question, Verdicts verdicts);

  std::mutex mutex_;
  std::map<Question, Verdicts> verdicts_;
};

}  // namespace varve::shards
