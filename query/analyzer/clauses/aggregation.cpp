#include "query/analyzer/clauses/aggregation.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "query/plan/columns.h"

namespace varve::analyzer {
namespace {

using KeySet = std::unordered_set<ExpressionPtr, SameExpression, SameExpression>;

class AggregationPlanner {
 public:
  AggregationPlanner(const std::vector<Expressions>& sets, Pipeline& pipeline) : pipeline_(pipeline) {
    for (const Expressions& set : sets) {
      sets_.emplace_back(set.begin(), set.end());
      for (const ExpressionPtr& key : set) {
        if (all_keys_.insert(key).second) keys_.push_back(key);
      }
    }
    pipeline.scope().analysis().count_work(sets.size() * keys_.size());
  }

  void plan(const ExpressionPtr& having, bool with_totals) {
    const Expressions keys = pipeline_.lower(keys_, "GROUP BY");
    for (plan::AggregateDefinition call : pipeline_.scope().deferred().aggregates()) {
      call.arguments = pipeline_.lower(call.arguments, "the argument of another aggregate function");
      provided_.push_back({call.column, call.column});
      if (with_totals) add_total(call);
      step_.calls.push_back(std::move(call));
    }
    if (sets_.size() == 1) {
      group_once(keys);
    } else {
      group_by_each_set(keys);
    }

    pipeline_.add(std::move(step_));
    pipeline_.start_groups();
    for (const auto& [column, value] : provided_) pipeline_.provide(value, column);
    pipeline_.filter(having, "HAVING");
    if (with_totals) pipeline_.add(std::move(totals_));
  }

 private:
  void group_once(const Expressions& keys) {
    for (size_t i = 0; i < keys.size(); ++i) {
      step_.keys.push_back(pipeline_.columns().define(keys[i]));
      provided_.push_back({step_.keys.back().column, keys_[i]});
    }
    for (const auto& call : grouping_calls())
      provided_.push_back({grouping_mask(call.arguments, sets_[0]), call.column});
  }

  void group_by_each_set(const Expressions& keys) {
    const Expressions key_columns = pipeline_.materialize(keys);
    plan::Repeat repeat{.copies = std::vector<Expressions>(sets_.size())};
    const auto add_key = [&](const Type& type, std::string label,
                             const std::function<ExpressionPtr(size_t set)>& value) {
      ExpressionPtr column = pipeline_.columns().make(type, std::move(label));
      repeat.columns.push_back(column);
      for (size_t set = 0; set < sets_.size(); ++set) repeat.copies[set].push_back(value(set));
      step_.keys.push_back({column, column});
      return column;
    };

    const ExpressionPtr set_number =
        add_key(TypeId::uint32, "grouping set", [](size_t set) { return make_constant(TypeId::uint32, set); });
    for (size_t i = 0; i < keys.size(); ++i) {
      const Type& type = keys[i]->type();
      const ExpressionPtr left_out = make_constant(type, type.default_value());
      const auto value = [&](size_t set) { return sets_[set].contains(keys_[i]) ? key_columns[i] : left_out; };
      provided_.push_back({add_key(type, key_columns[i]->name(), value), keys_[i]});
    }
    for (const auto& call : grouping_calls()) {
      const auto mask = [&](size_t set) { return grouping_mask(call.arguments, sets_[set]); };
      provided_.push_back({add_key(TypeId::uint64, call.column->name(), mask), call.column});
    }
    pipeline_.add(std::move(repeat));
    totals_.condition = make_call("equals", {set_number, make_literal(0U)});
  }

  std::vector<DeferredCalls::Placeholder> grouping_calls() const {
    return pipeline_.scope().deferred().all(DeferredCalls::Kind::grouping);
  }

  // A bit for each argument, the last one lowest, that is set where `set` leaves the key out.
  ExpressionPtr grouping_mask(const Expressions& arguments, const KeySet& set) const {
    uint64_t mask = 0;
    for (const ExpressionPtr& key : arguments) {
      if (!all_keys_.contains(key)) {
        throw Error(ErrorCode::BAD_ARGUMENTS, "The argument {} of grouping() is not a GROUP BY key.", key->to_string());
      }
      mask = mask << 1 | !set.contains(key);
    }
    return make_constant(TypeId::uint64, mask);
  }

  // The totals cover only the groups that pass HAVING, so they are merged from those groups' states.
  void add_total(const plan::AggregateDefinition& call) {
    plan::ColumnMaker& columns = pipeline_.columns();
    step_.calls.push_back(columns.aggregate(call.name + "State", call.parameters, call.arguments));
    totals_.merges.push_back(columns.aggregate(call.name + "Merge", call.parameters, {step_.calls.back().column}));
    totals_.merges.back().column = call.column;
  }

  Pipeline& pipeline_;
  std::vector<KeySet> sets_;
  KeySet all_keys_;
  Expressions keys_;  // Those of all sets, each once.

  plan::Aggregate step_;
  plan::Totals totals_;
  plan::Definitions provided_;  // What later clauses may use, and the columns that hold it.
};

}  // namespace

void plan_aggregation(const Clauses& clauses, bool with_totals, Pipeline& pipeline) {
  AggregationPlanner(clauses.grouping_sets, pipeline).plan(clauses.having, with_totals);
}

}  // namespace varve::analyzer
