// backup/run.h: runs a BACKUP or a RESTORE to its end. docs/backup.md says what each promises.
#pragma once

#include <string>

#include "backup/job.h"

namespace varve::shards {
class Service;
}

namespace varve::backup {

void run_here(const Request& request, Tally& tally, const QueryContext& context);

// One replica of each shard copies the rows. If any node fails, all undo what they have done.
void run_on_cluster(const Request& request, const std::string& cluster, shards::Service& service, Tally& tally,
                    const QueryContext& context);

}  // namespace varve::backup
