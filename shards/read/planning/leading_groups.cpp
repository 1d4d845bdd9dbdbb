#include "shards/read/planning/leading_groups.h"

#include <algorithm>
#include <map>

#include "core/hash.h"
#include "expr/aggregates/aggregate_function.h"
#include "query/operators/aggregate.h"
#include "query/operators/shapes/blocking.h"
#include "query/operators/shapes/compose.h"
#include "query/operators/shapes/materialize.h"
#include "query/plan/columns.h"
#include "query/plan/shard_work.h"
#include "shards/read/planning/partial_aggregate.h"
#include "shards/read/planning/sharded_scan.h"
#include "shards/read/planning/small_side.h"
#include "shards/read/wire/fragment_codec.h"
#include "shards/service.h"

namespace varve::shards {
namespace {

constexpr size_t kMostWanted = 2000;
constexpr size_t kMostFingerprints = 4096;

// Of the rows that the shards send: the keys, then the partial aggregates, and last the shard's number.
struct Ranking {
  size_t keys = 0;
  size_t count = 0;   // The position of the column that ranks them.
  size_t wanted = 0;  // How many groups the query keeps.

  size_t sent() const { return 2000 + 4 * wanted; }  // By each shard, at most.
};

std::optional<Ranking> find_ranking(const AggregateStages& stages, const Cuts& cuts) {
  const auto* sort = cuts.size() == 2 ? std::get_if<plan::Sort>(cuts.data()) : nullptr;
  const auto* limit = sort ? std::get_if<plan::Limit>(&cuts[1]) : nullptr;
  if (!limit || limit->count == 0 || limit->count > kMostWanted || !sort->keys[0].order.descending) return std::nullopt;
  const size_t keys = stages.partial.keys.size();
  for (size_t i = 0; keys > 0 && i < stages.merge.calls.size(); ++i) {
    const plan::AggregateDefinition& merge = stages.merge.calls[i];
    const bool adds_counts = merge.name == "sum" && !stages.partial.calls[i].name.starts_with("sum") &&
                             merge.column->type() == TypeId::uint64;
    if (adds_counts && *merge.column == *sort->keys[0].column) return Ranking{keys, keys + i, limit->count};
  }
  return std::nullopt;
}

// For each shard, a count that no group reaches there which it has not sent. Zero if it has sent them all.
std::map<uint32_t, uint64_t> find_ceilings(const Chunk& rows, const Ranking& ranking) {
  const std::span<const uint32_t> shards = rows.columns.back().values<uint32_t>();
  const std::span<const uint64_t> counts = rows.columns[ranking.count].values<uint64_t>();
  std::map<uint32_t, uint64_t> ceilings;
  std::map<uint32_t, size_t> sent;
  for (size_t row = 0; row < rows.rows; ++row) {
    uint64_t& least = ceilings.try_emplace(shards[row], counts[row]).first->second;
    least = std::min(least, counts[row]);
    ++sent[shards[row]];
  }
  for (auto& [shard, ceiling] : ceilings) ceiling = sent[shard] < ranking.sent() ? 0 : ceiling + 1;
  return ceilings;
}

// For each group: its keys, the sum of its counts, and the sum of the ceilings of the shards that have sent it.
Chunk add_up(const Chunk& rows, const Ranking& ranking, const std::map<uint32_t, uint64_t>& ceilings,
             const Execution& execution) {
  Vector ceiling_of_row = Vector::allocate(TypeId::uint64, rows.rows);
  std::ranges::transform(rows.columns.back().values<uint32_t>(), ceiling_of_row.mutable_values<uint64_t>().begin(),
                         [&](uint32_t shard) { return ceilings.at(shard); });
  Chunk input{{rows.columns.begin(), rows.columns.begin() + ranking.keys}, rows.rows};
  input.columns.insert(input.columns.end(), {rows.columns[ranking.count], ceiling_of_row});

  const AggregateFunctionPtr sum = bind_aggregate("sum", {}, {TypeId::uint64});
  Aggregation aggregation{.calls = {{sum, {ranking.keys}}, {sum, {ranking.keys + 1}}}};
  for (const Vector& column : input.columns) aggregation.input_types.push_back(column.type());
  for (size_t key = 0; key < ranking.keys; ++key) aggregation.keys.push_back(key);
  return concatenate(
      read_all(*make_aggregate(make_chunk_source({input}), std::move(aggregation), execution), execution));
}

bool hold_the_leaders(const Chunk& rows, const Ranking& ranking, const Execution& execution) {
  const std::map<uint32_t, uint64_t> ceilings = find_ceilings(rows, ranking);
  uint64_t all_ceilings = 0;
  for (const auto& [shard, ceiling] : ceilings) all_ceilings += ceiling;
  if (all_ceilings == 0) return true;

  const Chunk groups = add_up(rows, ranking, ceilings, execution);
  const std::span<const uint64_t> totals = groups.columns[ranking.keys].values<uint64_t>();
  const std::span<const uint64_t> covered = groups.columns[ranking.keys + 1].values<uint64_t>();
  std::vector<uint64_t> ranked(totals.begin(), totals.end());
  std::ranges::nth_element(ranked, ranked.begin() + ranking.wanted - 1, std::greater());
  const uint64_t least_leader = ranked[ranking.wanted - 1];

  for (size_t group = 0; group < groups.rows; ++group) {
    const uint64_t missing_ceilings = all_ceilings - covered[group];
    if (missing_ceilings > 0 && totals[group] + missing_ceilings > least_leader) return false;
  }
  return all_ceilings <= least_leader;
}

class LeadingGroups final : public plan::ShardWork {
 public:
  LeadingGroups(plan::Gather leading, plan::Gather all, Ranking ranking, std::function<void()> on_failure,
                const Execution& execution)
      : leading_(std::move(leading)),
        all_(std::move(all)),
        ranking_(ranking),
        on_failure_(std::move(on_failure)),
        execution_(execution) {}

