// replication/replica/statements/insert.h: commits an INSERT whose parts are written and synced, in one table or
// several.
//
// The files are held in the journal here while peers take copies; one transaction then logs an entry for each table;
// and the statement returns once its rows can be read here. A file is never removed while a log may name it.
#pragma once

#include <vector>

#include "replication/coordinator/coordinator.h"
#include "replication/log/draft.h"
#include "replication/replica/statements/copy.h"
#include "replication/replica/statements/plain_parts.h"

namespace varve {

struct ReplicatedRows {
  std::shared_ptr<Replica> replica;
  PreparedInsert prepared;
  std::vector<PartFile> files;  // One for each of the prepared parts.

  // Throws if the rows may not be logged after this state.
  std::function<void(const LogState&)> check;
};

struct ReplicatedInsert {
  std::vector<ReplicatedRows> tables;  // If the first takes it for a repetition, no table gets a row.
  std::vector<PlainPart> plain_parts;
  Quorum quorum;
  ZnodeOps companions;
};

Task<CommitOutcome> commit_insert(const ReplicatedInsert& insert);

}  // namespace varve
