#include "query/operators/join.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "query/operators/join/hash_join.h"
#include "query/operators/join/join_table.h"
#include "query/operators/join/key_set.h"
#include "query/operators/shapes/compose.h"
#include "query/operators/shapes/materialize.h"
#include "query/operators/shapes/peek.h"
#include "query/operators/shapes/transform.h"
#include "query/operators/sort.h"
#include "query/operators/spill/partitioned_rows.h"

namespace varve {
namespace {

size_t most_rows_asked_for(const JoinInput& input) {
  size_t most = 0;
  for (const auto& set : input.key_sets) most = std::max(most, set ? set->most_rows() : 0);
  return most;
}

void fill_key_sets(const JoinInput& input, std::span<const Chunk> all_rows) {
  for (size_t i = 0; i < input.key_sets.size(); ++i) {
    if (input.key_sets[i]) input.key_sets[i]->fill(all_rows, input.keys[i], input.types[input.keys[i]]);
  }
}

// The join of two inputs, or of one partition of each.
class JoinOfRows final : public Source {
 public:
  JoinOfRows(std::shared_ptr<const Join> join, SourcePtr left, SourcePtr right, size_t depth, bool may_spill,
             const Execution& execution)
      : join_(std::move(join)),
        left_(std::move(left)),
        right_(std::move(right)),
        depth_(depth),
        may_spill_(may_spill),
        execution_(execution) {}

  size_t start() override {
    const bool has_whole_inputs = depth_ == 0;
    if (has_whole_inputs && most_rows_asked_for(join_->left) > 0) peek_at_left_keys();
    Overflow overflow{.extra_row_bytes = kJoinTableBytesPerRow};
    if (may_spill_) overflow.spill = [this](const Chunk& rows) { right_partitions_.add(rows); };
    Materialized right = materialize(*right_, overflow, execution_);
    if (has_whole_inputs && right.rows) fill_key_sets(join_->right, {&*right.rows, 1});
    result_ = right.spilled ? join_partitions() : make_hash_join(*join_, *left_, std::move(right.rows), execution_);
    return result_->start();
  }

  std::unique_ptr<Cursor> open() override { return result_->open(); }

 private:
  void peek_at_left_keys() {
    auto left = std::make_unique<Peekable>(std::move(left_));
    if (const auto rows = left->peek(most_rows_asked_for(join_->left), execution_)) fill_key_sets(join_->left, *rows);
    left_ = std::move(left);
  }

  SourcePtr join_partitions() {
    left_partitions_.add_all(*left_, execution_);
    return make_generated(PartitionedRows::kPartitions, [this](size_t number) {
      // A partition that kept nearly all the rows has one key, which no hash divides.
      const bool is_divisible = right_partitions_.rows_in(number) < right_partitions_.rows() / 10 * 9;
      return read_alone(std::make_unique<JoinOfRows>(join_, left_partitions_.read(number), read_right(number),
                                                     depth_ + 1, is_divisible, execution_));
    });
  }

  // A join that picks one of several matches must see them in their first order.
  SourcePtr read_right(size_t partition) const {
    SourcePtr rows = right_partitions_.read(partition);
    const SortKey position{join_->right.types.size()};
    if (join_->strictness != JoinStrictness::all) rows = make_sort(std::move(rows), {position}, execution_);
    return without_last_column(std::move(rows));
  }

  const std::shared_ptr<const Join> join_;
  SourcePtr left_;
  const SourcePtr right_;
  const size_t depth_;
  const bool may_spill_;
  const Execution& execution_;
  PartitionedRows left_partitions_{join_->left.keys, PartitionedRows::Nulls::anywhere, depth_};
  PartitionedRows right_partitions_{join_->right.keys, PartitionedRows::Nulls::anywhere, depth_};
  SourcePtr result_;
};

}  // namespace

SourcePtr make_join(Join join, const Execution& execution) {
  if (join.kind == JoinKind::full && join.strictness != JoinStrictness::all) {
    throw Error(ErrorCode::NOT_IMPLEMENTED, "FULL JOIN is implemented only for ALL. Use a LEFT or a RIGHT join");
  }
  if (join.asof && join.make_condition) {
    throw Error(ErrorCode::INVALID_JOIN_ON_EXPRESSION, "ASOF JOIN takes equalities and exactly one inequality in ON");
  }
  SourcePtr left = std::move(join.left.source);
  SourcePtr right = std::move(join.right.source);
  const bool has_keys = !join.right.keys.empty();
  return std::make_unique<JoinOfRows>(std::make_shared<Join>(std::move(join)), std::move(left), std::move(right), 0,
                                      has_keys, execution);
}

}  // namespace varve
