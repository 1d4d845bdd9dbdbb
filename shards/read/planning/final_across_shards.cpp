#include "shards/read/planning/final_across_shards.h"

#include <algorithm>
#include <numeric>

#include "query/plan/build.h"
#include "query/plan/columns.h"
#include "query/plan/shard_work.h"
#include "shards/read/combine.h"
#include "shards/read/planning/sharded_scan.h"
#include "shards/read/planning/small_side.h"
#include "shards/read/wire/fragment_codec.h"
#include "storage/merge/combiner.h"

namespace varve::shards {
namespace {

class Combination final : public plan::ShardWork {
 public:
  Combination(plan::NodePtr sorted, CombinedLayout layout, const Execution& execution)
      : sorted_(std::move(sorted)), layout_(std::move(layout)), execution_(execution) {}

  std::string describe() const override { return "Combine the rows of all shards, for FINAL"; }
  const plan::Node& steps() const override { return sorted_->input(); }

  SourcePtr run() const override {
    return combine_sorted(plan::build(copy_plan(*sorted_), execution_).rows, layout_, execution_);
  }

 private:
  const plan::NodePtr sorted_;
  const CombinedLayout layout_;
  const Execution& execution_;
};

// The positions of the columns that combining reads, whatever the query wants.
std::vector<size_t> columns_for_combining(const TableSchema& schema) {
  std::vector<size_t> positions;
  if (schema.combining.kind == CombiningPolicy::Kind::collapsing) {
    positions.resize(schema.columns.size());
    std::iota(positions.begin(), positions.end(), 0);
    return positions;
  }
  positions = Combiner(schema).deciding_columns();
  for (const ColumnId position : columns_used(schema.key_expressions())) positions.push_back(position);
  if (schema.combining.is_deleted) positions.push_back(*schema.combining.is_deleted);
  return positions;
}

class FinalPlanner {
 public:
  FinalPlanner(const plan::Scan& scan, const TableSchemaPtr& schema, plan::ColumnMaker& columns)
      : scan_(scan), schema_(*schema), columns_(columns), layout_{.schema = schema} {
    for (const size_t position : columns_for_combining(schema_)) fetch_stored(position);
    layout_.shard_number = fetch(std::string(kShardNumberColumn), TypeId::uint32);
    for (const plan::ScannedColumn& wanted : scan.columns) {
      const auto stored = std::ranges::find(schema_.columns, wanted.name, &StoredColumn::name);
      const size_t index = stored == schema_.columns.end() ? fetch(wanted.name, wanted.column->type())
                                                           : fetch_stored(stored - schema_.columns.begin());
      results_.push_back({wanted.column, to_declared_type(values_[index], wanted.column->type())});
    }
  }

  plan::NodePtr plan(const ShardedScan& sharded) {
    layout_.values = values_.size();
    plan::NodePtr sorted = plan::make_node(sharded.gather(plan::make_node(scan_on_shards()), values_));
    add_sort(sorted);
    const auto work = std::make_shared<Combination>(std::move(sorted), layout_, scan_.context->execution);

    plan::NodePtr node = plan::make_node(plan::Gather{values_, work});
    if (const ExpressionPtr condition = is_live()) plan::add_step(node, plan::Filter{condition});
    if (!results_.empty()) plan::add_step(node, plan::Compute{results_});
    if (scan_.filter) plan::add_step(node, plan::Filter{scan_.filter});
    return node;
  }

 private:
  // These give a position in values_.
  size_t fetch(const std::string& name, const Type& type) {
    const size_t index = std::ranges::find(fetched_, name, &plan::ScannedColumn::name) - fetched_.begin();
    if (index < fetched_.size()) return index;
    values_.push_back(columns_.make(type, name));
    fetched_.push_back({values_.back(), name});
    return index;
  }

  size_t fetch_stored(size_t position) {
    return layout_.stored[position] = fetch(schema_.columns[position].name, schema_.columns[position].type);
  }

  const ExpressionPtr& stored(size_t position) const { return values_[layout_.stored.at(position)]; }

  // A condition on the sorting key treats all the rows of a key alike, so it need not wait for the combining.
  plan::Scan scan_on_shards() const {
    plan::Scan scan = scan_;
    scan.columns = fetched_;
    scan.prewhere = scan_.prewhere ? plan::inline_definitions(scan_.prewhere, results_) : nullptr;
    scan.filter = nullptr;
    if (!scan_.filter) return scan;

    plan::ColumnSet key_columns;
    for (const KeyElement& element : schema_.sorting_key) {
      if (element.expression->is_column()) key_columns.insert(stored(element.expression->column_id())->column_id());
    }
    Expressions early = split_conjuncts(plan::inline_definitions(scan_.filter, results_));
    std::erase_if(early,
                  [&](const ExpressionPtr& each) { return each->can_throw() || !plan::uses_only(each, key_columns); });
    if (!early.empty()) scan.filter = make_conjunction(std::move(early));
    return scan;
  }

  // A shard leaves at most a cancelling row and then a state for a key, so the sign restores their order.
  void add_sort(plan::NodePtr& node) {
    plan::Compute keys;
    plan::Sort sort;
    Expressions output = values_;
    for (const KeyElement& element : schema_.sorting_key) {
      const ExpressionPtr value = substitute(element.expression, [&](const ExpressionPtr& part) {
        return part->is_column() ? make_column(stored(part->column_id())->column_id(), part->type(), part->name())
                                 : nullptr;
      });
      const plan::Definition key = columns_.define(value);
      if (!value->is_column()) keys.definitions.push_back(key);
      sort.keys.push_back({key.column, element.order});
      output.push_back(key.column);
    }
    sort.keys.push_back({values_[layout_.shard_number]});
    if (schema_.combining.sign) sort.keys.push_back({stored(*schema_.combining.sign)});

    if (!keys.definitions.empty()) plan::add_step(node, std::move(keys));
    plan::add_step(node, std::move(sort));
    plan::add_step(node, plan::Output{std::move(output)});
  }

  // Null if the engine has no rows that only mark a deletion.
  ExpressionPtr is_live() const {
    const CombiningPolicy& policy = schema_.combining;
    if (policy.is_deleted) return make_call("equals", {stored(*policy.is_deleted), make_literal(0U)});
    if (policy.kind != CombiningPolicy::Kind::collapsing) return nullptr;
    return make_call("equals", {stored(*policy.sign), make_literal(1U)});
  }

  const plan::Scan& scan_;
  const TableSchema& schema_;
  plan::ColumnMaker& columns_;
  CombinedLayout layout_;
  std::vector<plan::ScannedColumn> fetched_;
  Expressions values_;         // Their columns.
  plan::Definitions results_;  // The scan's own columns, from those.
};

}  // namespace

plan::NodePtr plan_final_across_shards(const plan::Scan& scan, const ShardedScan& sharded, const TableSchemaPtr& schema,
                                       plan::ColumnMaker& columns) {
  return FinalPlanner(scan, schema, columns).plan(sharded);
}

}  // namespace varve::shards
