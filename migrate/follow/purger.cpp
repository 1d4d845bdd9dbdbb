// The thread that sees to it that deleted rows leave the disk.
//
// Only a merge that takes in a table's oldest part can drop them, and background merges may never come to that. So a
// table that has held deletions for long enough is merged whole. The larger it is, the longer that takes.
#include <algorithm>

#include "core/log.h"
#include "migrate/follow/workplace.h"
#include "query/engines/followed_rows.h"
#include "query/engines/merge_tree_base.h"

namespace varve::follow {
namespace {

using std::chrono::seconds;
using std::chrono::steady_clock;

constexpr uint64_t kRewrittenBytesPerSecond = 1 << 20;  // On average, for each table.
constexpr seconds kLongestPause{60};

// `since` is when the table was first seen with deletions, if it has any.
void purge_if_due(Workplace& work, const NamedTable& named, std::optional<steady_clock::time_point>& since) {
  auto* table = dynamic_cast<MergeTreeBase*>(named.table.get());
  if (!table || !table->merges_allowed()) return;
  const QueryContext context(work.ledger.tables(), work.execution, {}, {});
  if (!has_deletions(table->state(context)->parts, *table->schema_of(table->definition(context)))) return since.reset();
  if (!since) since = steady_clock::now();
  const seconds for_its_size(table->stored_bytes(context).value_or(0) / kRewrittenBytesPerSecond);
  if (steady_clock::now() - *since < std::max(work.options.purge_interval, for_its_size)) return;
  since.reset();
  table->optimize({.final = true}, context);
}

}  // namespace

void purge_deleted_rows(Workplace& work) {
  std::map<TableId, std::optional<steady_clock::time_point>> waiting;
  while (true) {
    work.cancellation.sleep_for(std::clamp(work.options.purge_interval / 10, seconds(1), kLongestPause));
    auto before = std::exchange(waiting, {});
    for (const NamedTable& table : work.ledger.tables().snapshot()->tables(work.ledger.database())) {
      try {
        purge_if_due(work, table, waiting[table.state->id] = before[table.state->id]);
      } catch (...) {
        work.cancellation.check();
        const Error error = current_error();
        if (error.code() != ErrorCode::TABLE_IS_DROPPED)
          log::warning("{} was not purged. {}", table.name.text(), error.message());
      }
    }
  }
}

}  // namespace varve::follow
