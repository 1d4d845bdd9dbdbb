// query/rewrite/hold.h: the one way in which a statement changes the parts that a MergeTree table already has.
//
// The statement takes a hold, writes new files from what it shows, and commits one swap. Plain tables make that one
// record of the journal, and replicated ones one entry of the log, whose files a peer has before it is logged. Until
// then nothing has changed, so a statement that fails only has to throw.
//
// A table has one hold at a time, over all its replicas. It keeps merges away from the parts that it has shown. INSERTs
// go on, and count as having come after the statement. A hold is for one thread.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "query/table/committer.h"
#include "storage/catalog/snapshot.h"

namespace varve {

struct PartSwap {
  // A file takes the part's blocks, one level higher. It is a whole part, or the part's own file with one more overlay.
  struct Replacement {
    PartName part;
    DataFilePtr file;  // Null removes the part.
  };

  std::vector<Replacement> replaced;
  std::vector<StagedPart> added;  // They take new blocks, as inserted parts do. Other tables may share their files.
  DefinitionPtr definition;       // Null if it stays. Else one version above the hold's.

  // The new definition cannot read the old parts, so `replaced` must name them all. See TableHold::pause_inserts().
  bool changes_layout = false;

  std::vector<PartName> detached;    // Those of the removed parts that every replica sets aside, if it has them.
  std::vector<PartName> undetached;  // Detached parts that every replica lets go.

  std::set<std::string> forgotten;     // The partitions in which a repeated INSERT is to be stored again.
  std::vector<std::string> mutations;  // The commands that system.mutations is to list.
  Transaction record;                  // For this server's journal alone, with the swap or, if replicated, just after.
};

class TableHold {
 public:
  virtual ~TableHold() = default;

  // These give the table as it is now, with all that was committed on any replica before the hold was taken. Parts
  // are sorted, and of one partition if its id is given. parts() waits until this server has their files.
  virtual DefinitionPtr definition() = 0;
  virtual std::vector<PartName> part_names(const std::optional<std::string>& partition = {}) = 0;
  virtual std::vector<ActivePart> parts(const std::optional<std::string>& partition = {}) = 0;

  // Makes INSERTs wait at their commit until the hold ends, so that the last few parts can be replaced too.
  virtual void pause_inserts() = 0;

  // Commits the swap with the statement's ddl_record and ddl_coordination, and returns once queries here see it. Call
  // it also when there is nothing to change. Returns false, having changed nothing, if the table is no longer as the
  // swap expects, as after a TRUNCATE: look at it again and make a new swap.
  [[nodiscard]] virtual bool commit(const PartSwap& swap) = 0;

  // The same, in one commit with adding parts to another table. Both tables are replicated, or neither is.
  [[nodiscard]] virtual bool commit_move(PartSwap swap, TableHold& target, const std::vector<StagedPart>& added) = 0;
};

}  // namespace varve
