#include "query/analyzer/from/from.h"

#include <utility>

#include "query/analyzer/from/beside_shards.h"

namespace varve::analyzer {
namespace {

// The table is not the first, whether or not it is sharded itself.
Input analyze_right_side(const ast::Join& join, Scope& scope) {
  const BesideShards beside(scope, join.global);
  auto first = scope.first_table_shards;
  Input right = analyze_table(*join.right->as<ast::TableSource>(), nullptr, scope);
  scope.first_table_shards = std::move(first);
  return right;
}

Input analyze_source(const ast::Source& source, const ast::ExpressionPtr& prewhere, Scope& scope) {
  const Analysis::Level level(scope.analysis(), 1);
  if (const auto* join = source.as<ast::Join>()) {
    Input left = analyze_source(*join->left, prewhere, scope);
    Input right = analyze_right_side(*join, scope);
    return analyze_join(*join, std::move(left), std::move(right), scope);
  }
  if (const auto* array_join = source.as<ast::ArrayJoin>()) {
    return analyze_array_join(*array_join, analyze_source(*array_join->input, prewhere, scope), scope);
  }
  return analyze_table(*source.as<ast::TableSource>(), prewhere, scope);
}

}  // namespace

plan::NodePtr analyze_from(const ast::Select& select, Scope& scope) {
  if (!select.from && select.prewhere) throw Error(ErrorCode::ILLEGAL_PREWHERE, "PREWHERE needs a table. Use WHERE.");
  Input input = select.from ? analyze_source(*select.from, select.prewhere, scope) : single_row(scope);

  // A subquery's constant is an ordinary column to GROUP BY: a row that sums over it has the default there.
  if (select.with_totals || select.grouping != ast::Grouping::plain) materialize_columns(input, scope);
  scope.set_columns({std::move(input.tables), std::move(input.columns)});
  return std::move(input.plan);
}

}  // namespace varve::analyzer
