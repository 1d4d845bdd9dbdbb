#include "ddl/views/backfill.h"

#include <algorithm>
#include <utility>

#include "query/rewrite/hold.h"
#include "query/views/stand_in.h"

namespace varve {
namespace {

constexpr size_t kMaxRounds = 4;

}  // namespace

Backfill::Backfill(const MaterializedView& view, const TablePtr& source, TableHold* hold, const QueryContext& context)
    : view_(view), source_(source), hold_(hold), context_(context) {
  start_over();
}

void Backfill::start_over() {
  feed_.emplace(view_, Upstream{.tables = {source_}}, context_);
  read_.clear();
}

void Backfill::catch_up() {
  for (size_t round = 0; hold_ && round < kMaxRounds && read_new_parts();) ++round;
}

bool Backfill::read_new_parts() {
  std::vector<ActivePart> fresh = hold_->parts();
  const auto was_read = [&](const ActivePart& part) { return read_.contains(part.name); };
  // After a TRUNCATE, or a merge that another replica logged before it knew of the hold.
  if (std::cmp_less(std::ranges::count_if(fresh, was_read), read_.size())) start_over();
  std::erase_if(fresh, was_read);
  for (const ActivePart& part : fresh) read_.insert(part.name);
  if (fresh.empty()) return false;
  context_.renew_snapshot();
  feed_->push(parts_as_table(dynamic_cast<const StoredTable&>(*source_), std::move(fresh), context_));
  return true;
}

void Backfill::finish(const CommitOptions& options) {
  if (hold_) {
    read_new_parts();
  } else {
    feed_->push(source_);
  }
  if (feed_->writer()) {
    commit_writers(*feed_->writer(), options, context_);
  } else if (options.commit_record) {
    options.commit_record({});
  }
}

}  // namespace varve
