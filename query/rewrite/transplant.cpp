#include "query/rewrite/transplant.h"

#include <algorithm>

#include "core/text/strings.h"
#include "storage/merge/merge.h"
#include "storage/part/part_reader.h"

namespace varve {
namespace {

std::string describe_column(const TableSchema& schema, size_t position) {
  if (position >= schema.columns.size()) return "missing";
  return backquote_if_needed(schema.columns[position].name) + " " + schema.columns[position].type.name();
}

void require_same_key(std::string_view clause, const Expressions& source, const Expressions& target) {
  if (std::ranges::equal(source, target, SameExpression())) return;
  throw Error(ErrorCode::BAD_ARGUMENTS, "The tables differ in their {}. Copy the rows with INSERT SELECT.", clause);
}

void require_same_structure(const TableSchema& source, const TableSchema& target) {
  for (size_t i = 0; i < std::max(source.columns.size(), target.columns.size()); ++i) {
    if (describe_column(source, i) == describe_column(target, i)) continue;
    throw Error(ErrorCode::INCOMPATIBLE_COLUMNS,
                "Stored column {} is {} in the source table and {} in the target. Copy the rows with INSERT SELECT.",
                i + 1, describe_column(source, i), describe_column(target, i));
  }
  require_same_key("ORDER BY", source.key_expressions(), target.key_expressions());
  require_same_key("PARTITION BY", source.partition_key, target.partition_key);
}

// A column that the file lacks, or has to spare, would mean something else in the other table.
bool can_be_shared(const Part& part, const TableSchema& source, const TableSchema& target) {
  const auto has_columns_of = [&](const TableSchema& schema) {
    return std::ranges::equal(part.footer().columns, schema.columns, {}, &PartColumn::id, &StoredColumn::id);
  };
  return !part.reader().has_overlays() && has_columns_of(source) && has_columns_of(target);
}

}  // namespace

std::vector<StagedPart> transplant(std::span<const ActivePart> parts, const TableSchemaPtr& source,
                                   const MergeTreeBase& table, const TableSchemaPtr& target, Execution& execution) {
  require_same_structure(*source, *target);
  std::vector<StagedPart> moved;
  for (const ActivePart& part : parts) {
    const bool is_shared = can_be_shared(*make_visible(part).part, *source, *target);
    DataFilePtr file = is_shared ? part.file : table.merge(source, {&part, 1}, execution, {.written_as = target});
    if (file) moved.push_back({part.name.partition, std::move(file)});
  }
  return moved;
}

}  // namespace varve