  std::string describe() const override {
    return leading_.work->describe() + ": their largest groups, or all if those do not decide";
  }
  const plan::Node& steps() const override { return leading_.work->steps(); }

  SourcePtr run() const override {
    return make_blocking(leading_.work->run(), [this](Source& leading) {
      std::optional<Chunk> rows = materialize(leading, execution_);
      if (!rows) return make_chunk_source({});
      if (!hold_the_leaders(*rows, ranking_, execution_)) {
        on_failure_();
        return all_.work->run();
      }
      rows->columns.pop_back();
      return make_chunk_source({*std::move(rows)});
    });
  }

 private:
  const plan::Gather leading_;
  const plan::Gather all_;
  const Ranking ranking_;
  const std::function<void()> on_failure_;
  const Execution& execution_;
};

}  // namespace

bool FlatAggregations::contains(uint64_t fingerprint) {
  const std::lock_guard lock(mutex_);
  return fingerprints_.contains(fingerprint);
}

void FlatAggregations::add(uint64_t fingerprint) {
  const std::lock_guard lock(mutex_);
  if (fingerprints_.size() >= kMostFingerprints) fingerprints_.clear();
  fingerprints_.insert(fingerprint);
}

std::optional<plan::Gather> gather_leading_groups(const plan::Node& input, const AggregateStages& stages,
                                                  const Cuts& cuts, const ShardedScan& scan) {
  const std::optional<Ranking> ranking = find_ranking(stages, cuts);
  if (!ranking) return std::nullopt;
  plan::NodePtr all = plan::make_node(stages.partial, copy_plan(input));
  const uint64_t fingerprint =
      hash_bytes(fmt::format("{} {} {}", scan.table().target().name, ranking->wanted, encode_fragment(*all).bytes));
  FlatAggregations& flat = scan.table().service().flat_aggregations();
  if (flat.contains(fingerprint)) return std::nullopt;

  const Expressions columns = plan::list_columns_given(*all);
  plan::NodePtr leading =
      plan::make_node(plan::Sort{{{columns[ranking->count], {.descending = true}}}}, copy_plan(*all));
  plan::add_step(leading, plan::Limit{.count = ranking->sent()});
  const auto work = std::make_shared<LeadingGroups>(
      scan.gather(std::move(leading), columns, Numbering::by_shard), scan.gather(std::move(all), columns), *ranking,
      [&flat, fingerprint] { flat.add(fingerprint); }, scan.context().execution);
  return plan::Gather{columns, work};
}

}  // namespace varve::shards
