// replication/replica/insert.h: commits an INSERT whose parts are written and synced.
//
// The files are held in the journal here while peers take copies; one log entry then names them all; and the statement
// returns once its rows can be read here. A file is never removed while the log may name it.
#pragma once

#include <vector>

#include "query/table/committer.h"
#include "replication/log/draft.h"
#include "replication/replica/copy.h"

namespace varve {

struct ReplicatedInsert {
  PreparedInsert prepared;
  std::vector<PartFile> files;  // One for each of the prepared parts.
  Quorum quorum;
};

Task<CommitOutcome> commit_insert(Replica& replica, const ReplicatedInsert& insert);

}  // namespace varve
