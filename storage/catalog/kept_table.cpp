#include "storage/catalog/kept_table.h"

namespace varve {
namespace {

constexpr std::string_view kEntryKeys = "entry/";
constexpr const char* kDefinitionKey = "table/definition";
constexpr const char* kNextBlockKey = "table/next block";

}  // namespace

Transaction keep_table(const TableState& table, const EntriesByKey& own_entries, const std::string& prefix) {
  Transaction puts;
  puts.put(kServerScope, prefix + kDefinitionKey, *table.definition);
  puts.put(kServerScope, prefix + kNextBlockKey, std::to_string(table.next_block));
  for (const ActivePart& part : table.parts) puts.put(kServerScope, prefix + part.name.text(), "", part.file);
  for (const auto& [key, entry] : own_entries) {
    puts.put(kServerScope, std::string(prefix).append(kEntryKeys).append(key), entry.value, entry.file);
  }
  return puts;
}

Transaction put_table_back(TableId table, const std::string& database, const std::string& name,
                           const std::map<std::string, CatalogEntry>& kept, const std::string& prefix) {
  Transaction record;
  record.create_table(table, database, name, kept.at(prefix + kDefinitionKey).value);
  for (const auto& [key, entry] : kept) {
    const std::string rest = key.substr(prefix.size());
    if (rest.starts_with(kEntryKeys)) {
      record.put(table, rest.substr(kEntryKeys.size()), entry.value, entry.file);
    } else if (entry.file) {
      record.add_part(table, PartName::parse(rest).value(), entry.file);
    }
    record.erase(kServerScope, key);
  }
  const uint64_t next_block = std::stoull(kept.at(prefix + kNextBlockKey).value);
  record.add({.kind = Transaction::Change::Kind::set_next_block, .table = table, .part = {.min_block = next_block}});
  return record;
}

}  // namespace varve
