// migrate/follow/workplace.h: what a follower's threads share, from a start to the next stop. All of it is thread-safe.
#pragma once

#include "core/run/execution.h"
#include "migrate/follow/ledger.h"
#include "migrate/follow/options.h"

namespace varve::follow {

struct Workplace {
  const Options options;
  Ledger& ledger;
  Execution execution;
  mysql::Cancellation cancellation = {};
};

// Each is a thread's whole work. They meet every error themselves, and throw only once they are cancelled.
void follow_binlog(Workplace& work);
void copy_tables(Workplace& work);
void purge_deleted_rows(Workplace& work);

}  // namespace varve::follow
