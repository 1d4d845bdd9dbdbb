#include "query/plan/build_join.h"

#include <utility>

#include "expr/evaluator.h"
#include "query/plan/columns.h"
#include "query/plan/join_condition.h"

namespace varve::plan {
namespace {

// One input of the operator: the columns of its stream, and then the keys that are not among them.
class Side {
 public:
  Side(Stream stream, const ColumnSet& needed)
      : stream_(std::move(stream)), given_(columns_of(stream_.carried(needed))) {
    values_.positions(stream_.columns);
    input_.outputs = values_.positions(given_);
  }

  const Expressions& given() const { return given_; }
  size_t position(const ExpressionPtr& value) { return values_.position(value); }
  void add_key(const ExpressionPtr& value) { input_.keys.push_back(position(value)); }

  void set_key_sets(const KeySets& sets) { input_.key_sets = sets; }
  void add_alternative(const Expressions& keys) { input_.alternative_keys.push_back(values_.positions(keys)); }

  void append_layout(std::vector<ColumnId>& layout) const {
    constexpr ColumnId kUnread = kFirstLambdaParameter - 1;
    for (const ExpressionPtr& value : values_.values())
      layout.push_back(value->is_column() ? value->column_id() : kUnread);
  }

  JoinInput finish() {
    input_.types = types_of(values_.values());
    input_.source = values_.read(std::move(stream_));
    return std::move(input_);
  }

 private:
  Stream stream_;
  const Expressions given_;
  OperatorInput values_;
  JoinInput input_;
};

}  // namespace

Stream build_join(const Join& step, Stream left, Stream right, const ColumnSet& needed, const Execution& execution) {
  const auto alternatives = find_alternative_keys(step, {set_of(left.columns), set_of(right.columns)});
  Side left_side(std::move(left), needed);
  Side right_side(std::move(right), needed);
  for (const JoinKey& key : step.keys) {
    left_side.add_key(key.left);
    right_side.add_key(key.right);
  }
  for (const auto& [left_keys, right_keys] : alternatives) {
    left_side.add_alternative(left_keys);
    right_side.add_alternative(right_keys);
  }
  left_side.set_key_sets(step.left_key_sets);
  right_side.set_key_sets(step.right_key_sets);

  varve::Join join{.kind = step.kind, .strictness = step.strictness};
  if (step.closest) {
    const auto& [key, right_is_later, strict] = *step.closest;
    join.asof = {left_side.position(key.left), right_side.position(key.right), right_is_later, strict};
  }
  if (!step.conditions.empty()) {
    std::vector<ColumnId> layout;
    left_side.append_layout(layout);
    right_side.append_layout(layout);
    join.make_condition = [condition = make_conjunction(step.conditions), layout]() -> PairCondition {
      return [evaluator = std::make_shared<Evaluator>(Expressions{condition}, layout)](const Chunk& pairs) {
        return evaluator->evaluate(pairs).columns[0];
      };
    };
  }
  join.left = left_side.finish();
  join.right = right_side.finish();

  Expressions columns = left_side.given();
  columns.insert(columns.end(), right_side.given().begin(), right_side.given().end());
  return {make_join(std::move(join), execution), std::move(columns)};
}

}  // namespace varve::plan
