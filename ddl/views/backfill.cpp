#include "ddl/views/backfill.h"

#include "query/rewrite/hold.h"
#include "query/views/stand_in.h"

namespace varve {
namespace {

constexpr size_t kMaxRounds = 4;

}  // namespace

Backfill::Backfill(const MaterializedView& view, const TablePtr& source, TableHold* hold, const QueryContext& context)
    : source_(source), hold_(hold), context_(context), feed_(view, {.tables = {source}}, context) {}

void Backfill::catch_up() {
  for (size_t round = 0; hold_ && round < kMaxRounds && read_new_parts();) ++round;
}

bool Backfill::read_new_parts() {
  std::vector<ActivePart> fresh;
  for (ActivePart& part : hold_->parts()) {
    if (read_.insert(part.name).second) fresh.push_back(std::move(part));
  }
  if (fresh.empty()) return false;
  context_.renew_snapshot();
  feed_.push(parts_as_table(dynamic_cast<const StoredTable&>(*source_), std::move(fresh), context_));
  return true;
}

void Backfill::finish(const CommitOptions& options) {
  if (hold_) {
    read_new_parts();
  } else {
    feed_.push(source_);
  }
  if (feed_.writer()) {
    commit_writers(*feed_.writer(), options, context_);
  } else if (options.commit_record) {
    options.commit_record({});
  }
}

}  // namespace varve
