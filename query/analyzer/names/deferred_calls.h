// query/analyzer/names/deferred_calls.h: the calls of one SELECT that need a step of their own.
//
// An aggregate, a window function, grouping(), arrayJoin() and a correlated subquery each bind to a placeholder column.
// So an alias has one meaning in every clause, and Pipeline decides later where each call is computed or is illegal.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "query/plan/correlation.h"

namespace varve::analyzer {

// A correlated subquery, as the right side of a join.
struct JoinedSubquery {
  plan::NodePtr rows;  // Null once it is joined.
  plan::Correlation lifted;
  ExpressionPtr marker;  // 1 in each of the rows.
  ExpressionPtr result;
};

class DeferredCalls {
 public:
  enum class Kind { aggregate, window, grouping, array_join, subquery };

  struct Placeholder {
    Kind kind = Kind::aggregate;
    ExpressionPtr column;
    Expressions arguments;     // Of grouping() and arrayJoin(); the outer columns of a subquery.
    bool is_expanded = false;  // Some step of the plan computes this arrayJoin().
    std::shared_ptr<JoinedSubquery> subquery;

    bool is_per_row() const { return kind == Kind::array_join || kind == Kind::subquery; }
  };

  explicit DeferredCalls(plan::ColumnMaker& columns) : columns_(columns) {}

  // Equal calls share one placeholder. `text` is the call as messages show it.
  ExpressionPtr add_aggregate(std::string text, std::string name, std::vector<Value> parameters, Expressions arguments);
  ExpressionPtr add_array_join(ExpressionPtr array);
  ExpressionPtr add_grouping(Expressions keys);
  ExpressionPtr add_subquery(JoinedSubquery subquery, Expressions outer_columns);

  // `window` has one call, and any expressions as its keys and arguments. Calls with equal keys share a window.
  ExpressionPtr add_window(plan::Window window);

  Placeholder* find(ColumnId id);

  // For a clause that has no step of its own to compute them in.
  void require_none_in(const ExpressionPtr& value, std::string_view clause, ErrorCode array_join_code);

  std::vector<Placeholder> all(Kind kind) const;
  const std::vector<plan::AggregateDefinition>& aggregates() const { return aggregates_; }
  const std::vector<plan::Window>& windows() const { return windows_; }

 private:
  ExpressionPtr add(Kind kind, ExpressionPtr column, Expressions arguments = {});

  plan::ColumnMaker& columns_;
  std::vector<Placeholder> placeholders_;  // By ascending id.
  std::vector<plan::AggregateDefinition> aggregates_;
  std::unordered_multimap<uint64_t, size_t> aggregates_by_hash_;
  std::vector<plan::Window> windows_;
};

// The type of the elements that arrayJoin() and ARRAY JOIN make of `array`. Throws `code` if it is no array or map.
Type element_type(const Expression& array, ErrorCode code);

}  // namespace varve::analyzer
