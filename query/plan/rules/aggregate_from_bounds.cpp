// Answers count(), min() and max() of a MergeTree table from its parts' bounds, also by or for some partitions.
// Each part stands as two rows: the least value of every column with the part's size, and the greatest with zero.
#include <algorithm>
#include <utility>

#include "core/vector/builder.h"
#include "query/engines/merge_tree_base.h"
#include "query/engines/scan_request.h"
#include "query/plan/columns.h"
#include "query/plan/row_estimate.h"
#include "query/plan/rules/rules.h"
#include "storage/part/part_reader.h"
#include "storage/scan/scan.h"

namespace varve::plan {
namespace {

bool is_count(const AggregateDefinition& call) { return call.name == "count" && call.arguments.empty(); }

bool is_count_or_extreme(const AggregateDefinition& call) {
  return is_count(call) || ((call.name == "min" || call.name == "max") && call.arguments[0]->is_column());
}

// Other bounds leave out some values, or are not values of the column.
bool has_exact_bounds(const ScanRequest& request, const ScanColumn& column) {
  const Type type = scan_column_type(*request.schema, column);
  return column.kind == ScanColumn::Kind::values && type.is_fixed_width() && !type.is_float() && !type.is_nullable();
}

// Whether `value` is the same in all rows of a part, and in both of the rows that stand for it.
bool follows_from_partition(const ExpressionPtr& value, const Scan& scan, const ScanRequest& request) {
  Definitions positions;
  for (size_t i = 0; i < scan.columns.size(); ++i) {
    const ExpressionPtr& column = scan.columns[i].column;
    positions.push_back({column, make_column(request.columns[i].column, column->type())});
  }
  bool follows = value->is_deterministic();
  substitute(inline_definitions(value, positions), [&](const ExpressionPtr& part) -> ExpressionPtr {
    const auto is_part = [&](const ExpressionPtr& key) { return *key == *part && columns_used(key).size() == 1; };
    if (std::ranges::any_of(request.schema->partition_key, is_part)) return part;
    follows &= !part->is_column();
    return nullptr;
  });
  return follows;
}

// False if the part has no bounds for the column.
bool append_extremes(const Part& part, const StoredColumn& column, VectorBuilder& values) {
  const GranuleBounds* bounds = part.reader().column_bounds(column);
  if (!bounds) return false;
  const Vector& ends = bounds->extremes;
  size_t least = 0;
  size_t greatest = 1;
  for (size_t row = 2; row < ends.size(); row += 2) {
    if (compare_rows(ends, row, ends, least) < 0) least = row;
    if (compare_rows(ends, row + 1, ends, greatest) > 0) greatest = row + 1;
  }
  values.append_rows(ends, least, 1);
  values.append_rows(ends, greatest, 1);
  return true;
}

// The requested columns, and then the sizes.
std::optional<Chunk> rows_for_parts(const ScanRequest& request) {
  Chunk rows{.rows = 2 * request.parts.size()};
  for (const ScanColumn& column : request.columns) {
    if (!has_exact_bounds(request, column)) return std::nullopt;
    const StoredColumn& stored = request.schema->columns[column.column];
    VectorBuilder values(stored.type, rows.rows);
    for (const VisiblePart& visible : request.parts) {
      if (!append_extremes(*visible.part, stored, values)) return std::nullopt;
    }
    rows.columns.push_back(values.finish());
  }
  VectorBuilder sizes(TypeId::uint64, rows.rows);
  for (const VisiblePart& visible : request.parts) {
    sizes.append(visible.part->rows());
    sizes.append(uint64_t{0});
  }
  rows.columns.push_back(sizes.finish());
  return rows;
}

std::optional<Chunk> rows_in_place_of(const Scan& scan, const Aggregate& aggregate) {
  const auto table = std::dynamic_pointer_cast<const MergeTreeBase>(scan.table);
  if (!table || scan.final || scan.prewhere) return std::nullopt;
  TableScan all_columns;
  for (const ScannedColumn& each : scan.columns) all_columns.columns.push_back({each.column->column_id(), each.name});
  const QueryContext& context = *scan.context;
  ScanRequest request = make_scan_request(all_columns, table->schema_of(table->definition(context)), {});

  Expressions by_part = values_of(aggregate.keys);
  if (scan.filter) by_part.push_back(scan.filter);
  const auto is_by_part = [&](const ExpressionPtr& value) { return follows_from_partition(value, scan, request); };
  if (!std::ranges::all_of(by_part, is_by_part)) return std::nullopt;

  for (const ActivePart& part : table->state(context)->parts) request.parts.push_back(make_visible(part));
  const auto is_whole = [](const VisiblePart& each) {
    return each.part->rows() > 0 && each.part->footer().deleted_rows == 0;
  };
  return std::ranges::all_of(request.parts, is_whole) ? rows_for_parts(request) : std::nullopt;
}

}  // namespace

void aggregate_from_bounds(NodePtr& node, ColumnMaker& columns) {
  Aggregate* aggregate = node->as<Aggregate>();
  const Scan* scan = aggregate ? node->input().as<Scan>() : nullptr;
  if (!scan || !std::ranges::all_of(aggregate->calls, is_count_or_extreme) || estimate_rows(node->input()) <= kFewRows)
    return;
  std::optional<Chunk> rows = rows_in_place_of(*scan, *aggregate);
  if (!rows) return;

  const ExpressionPtr size = columns.make(TypeId::uint64, "rows in the part");
  for (AggregateDefinition& call : aggregate->calls) {
    if (!is_count(call)) continue;
    const ExpressionPtr result = call.column;
    call = columns.aggregate("sum", {}, {size});
    call.column = result;
  }
  Values values{list_columns_given(node->input()), {*std::move(rows)}};
  values.columns.push_back(size);
  const ExpressionPtr filter = scan->filter;
  node->inputs[0] = make_node(std::move(values));
  if (filter) add_step(node->inputs[0], Filter{filter});
}

}  // namespace varve::plan
