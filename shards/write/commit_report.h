// shards/write/commit_report.h: what became of each share of an INSERT, and what its client is told. Pure.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/error.h"
#include "query/table/committer.h"

namespace varve::shards {

// Of one replica that was sent rows. With neither an outcome nor a failure, it was not asked to commit.
struct ShareFate {
  uint32_t shard_number = 0;
  std::string title;
  bool knows_repeat = false;  // It would not store the same share again.
  std::optional<CommitOutcome> outcome;
  std::optional<Error> failure;
};

struct CommitReport {
  const Error* first_failure() const;  // Null if every shard holds its rows.

  // Unless all do, throws UNKNOWN_STATUS_OF_INSERT and says which; or a shard's own error if surely none does.
  void require_complete(bool is_routing_repeatable) const;

  bool has_new_rows(uint32_t shard_number) const;
  size_t fewest_copies() const;

  std::vector<ShareFate> fates;
};

}  // namespace varve::shards
