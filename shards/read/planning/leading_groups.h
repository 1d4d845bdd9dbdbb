// shards/read/planning/leading_groups.h: GROUP BY ... ORDER BY count() DESC LIMIT n, without sending every group.
//
// Each shard sends only its largest groups. A group that it leaves out is no larger than the least that it sends, which
// bounds every total. Where a few groups stand out, as in most real data, the bounds prove that the first n are all
// there and whole. Where they do not, the shards run again and send everything. The answer is exact either way.
#pragma once

#include <mutex>
#include <optional>
#include <set>

#include "query/plan/plan.h"
#include "shards/read/planning/cuts.h"

namespace varve::shards {

class ShardedScan;
struct AggregateStages;

// The aggregations for which that proof has failed, so that a query that is repeated does not run twice each time.
class FlatAggregations {
 public:
  bool contains(uint64_t fingerprint);
  void add(uint64_t fingerprint);

 private:
  std::mutex mutex_;
  std::set<uint64_t> fingerprints_;
};

// Gives the rows of stages.partial over `input`, or as many of them as `cuts` need. Nothing unless they want the
// groups with the largest counts.
std::optional<plan::Gather> gather_leading_groups(const plan::Node& input, const AggregateStages& stages,
                                                  const Cuts& cuts, const ShardedScan& scan);

}  // namespace varve::shards
