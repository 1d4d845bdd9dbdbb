// migrate/follow/staging.h: rows on their way into a followed table, as parts that no query sees yet. Not thread-safe.
#pragma once

#include <vector>

#include "migrate/follow/state.h"
#include "query/table/committer.h"

namespace varve::follow {

// Whoever holds about this many bytes of rows stages them, so memory does not grow with a transaction or a chunk.
inline constexpr size_t kStagedBytes = 32 << 20;

class Staging {
 public:
  // `table` must have been committed. The other two must outlive it.
  Staging(Tables& tables, Execution& execution, const FollowedTable& table);

  // `chunk` has the stored columns of the definition that the next stage() is given.
  void add(Chunk chunk);
  void stage(const DefinitionPtr& definition);

  // Adds the staged parts to `record`, and forgets them. after_commit() then lets them be merged.
  void write(Transaction& record);
  void after_commit();

  void truncate();  // Forgets all rows so far, and has write() remove those that the table has.

 private:
  Tables& tables_;
  Execution& execution_;
  StagedRows staged_;
  std::vector<Chunk> chunks_;
  bool truncates_ = false;
  bool has_written_ = false;
};

}  // namespace varve::follow
