// query/plan/statistics/statistics.h: about how many rows the steps of a plan give, for the rules that arrange joins.
//
// Nothing is stored ahead: a table is sampled when a rule first asks about it. Rules may add and move steps meanwhile,
// but must not remove a Scan.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <unordered_map>

#include "query/plan/plan.h"
#include "query/plan/statistics/sample.h"

namespace varve::plan {

class Statistics {
 public:
  explicit Statistics(const Node& root) { note_origins(root); }

  // Nothing if it depends on a source of unknown size, such as a file.
  std::optional<double> rows(const Node& node);
  std::optional<ScanSize> size(const Scan& scan);

  // How many different values there are before any filter. Nothing unless they come from tables that can be sampled.
  std::optional<double> distinct(const ExpressionPtr& value);

  // The share of all pairs of rows that agree in these keys.
  double match_rate(std::span<const JoinKey> keys);

 private:
  struct Origin {
    const Node* node = nullptr;  // The step that first gives the column.
    ExpressionPtr value;         // Null unless it is computed from columns that come before it.
  };

  void note_origins(const Node& node);
  const Node* source_of(const ExpressionPtr& value) const;
  std::optional<double> find_distinct(const ExpressionPtr& value);
  double count_groups(const Expressions& keys, double input_rows);
  double count_joined(const Join& join, double left, double right);
  double count_key_values(std::span<const JoinKey> keys);

  std::map<ColumnId, Origin> origins_;
  std::map<const Scan*, std::optional<ScanSize>> sizes_;
  std::unordered_map<ExpressionPtr, std::optional<double>, SameExpression, SameExpression> distinct_;
};

// The share of rows that a condition is taken to keep, where it cannot be tried on a sample.
inline constexpr double kAssumedPassRate = 0.3;

}  // namespace varve::plan
