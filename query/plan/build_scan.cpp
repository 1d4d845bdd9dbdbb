#include "query/plan/build_scan.h"

#include <algorithm>
#include <utility>

#include "query/operators/join/key_set.h"
#include "query/operators/shapes/blocking.h"

namespace varve::plan {
namespace {

// They come first, since a condition that can throw holds back all that follow it.
ExpressionPtr with_key_filters(const Scan& scan) {
  Expressions conditions;
  for (const KeyFilter& filter : scan.key_filters) {
    if (ValueSetPtr keys = filter.keys->get(filter.most_rows)) conditions.push_back(make_in(filter.value, keys));
  }
  if (scan.filter) conditions.push_back(scan.filter);
  return conditions.empty() ? nullptr : make_conjunction(std::move(conditions));
}

}  // namespace

TableScan make_table_scan(const Scan& scan, const ColumnSet& needed) {
  TableScan request{.filter = scan.filter, .bound = scan.bound, .final = scan.final, .prewhere = scan.prewhere};
  std::vector<WantedColumn>& columns = request.columns;
  for (const auto& [column, name, length_only] : scan.columns)
    columns.push_back({column->column_id(), name, length_only});

  const auto is_output = [&](const WantedColumn& column) { return needed.contains(column.id); };
  request.output_columns = std::stable_partition(columns.begin(), columns.end(), is_output) - columns.begin();
  for (size_t i = 0; scan.bound && i < columns.size(); ++i) {
    if (columns[i].id == scan.bound_column->column_id()) request.bound_column = i;
    if (scan.second_bound_column && columns[i].id == scan.second_bound_column->column_id())
      request.second_bound_column = i;
  }
  return request;
}

SourcePtr build_scan(const Scan& scan, const ColumnSet& needed) {
  TableScan request = make_table_scan(scan, needed);
  if (scan.key_filters.empty()) return scan.table->scan(request, *scan.context);
  return make_deferred([&scan, request = std::move(request)]() mutable {
    request.filter = with_key_filters(scan);
    return scan.table->scan(request, *scan.context);
  });
}

}  // namespace varve::plan
