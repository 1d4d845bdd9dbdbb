#include "storage/catalog/lost_journal.h"

#include "core/error.h"
#include "core/io/bytes.h"
#include "storage/part/file_check.h"

namespace varve {
namespace {

constexpr uint64_t kFormatVersion = 1;

void write_table(const LostJournal::Table& table, ByteWriter& out) {
  for (const std::string* text : {&table.database, &table.name, &table.definition}) out.string(*text);
  out.varint(table.parts.size());
  for (const auto& [block, layers] : table.parts) {
    out.varint(block);
    out.varint(layers.size());
    for (const RandomId layer : layers) out.fixed(layer);
  }
}

LostJournal::Table read_table(ByteReader& in) {
  LostJournal::Table table;
  for (std::string* text : {&table.database, &table.name, &table.definition}) *text = in.string();
  table.parts.resize(in.count());
  for (auto& [block, layers] : table.parts) {
    block = in.varint();
    layers.resize(in.count());
    for (RandomId& layer : layers) layer = in.fixed<RandomId>();
  }
  return table;
}

}  // namespace

std::optional<LostJournal> LostJournal::find(const Catalog& catalog) {
  const std::optional<CatalogEntry> entry = catalog.entry(kServerScope, kKey);
  return entry ? std::optional(from_bytes(entry->value)) : std::nullopt;
}

LostJournal LostJournal::from_bytes(std::string_view bytes) {
  ByteReader in(bytes);
  if (in.varint() != kFormatVersion) {
    throw Error(ErrorCode::NOT_IMPLEMENTED, "A newer release of Varve wrote the entry {}. Run that release.", kKey);
  }
  LostJournal lost{.cause = std::string(in.string())};
  for (size_t left = in.count(); left > 0; --left) {
    const std::string name(in.string());
    lost.databases[name] = in.string();
  }
  for (size_t left = in.count(); left > 0; --left) {
    const auto id = in.fixed<TableId>();
    lost.tables[id] = read_table(in);
  }
  while (!in.at_end()) lost.files.insert(in.fixed<RandomId>());
  return lost;
}

std::string LostJournal::to_bytes() const {
  std::string bytes;
  ByteWriter out(bytes);
  out.varint(kFormatVersion);
  out.string(cause);
  out.varint(databases.size());
  for (const auto& [name, definition] : databases) {
    out.string(name);
    out.string(definition);
  }
  out.varint(tables.size());
  for (const auto& [id, table] : tables) {
    out.fixed(id);
    write_table(table, out);
  }
  for (const RandomId file : files) out.fixed(file);
  return bytes;
}

void LostJournal::remember(const CatalogSnapshot& snapshot) {
  for (const auto& [name, database] : *snapshot.databases) databases[name] = database.definition;
  for (const TableStatePtr& state : snapshot.tables) {
    const auto is_namesake = [&](const auto& item) {
      return item.first != state->id && item.second.database == state->database && item.second.name == state->name;
    };
    std::erase_if(tables, is_namesake);
    Table& table = tables[state->id];
    table = {state->database, state->name, *state->definition, std::move(table.parts)};
    for (const ActivePart& part : state->parts) {
      table.parts.push_back({part.name.min_block});
      for (const DataFilePtr& layer : part.file->layers()) {
        table.parts.back().layers.push_back(layer->id());
        files.insert(layer->id());
      }
    }
  }
}

std::string lost_journal_notice(const Catalog& catalog) {
  const std::optional<LostJournal> lost = LostJournal::find(catalog);
  if (!lost) return "";
  return fmt::format(
      "{} No part was deleted: they are in {}. Run SYSTEM RESTORE TABLES to rebuild the tables that are not replicated "
      "from them, or restore the data folder from a backup.",
      lost->cause, catalog.strays_directory());
}

void require_journal(const Catalog& catalog) {
  if (const std::string notice = lost_journal_notice(catalog); !notice.empty()) {
    throw Error(ErrorCode::CORRUPTED_DATA, "{}", notice);
  }
}

void restore_definitions(Catalog& catalog) {
  const std::optional<LostJournal> lost = LostJournal::find(catalog);
  if (!lost || !catalog.snapshot()->databases->empty()) return;
  Transaction record;
  for (const auto& [name, definition] : lost->databases) record.create_database(name, definition);
  for (const auto& [id, table] : lost->tables) record.create_table(id, table.database, table.name, table.definition);
  catalog.commit(record, Durability::deferred);
}

Stray open_stray(const Catalog& catalog, RandomId id) {
  Stray stray{id, fmt::format("{}/{}{}", catalog.strays_directory(), id.text(), DataFile::kPublishedSuffix)};
  try {
    stray.part = Part::open(catalog.files(), stray.path);
  } catch (const Error& error) {
    if (!shows_damage(error)) throw;
  }
  return stray;
}

std::vector<Stray> list_strays(const Catalog& catalog) {
  std::vector<Stray> strays;
  if (!catalog.files().exists(catalog.strays_directory())) return strays;
  for (const std::string& name : catalog.files().list(catalog.strays_directory())) {
    const std::optional<RandomId> id = RandomId::parse(name.substr(0, name.find('.')));
    if (id && name.ends_with(DataFile::kPublishedSuffix)) strays.push_back(open_stray(catalog, *id));
  }
  return strays;
}

}  // namespace varve
