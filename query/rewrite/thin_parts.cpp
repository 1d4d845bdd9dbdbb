#include "query/rewrite/thin_parts.h"

#include <algorithm>
#include <map>

#include "core/text/strings.h"
#include "query/rewrite/hold.h"
#include "query/select.h"
#include "sql/ast/select.h"
#include "storage/catalog/origin.h"
#include "storage/merge/distinct.h"

namespace varve {
namespace {

// BY takes what a SELECT list does: names, * EXCEPT (...) and COLUMNS('...').
std::vector<size_t> distinct_columns(const TableDefinition& definition, const TableSchema& schema,
                                     const ast::Optimize& statement, const QueryContext& context) {
  const std::vector<uint32_t> all = schema.layout();
  if (statement.deduplicate_by.empty()) return {all.begin(), all.end()};
  const ast::Select select{.columns = statement.deduplicate_by,
                           .from = std::make_shared<ast::Source>(ast::TableSource{.name = statement.table})};
  std::vector<size_t> columns;
  for (const Column& column : describe_select(ast::Query{select}, context)) {
    const auto stored = std::ranges::find(schema.columns, definition.column(column.name).id, &StoredColumn::id);
    if (stored == schema.columns.end()) {
      throw Error(ErrorCode::BAD_ARGUMENTS, "DEDUPLICATE BY takes stored columns, and {} is not one.",
                  backquote_if_needed(column.name));
    }
    columns.push_back(stored - schema.columns.begin());
  }

  for (const Expressions& key : {schema.key_expressions(), schema.partition_key}) {
    for (const ColumnId column : columns_used(key)) {
      if (std::ranges::count(columns, column) > 0) continue;
      throw Error(ErrorCode::THERE_IS_NO_COLUMN, "DEDUPLICATE BY must list the columns of the table's keys. Add {}.",
                  backquote_if_needed(schema.columns[column].name));
    }
  }
  return columns;
}

ExpressionPtr is_not_deleted(const TableSchema& schema) {
  const std::optional<size_t> column = schema.combining.is_deleted;
  if (!column) {
    throw Error(ErrorCode::CANNOT_ASSIGN_OPTIMIZE, "CLEANUP needs a ReplacingMergeTree with an is_deleted column.");
  }
  return make_call("equals", {make_column(*column, schema.columns[*column].type), make_literal(0U)});
}

// Null if no row is left.
DataFilePtr thin_partition(const MergeTreeBase& table, const DefinitionPtr& definition,
                           const std::vector<ActivePart>& parts, const Thinning& thinning, Execution& execution) {
  const ActivePart merged{parts[0].name, table.merge(definition, parts, execution)};
  if (!merged.file) return nullptr;
  const DataFilePtr file = table.catalog().new_file();
  const PartTarget target{table.catalog().files(), [&] { return file->path(); }, rewrite_origin(file->id(), parts)};
  return thin_part(table.schema_of(definition), make_visible(merged), thinning, target, execution) ? file : nullptr;
}

PartSwap plan_swap(MergeTreeBase& table, TableHold& hold, const ast::Optimize& statement, const QueryContext& context) {
  const DefinitionPtr definition = hold.definition();
  const TableSchemaPtr schema = table.schema_of(definition);
  Thinning thinning;
  if (statement.cleanup) thinning.filter = is_not_deleted(*schema);
  if (statement.deduplicate) thinning.distinct_by = distinct_columns(*definition, *schema, statement, context);

  const auto only = statement.partition ? table.partition_id(*statement.partition, context) : std::nullopt;
  std::map<std::string, std::vector<ActivePart>> partitions;
  for (const ActivePart& part : hold.parts(only)) partitions[part.name.partition].push_back(part);
  PartSwap swap;
  for (const auto& [id, parts] : partitions) {
    swap.replaced.push_back({parts[0].name, thin_partition(table, definition, parts, thinning, context.execution)});
    for (const ActivePart& part : std::span(parts).subspan(1)) swap.replaced.push_back({part.name, nullptr});
  }
  return swap;
}

}  // namespace

void thin_parts(MergeTreeBase& table, const ast::Optimize& statement, const QueryContext& context) {
  const std::unique_ptr<TableHold> hold = table.hold(context);
  while (!hold->commit(plan_swap(table, *hold, statement, context))) context.execution.check();
}

}  // namespace varve
