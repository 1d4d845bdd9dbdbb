// system.detached_parts: what DETACH has set aside, what the server has, and the strays in its folder `detached/`.
#include "core/error.h"
#include "query/repair/set_aside.h"
#include "query/table/tables.h"
#include "server/system/row_table.h"
#include "server/system/system_tables.h"
#include "storage/catalog/lost_journal.h"
#include "storage/part/part.h"

namespace varve {
namespace {

struct Listed {
  QualifiedName table;  // Empty for a stray whose table is not known.
  std::string label;
  std::optional<PartName> name;
  std::optional<std::string> partition;
  std::vector<std::string> paths;  // The part's own file first.
  int64_t time = 0;
  std::string reason;
  std::string detail;
  uint64_t bytes = 0;
};

Listed describe(const QualifiedName& table, const SetAsidePart& part) {
  Listed row{table, part.label, part.name, part.name.partition, {}, part.time, part.reason, part.detail};
  for (const DataFilePtr& layer : part.file->layers()) row.paths.push_back(layer->path());
  return row;
}

Listed describe(const CatalogSnapshot& snapshot, const Stray& stray) {
  Listed row{.label = "unexpected_" + stray.id.text(),
             .paths = {stray.path},
             .reason = "unexpected",
             .detail =
                 "No commit names it: a crash came first, or the journal was lost. Deleting the file is safe "
                 "once its table is whole."};
  if (!stray.part) return row;
  row.partition = stray.part->footer().partition.id;
  const TableStatePtr owner = snapshot.find_table(TableId::parse(stray.part->footer().table_id).value_or(TableId()));
  if (owner) row.table = {owner->database, owner->name};
  return row;
}

// The footer may be what is damaged.
uint64_t size_of(FileSystem& files, const std::string& path) {
  try {
    return files.open(path)->size();
  } catch (const Error&) {
    return 0;
  }
}

std::vector<Listed> list_all(const QueryContext& context) {
  const Catalog& catalog = context.tables.catalog();
  std::vector<Listed> rows;
  for (const NamedTable& named : context.snapshot->all_tables()) {
    if (!named.state) continue;
    for (const DetachedPart& part : list_detached_parts(catalog, named.state->id)) {
      rows.push_back(describe(named.name, {part, "", "", part.name.text()}));
    }
    for (const SetAsidePart& part : list_set_aside(catalog, named.state->id))
      rows.push_back(describe(named.name, part));
  }
  for (const Stray& stray : list_strays(catalog)) rows.push_back(describe(context.snapshot->catalog(), stray));
  for (Listed& row : rows) {
    for (const std::string& path : row.paths) row.bytes += size_of(catalog.files(), path);
  }
  return rows;
}

template <typename Field>
Value of_name(const Listed& row, Field PartName::* field) {
  return row.name ? Value(*row.name.*field) : Value();
}

}  // namespace

void attach_detached_parts_table(Tables& tables) {
  using Row = const Listed&;
  const TablePtr table = RowTable<Listed>::make(
      "SystemDetachedParts", "The parts that DETACH or the server has set aside.", list_all,
      {
          {"database", "String", [](Row row) -> Value { return row.table.database; }},
          {"table", "String", [](Row row) -> Value { return row.table.table; }},
          {"partition_id", "Nullable(String)", [](Row row) { return row.partition ? Value(*row.partition) : Value(); }},
          {"name", "String", [](Row row) -> Value { return row.label; }},
          {"bytes_on_disk", "UInt64", [](Row row) -> Value { return row.bytes; }},
          {"modification_time", "DateTime", [](Row row) -> Value { return row.time; }},
          {"disk", "String", [](Row) -> Value { return "default"; }},
          {"path", "String", [](Row row) -> Value { return row.paths.back(); }},
          {"reason", "Nullable(String)", [](Row row) -> Value { return row.reason; }},
          {"min_block_number", "Nullable(Int64)", [](Row row) { return of_name(row, &PartName::min_block); }},
          {"max_block_number", "Nullable(Int64)", [](Row row) { return of_name(row, &PartName::max_block); }},
          {"level", "Nullable(UInt32)", [](Row row) { return of_name(row, &PartName::level); }},
          {"detail", "String", [](Row row) -> Value { return row.detail; }},
      });
  tables.attach_system_table("detached_parts", table);
}

}  // namespace varve
