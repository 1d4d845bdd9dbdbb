// ddl/views/backfill.h: POPULATE. Runs a view that does not exist yet over the rows that its source has.
//
// The source is read in rounds under a hold, which keeps merges from mixing the parts that were read with newer ones.
// Only the last round, which reads what came during the one before, has to keep INSERTs from committing.
#pragma once

#include <set>

#include "query/insert/commit.h"
#include "query/insert/writers.h"

namespace varve {

class TableHold;

class Backfill {
 public:
  // `hold` is on the source, and null if that has no parts. It outlives this object.
  Backfill(const MaterializedView& view, const TablePtr& source, TableHold* hold, const QueryContext& context);

  void catch_up();  // While INSERTs go on.

  // Requires that no INSERT commits from now until the view exists. Reads the rest and commits all.
  void finish(const CommitOptions& options);

 private:
  void start_over();
  bool read_new_parts();  // False if there were none.

  const MaterializedView view_;
  const TablePtr source_;
  TableHold* const hold_;
  QueryContext context_;
  std::optional<ViewFeed> feed_;
  std::set<PartName> read_;
};

}  // namespace varve
