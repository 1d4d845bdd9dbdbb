#include "query/repair/salvage.h"

#include <algorithm>

#include "query/rewrite/type_change.h"
#include "sql/parser.h"
#include "storage/catalog/origin.h"
#include "storage/overlay/edit_part.h"

namespace varve {
namespace {

// The schema that the part was written under may be gone, so its footer tells the old types.
DataFilePtr convert_types(const MergeTreeBase& table, const TableSchemaPtr& schema, const ActivePart& part,
                          Execution& execution) {
  const VisiblePart visible = make_visible(part);
  const std::vector<PartColumn>& stored = visible.part->footer().columns;
  const auto before = std::make_shared<TableSchema>(*schema);
  RowEdit edit{.steps = std::vector<EditStep>(1)};
  for (ColumnId slot = 0; slot < schema->columns.size(); ++slot) {
    const StoredColumn& column = schema->columns[slot];
    edit.results.push_back(slot);
    const auto found = std::ranges::find(stored, column.id, &PartColumn::id);
    const Type old = found == stored.end() ? column.type : parse_type(found->type_name);
    if (reads_alike(old, column.type)) continue;
    before->columns[slot].type = old;
    const ExpressionPtr value = convert_strictly(make_column(slot, old, column.name), column.type);
    edit.steps[0].rounds.push_back({{slot, value, "Column " + column.name}});
  }
  if (edit.steps[0].rounds.empty()) return part.file;

  const DataFilePtr file = table.catalog().new_file();
  const PartTarget target{table.catalog().files(), [&] { return file->path(); },
                          rewrite_origin(file->id(), {&part, 1})};
  edit_part({before, schema, edit, true}, visible, target, execution);
  return file;
}

}  // namespace

DataFilePtr salvage_parts(const MergeTreeBase& table, const DefinitionPtr& definition,
                          std::vector<ActivePart> survivors, Execution& execution) {
  if (survivors.empty()) return nullptr;
  const TableSchemaPtr schema = table.schema_of(definition);
  for (ActivePart& part : survivors) part.file = convert_types(table, schema, part, execution);
  return table.merge(definition, survivors, execution);
}

}  // namespace varve
