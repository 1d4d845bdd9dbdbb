// system.parts. It lists only active parts: one that was merged away is gone as soon as no query reads it.
#include <sys/stat.h>

#include "core/error.h"
#include "core/text/write.h"
#include "query/engines/merge_tree_base.h"
#include "server/system/definitions.h"
#include "server/system/row_table.h"
#include "server/system/system_tables.h"
#include "storage/part/part.h"

namespace varve {
namespace {

struct PartRow {
  NamedTable table;
  DefinitionPtr definition;
  ActivePart active;
  PartPtr part;  // Null if the file cannot be read, and then `exception` says why.
  std::string exception;

  const PartFooter& footer() const {
    static const PartFooter kUnknown;
    return part ? part->footer() : kUnknown;
  }

  uint64_t total(uint64_t PartColumn::* bytes) const {
    uint64_t sum = 0;
    for (const PartColumn& column : footer().columns) sum += column.*bytes;
    return sum;
  }

  time_t modification_time() const {
    struct stat status{};
    return stat(active.file->path().c_str(), &status) == 0 ? status.st_mtime : 0;
  }
};

std::string partition_text(const PartRow& row) {
  const auto* merge_tree = dynamic_cast<const MergeTreeBase*>(row.table.table.get());
  if (merge_tree == nullptr || !row.part) return row.active.name.partition;
  const TableSchemaPtr schema = merge_tree->schema_of(row.definition);
  if (schema->partition_key.empty()) return "tuple()";
  std::vector<Type> types;
  for (const ExpressionPtr& element : schema->partition_key) types.push_back(element->type());
  const Value::List values = partition_key_values(*schema, row.footer().partition);
  return types.size() == 1 ? to_text(types[0], values[0]) : to_text(Type::tuple(types), values);
}

std::vector<PartRow> list_parts(const QueryContext& context) {
  std::vector<PartRow> rows;
  for (const NamedTable& table : context.snapshot->all_tables()) {
    if (!table.state) continue;
    const DefinitionPtr definition = definition_or_empty(*table.table, context);
    for (const ActivePart& active : table.state->parts) {
      PartRow& row = rows.emplace_back(PartRow{table, definition, active});
      try {
        row.part = active.file->part();
      } catch (const Error& error) {
        row.exception = error.message();
      }
    }
  }
  return rows;
}

TablePtr parts_table() {
  using Row = const PartRow&;
  return RowTable<PartRow>::make(
      "SystemParts", "The active parts of every MergeTree table.", list_parts,
      {
          {"partition", "String", [](Row row) -> Value { return partition_text(row); }},
          {"name", "String", [](Row row) -> Value { return row.active.name.text(); }},
          {"active", "UInt8", [](Row) -> Value { return 1; }},
          {"marks", "UInt64", [](Row row) -> Value { return row.footer().granules; }},
          {"rows", "UInt64", [](Row row) -> Value { return row.footer().rows - row.footer().deleted_rows; }},
          {"bytes_on_disk", "UInt64", [](Row row) -> Value { return row.footer().file_bytes; }},
          {"data_compressed_bytes", "UInt64", [](Row row) -> Value { return row.total(&PartColumn::stored_bytes); }},
          {"data_uncompressed_bytes", "UInt64", [](Row row) -> Value { return row.total(&PartColumn::plain_bytes); }},
          {"modification_time", "DateTime", [](Row row) -> Value { return row.modification_time(); }},
          {"partition_id", "String", [](Row row) -> Value { return row.active.name.partition; }},
          {"min_block_number", "Int64", [](Row row) -> Value { return row.active.name.min_block; }},
          {"max_block_number", "Int64", [](Row row) -> Value { return row.active.name.max_block; }},
          {"level", "UInt32", [](Row row) -> Value { return row.active.name.level; }},
          {"database", "String", [](Row row) -> Value { return row.table.name.database; }},
          {"table", "String", [](Row row) -> Value { return row.table.name.table; }},
          {"engine", "String", [](Row row) -> Value { return row.definition->engine.name; }},
          {"disk_name", "String", [](Row) -> Value { return "default"; }},
          {"path", "String", [](Row row) -> Value { return row.active.file->path(); }},
          {"hash_of_all_files", "String",
           [](Row row) -> Value { return fmt::format("{:016x}", row.footer().checksum); }},
          {"bytes", "UInt64", [](Row row) -> Value { return row.footer().file_bytes; }},
          {"exception", "String", [](Row row) -> Value { return row.exception; }},
      });
}

}  // namespace

void attach_parts_table(Tables& tables) { tables.attach_system_table("parts", parts_table()); }

}  // namespace varve
