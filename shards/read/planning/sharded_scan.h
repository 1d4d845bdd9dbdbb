// shards/read/planning/sharded_scan.h: one scan of a sharded table while it is planned: which shards it needs, what is
// known of how their rows lie, and at last the Gather that asks them.
//
// That rows lie where the sharding key sends them is never assumed, unless optimize_skip_unused_shards vouches for
// it. Where it would save work, the shards are asked first, in a survey.
#pragma once

#include <optional>

#include "query/plan/plan.h"
#include "shards/read/cluster_table.h"
#include "storage/part/table_schema.h"

namespace varve::shards {

class ShardedScan {
 public:
  ShardedScan(const plan::Scan& scan, std::shared_ptr<const ClusterTable> table);

  const ClusterTable& table() const { return *table_; }
  const QueryContext& context() const { return *context_; }

  // Leaves out the shards that can have no row that meets `filter`, which may be null.
  void choose_shards(const ExpressionPtr& filter);

  // Whether rows that are equal in `columns` always lie on one shard. If so, the shards will check that once more.
  bool keeps_together(const plan::ColumnSet& columns);

  // What a scan with FINAL has to do about it.
  struct Final {
    TableSchemaPtr schema;      // Null if the table combines no rows.
    bool spans_shards = false;  // Then the shards' own FINAL is only a start.
  };
  Final settle_final(const ExpressionPtr& filter);

  // `fragment` is a chain of steps on the scan, and gives `columns`.
  plan::Gather gather(plan::NodePtr fragment, Expressions columns, Numbering numbering = Numbering::none) const;

 private:
  bool narrow_by_key(const ExpressionPtr& filter, bool is_vouched_for);
  void narrow_by_number(const ExpressionPtr& filter);
  bool follows_from_sorting_key(const TableSchema& schema) const;
  bool is_placed();
  void survey();
  std::string misplaced_on(const Shard& shard) const;
  std::string select_for(const plan::Scan& scan, const Shard& shard) const;

  const std::shared_ptr<const ClusterTable> table_;
  const ClusterTarget& target_;
  const std::shared_ptr<const QueryContext> context_;
  const RemoteStatement statement_;
  std::vector<Shard> shards_;

  // Null unless it is a function of columns alone, whose equal values give equal keys. Their labels are their names.
  ExpressionPtr key_;
  ExpressionPtr scanned_key_;   // The same over the scan's columns. Null also if the scan lacks one.
  ExpressionPtr shard_number_;  // Null if the scan lacks it.

  std::optional<bool> is_placed_;  // Nothing until a shard has answered a survey.
  std::optional<std::chrono::steady_clock::time_point> surveyed_at_;
  std::string combining_definition_;
  bool relies_on_placement_ = false;
  bool keeps_deletions_ = false;
};

}  // namespace varve::shards
