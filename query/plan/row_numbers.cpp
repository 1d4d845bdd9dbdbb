#include "query/plan/row_numbers.h"

#include <cmath>

namespace varve::plan {
namespace {

ExpressionPtr add_window(NodePtr& node, const std::string& function, ColumnMaker& columns) {
  const WindowFrame all_rows{.end = {FrameBound::Kind::unbounded_following}};
  ExpressionPtr column = columns.make(TypeId::uint64, function + "()");
  add_step(node, Window{.calls = {{column, {}, bind_window_function(function, {}, {}), all_rows}}});
  return column;
}

ExpressionPtr rows_meant(double amount, const ExpressionPtr& total) {
  const ExpressionPtr size = make_constant(TypeId::float64, std::abs(amount));
  return amount > 0 && amount < 1 ? make_call("ceil", {make_call("multiply", {total, size})}) : size;
}

}  // namespace

ExpressionPtr number_rows(NodePtr& node, ColumnMaker& columns) { return add_window(node, "row_number", columns); }

void add_relative_limit(NodePtr& node, RelativeLimit limit, ColumnMaker& columns) {
  const ExpressionPtr number = number_rows(node, columns);
  const ExpressionPtr total = add_window(node, "count", columns);
  const ExpressionPtr skipped = rows_meant(limit.offset, total);
  const ExpressionPtr count = rows_meant(limit.count, total);
  const ExpressionPtr begin = limit.offset < 0 ? make_literal(0U) : skipped;
  const ExpressionPtr end = limit.offset < 0 ? make_call("minus", {total, skipped}) : total;
  const auto after = [&](const ExpressionPtr& row) { return make_call("greater", {number, row}); };
  const auto up_to = [&](const ExpressionPtr& row) { return make_call("lessOrEquals", {number, row}); };
  const ExpressionPtr is_counted =
      limit.count < 0 ? after(make_call("minus", {end, count})) : up_to(make_call("plus", {begin, count}));
  add_step(node, Filter{make_conjunction({after(begin), up_to(end), is_counted})});
}

}  // namespace varve::plan
