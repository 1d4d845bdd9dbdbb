#include "ddl/undrop/dropped_tables.h"

#include <algorithm>

#include "core/error.h"
#include "core/io/bytes.h"
#include "query/table/reserved_names.h"
#include "storage/catalog/kept_table.h"

namespace varve {
namespace {

using std::chrono::microseconds;
using std::chrono::system_clock;

// The table's id follows.
constexpr std::string_view kListedKeys = "dropped/v1/listed/";
constexpr std::string_view kKeptKeys = "dropped/v1/kept/";

std::string listed_key(TableId table) { return fmt::format("{}{}", kListedKeys, table.text()); }
std::string kept_prefix(TableId table) { return fmt::format("{}{}/", kKeptKeys, table.text()); }

std::string to_bytes(const DroppedTable& table) {
  std::string bytes;
  ByteWriter out(bytes);
  out.fixed(table.id);
  out.string(table.name.database);
  out.string(table.name.table);
  out.string(table.engine);
  out.fixed<int64_t>(std::chrono::duration_cast<microseconds>(table.time.time_since_epoch()).count());
  return bytes;
}

DroppedTable from_bytes(std::string_view bytes) {
  ByteReader in(bytes);
  return {.id = in.fixed<TableId>(),
          .name = {std::string(in.string()), std::string(in.string())},
          .engine = std::string(in.string()),
          .time = system_clock::time_point(microseconds(in.fixed<int64_t>()))};
}

}  // namespace

// Not the statement's time, which under ON CLUSTER may be long past for a host that was down.
Tables::Rider keep_dropped_tables(const QueryContext& context) {
  return [&context, time = system_clock::now()](TableId id, Transaction& record) {
    QueryContext now = context;
    now.renew_snapshot();
    const TableStatePtr state = now.snapshot->catalog().find_table(id);
    const QualifiedName name{state->database, state->name};
    const bool is_hidden = is_hidden_name(name.table) || name.table.starts_with(kUnfinishedPrefix);
    if (is_hidden || now.snapshot->engine_of(name.database)) return;
    const std::string engine = now.snapshot->get(name)->definition(now)->engine.name;
    record.put(kServerScope, listed_key(id), to_bytes({id, name, engine, time}));
    record.keep_parts(id, kept_prefix(id));
  };
}

std::vector<DroppedTable> list_dropped_tables(const Catalog& catalog) {
  std::vector<DroppedTable> tables;
  for (const auto& [key, entry] : catalog.entries(kServerScope, kListedKeys)) tables.push_back(from_bytes(entry.value));
  std::ranges::stable_sort(tables, {}, &DroppedTable::time);
  return tables;
}

Transaction undrop_record(const Catalog& catalog, const DroppedTable& table) {
  const std::string prefix = kept_prefix(table.id);
  const std::map<std::string, CatalogEntry> kept = catalog.entries(kServerScope, prefix);
  if (kept.empty()) throw Error(ErrorCode::UNKNOWN_TABLE, "The dropped table {} is no longer kept.", table.name.text());
  Transaction record = put_table_back(table.id, table.name.database, table.name.table, kept, prefix);
  record.erase(kServerScope, listed_key(table.id));
  return record;
}

// A record for each, so that it fits into what a full disk leaves to the journal.
void purge_dropped_tables(Catalog& catalog, const std::vector<DroppedTable>& tables) {
  for (const DroppedTable& table : tables) {
    Transaction record;
    record.erase(kServerScope, listed_key(table.id));
    for (const auto& [key, entry] : catalog.entries(kServerScope, kept_prefix(table.id))) {
      record.erase(kServerScope, key);
    }
    catalog.commit(record);
  }
}

}  // namespace varve
