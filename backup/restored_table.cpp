#include "backup/restored_table.h"

#include <algorithm>

#include "backup/relabel.h"
#include "ddl/create_table.h"
#include "query/engines/merge_tree_schema.h"
#include "query/insert/staged_insert.h"
#include "query/rewrite/hold.h"
#include "query/rewrite/transplant.h"
#include "replication/engine/shared_definition.h"
#include "sql/printer.h"
#include "storage/merge/merge.h"
#include "storage/part/part.h"

namespace varve::backup {
namespace {

// Without all that has no bearing on what a row is.
TableDefinition essence_of(TableDefinition definition) {
  if (is_replicated(definition.engine)) {
    definition = definition_from_text(to_shared_text(definition));
    definition.engine.name.erase(0, std::string_view("Replicated").size());
  }
  definition.version = definition.layout_version = 0;
  definition.engine.settings.clear();
  definition.listed_views.clear();
  definition.comment.clear();
  for (TableColumn& column : definition.columns) column.comment.clear();
  return definition;
}

std::string structure_of(const TableDefinition& definition, const QualifiedName& name) {
  return to_sql(to_create(essence_of(definition), {name.database, name.table}));
}

// Beyond the structure, the columns have the same ids and the same values in older rows.
bool have_same_files(const TableDefinition& left, const TableDefinition& right) {
  return definition_to_text(essence_of(left)) == definition_to_text(essence_of(right));
}

[[noreturn]] void fail_not_empty(const QualifiedName& name) {
  throw Error(
      ErrorCode::CANNOT_RESTORE_TABLE,
      "Table {} already has rows, here or on another replica. To add those of the backup, use SETTINGS "
      "allow_non_empty_tables = 1; to only become a replica, structure_only = 1; or restore it AS another name.",
      name.text());
}

std::vector<ActivePart> with_live_rows_only(const std::vector<ActivePart>& parts, const TableSchemaPtr& schema,
                                            const MergeTreeBase& table, Execution& execution) {
  const size_t sign = std::ranges::find(schema->columns, kSignColumn, &StoredColumn::name) - schema->columns.begin();
  std::map<std::string, std::vector<ActivePart>> by_partition;
  for (const ActivePart& part : parts) by_partition[part.name.partition].push_back(part);
  std::vector<ActivePart> merged;
  for (const auto& [partition, inputs] : by_partition) {
    DataFilePtr file = table.merge(schema, inputs, execution, {.purged_sign = sign});
    if (file) merged.push_back({inputs[0].name, std::move(file)});
  }
  return merged;
}

std::vector<StagedPart> fit_parts(const RestoredTable& restored, const MergeTreeBase& table, const DefinitionPtr& now,
                                  Execution& execution) {
  const TableSchemaPtr schema = bind_merge_tree(restored.definition, table.id());
  const std::vector<ActivePart> parts =
      restored.was_followed ? with_live_rows_only(restored.parts, schema, table, execution) : restored.parts;
  if (!have_same_files(restored.definition, *now)) {
    return transplant(parts, schema, table, table.schema_of(now), execution);
  }
  std::vector<StagedPart> same;
  same.reserve(parts.size());
  for (const ActivePart& part : parts) same.push_back({part.name.partition, part.file});
  return same;
}

// The hold is one for all replicas, so of two that restore at once only one finds the table empty.
void add_parts(const RestoredTable& restored, MergeTreeBase& table, const Request& request,
               const QueryContext& context) {
  const auto has_rows = [](const ActivePart& part) { return part.file->part()->live_rows() > 0; };
  const std::unique_ptr<TableHold> hold = table.hold(context);
  for (bool is_done = false; !is_done;) {
    context.execution.check();
    if (!request.allow_non_empty_tables && std::ranges::any_of(hold->parts(), has_rows)) fail_not_empty(restored.name);
    is_done = hold->commit({.added = fit_parts(restored, table, hold->definition(), context.execution)});
  }
}

void add_chunks(const RestoredTable& restored, const TablePtr& table, const QueryContext& context) {
  StagedRows staged{.table = table,
                    .table_id = dynamic_cast<const StoredTable&>(*table).id(),
                    .definition = table->definition(context)};
  table->stage(restored.chunks, staged, context);
  const std::shared_ptr<void> admission = table->admit(context);
  table->convert_staged(staged, context);
  commit_parts({.tables = {std::move(staged)}}, context);
}

}  // namespace

bool RestoredTable::is_created_with_rows() const {
  return !is_replicated(definition.engine) && !was_followed && chunks.empty();
}

void require_fit(const RestoredTable& restored, bool brings_rows, const Request& request, const QueryContext& context) {
  const TablePtr table = context.snapshot->get(restored.name);
  const std::string present = structure_of(*table->definition(context), restored.name);
  const std::string wanted = structure_of(restored.definition, restored.name);
  const bool takes_other_parts =
      dynamic_cast<const MergeTreeBase*>(table.get()) && restored.definition.engine.name.ends_with("MergeTree");
  if (present != wanted && !(request.allow_different_table_def && (takes_other_parts || !brings_rows))) {
    throw Error(ErrorCode::CANNOT_RESTORE_TABLE,
                "Table {} exists with another definition: {}. The backup has: {}. Restore it AS another name.",
                restored.name.text(), present, wanted);
  }
  if (brings_rows && !request.allow_non_empty_tables && table->row_count(context) > 0) fail_not_empty(restored.name);
}

void add_restored_rows(RestoredTable& restored, const Request& request, const QueryContext& context) {
  const TablePtr table = context.snapshot->get(restored.name);
  if (const auto with_parts = std::dynamic_pointer_cast<MergeTreeBase>(table); with_parts && restored.chunks.empty()) {
    relabel(restored.parts, with_parts->id(), with_parts->state(context)->next_block, with_parts->catalog(),
            context.execution);
    return add_parts(restored, *with_parts, request, context);
  }
  require_fit(restored, /*brings_rows=*/true, request, context);
  add_chunks(restored, table, context);
}

}  // namespace varve::backup
