// system.merges and system.data_skipping_indices.
#include "core/error.h"
#include "query/engines/merge_tree_base.h"
#include "query/engines/merge_tree_schema.h"
#include "query/table/tables.h"
#include "server/system/row_table.h"
#include "server/system/system_tables.h"
#include "sql/printer.h"
#include "storage/part/part_reader.h"

namespace varve {
namespace {

// Something that a MergeTree table has.
template <typename Item>
struct Owned {
  QualifiedName name;
  Item item;
};

template <typename Item>
std::vector<Owned<Item>> list_owned(const QueryContext& context,
                                    std::vector<Item> (*items_of)(const MergeTreeBase&, const TableState&)) {
  std::vector<Owned<Item>> rows;
  for (const NamedTable& named : context.snapshot->all_tables()) {
    const auto* table = dynamic_cast<const MergeTreeBase*>(named.table.get());
    if (table == nullptr || !named.state) continue;
    for (Item& item : items_of(*table, *named.state)) rows.push_back({named.name, std::move(item)});
  }
  return rows;
}

// A part that cannot be read counts as empty. system.parts says why.
uint64_t total(std::span<const ActivePart> parts, const std::function<uint64_t(const Part&)>& measure) {
  uint64_t sum = 0;
  for (const ActivePart& part : parts) {
    try {
      sum += measure(*part.file->part());
    } catch (const Error&) {
      continue;
    }
  }
  return sum;
}

uint64_t file_bytes(const Part& part) { return part.footer().file_bytes; }

std::vector<MergeReport> merges_of(const MergeTreeBase& table, const TableState& /*state*/) {
  return table.running_merges().reports();
}

Value source_names(const MergeReport& merge) {
  Value::List names;
  for (const ActivePart& input : merge.inputs) names.emplace_back(input.name.text());
  return names;
}

std::string result_name(const MergeReport& merge) {
  std::vector<PartName> names;
  names.reserve(merge.inputs.size());
  for (const ActivePart& input : merge.inputs) names.push_back(input.name);
  return PartName::merged(names).text();
}

double elapsed_seconds(const MergeReport& merge) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - merge.started).count();
}

double progress(const MergeReport& merge) {
  const uint64_t rows = std::max({total(merge.inputs, &Part::rows), merge.rows_read, uint64_t{1}});
  return static_cast<double>(merge.rows_read) / static_cast<double>(rows);
}

TablePtr merges_table() {
  using Row = const Owned<MergeReport>&;
  return RowTable<Owned<MergeReport>>::make(
      "SystemMerges", "The merges that this server is carrying out.",
      [](const QueryContext& context) { return list_owned(context, merges_of); },
      {
          {"database", "String", [](Row row) -> Value { return row.name.database; }},
          {"table", "String", [](Row row) -> Value { return row.name.table; }},
          {"elapsed", "Float64", [](Row row) -> Value { return elapsed_seconds(row.item); }},
          {"progress", "Float64", [](Row row) -> Value { return progress(row.item); }},
          {"num_parts", "UInt64", [](Row row) -> Value { return row.item.inputs.size(); }},
          {"source_part_names", "Array(String)", [](Row row) -> Value { return source_names(row.item); }},
          {"result_part_name", "String", [](Row row) -> Value { return result_name(row.item); }},
          {"partition_id", "String", [](Row row) -> Value { return row.item.inputs[0].name.partition; }},
          {"is_mutation", "UInt8", [](Row) -> Value { return 0; }},
          {"total_size_bytes_compressed", "UInt64",
           [](Row row) -> Value { return total(row.item.inputs, file_bytes); }},
          {"rows_read", "UInt64", [](Row row) -> Value { return row.item.rows_read; }},
          {"rows_written", "UInt64", [](Row row) -> Value { return row.item.rows_written; }},
      });
}

struct Index : ast::IndexDefinition {
  uint64_t bytes = 0;

  std::string type_name() const { return type->as<ast::Function>() ? type->as<ast::Function>()->name : to_sql(*type); }
};

std::vector<Index> indexes_of(const MergeTreeBase& table, const TableState& state) {
  const DefinitionPtr definition = table.definition_of(state);
  const TableSchemaPtr schema = table.schema_of(definition);
  std::vector<Index> indexes;
  for (const ast::IndexDefinition& index : definition->indexes) {
    const auto bytes_in = [&](const Part& part) {
      uint64_t bytes = 0;
      for (const Summary& summary : schema->summaries) {
        const auto* entry = summary.index == index.name ? part.reader().find_summary(*schema, summary) : nullptr;
        bytes += entry ? entry->stored_bytes : 0;
      }
      return bytes;
    };
    indexes.push_back({index, total(state.parts, bytes_in)});
  }
  return indexes;
}

TablePtr indexes_table() {
  using Row = const Owned<Index>&;
  return RowTable<Owned<Index>>::make(
      "SystemDataSkippingIndices", "The skip indexes of every table.",
      [](const QueryContext& context) { return list_owned(context, indexes_of); },
      {
          {"database", "String", [](Row row) -> Value { return row.name.database; }},
          {"table", "String", [](Row row) -> Value { return row.name.table; }},
          {"name", "String", [](Row row) -> Value { return row.item.name; }},
          {"type", "String", [](Row row) -> Value { return row.item.type_name(); }},
          {"type_full", "String", [](Row row) -> Value { return to_sql(*row.item.type); }},
          {"expr", "String", [](Row row) -> Value { return to_sql(key_elements(row.item.expression)); }},
          {"creation", "Enum8('Explicit' = 0, 'Implicit' = 1)", [](Row) -> Value { return 0; }},
          {"granularity", "UInt64", [](Row row) -> Value { return row.item.granularity; }},
          {"data_compressed_bytes", "UInt64", [](Row row) -> Value { return row.item.bytes; }},
          {"data_uncompressed_bytes", "UInt64", [](Row row) -> Value { return row.item.bytes; }},
      });
}

}  // namespace

void attach_merge_tree_tables(Tables& tables) {
  tables.attach_system_table("merges", merges_table());
  attach_detached_parts_table(tables);
  tables.attach_system_table("data_skipping_indices", indexes_table());
}

}  // namespace varve
