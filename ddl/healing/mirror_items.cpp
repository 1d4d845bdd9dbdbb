#include "ddl/healing/mirror_items.h"

#include <algorithm>
#include <array>

#include "core/text/escape.h"
#include "ddl/detach.h"
#include "ddl/distributed/ledger.h"
#include "query/insert/identity.h"
#include "query/table/reserved_names.h"
#include "query/table/tables.h"
#include "replication/engine/replica_identity.h"
#include "replication/log/line_reader.h"

namespace varve {
namespace {

using Kind = MirrorItem::Kind;

constexpr std::array<std::string_view, 3> kKindNames{"database", "table", "statement"};
constexpr size_t kHashDigits = 16;

std::string_view name_of(Kind kind) { return kKindNames[static_cast<size_t>(kind)]; }

std::string line(std::string_view label, std::string_view value) {
  std::string text = fmt::format("{}: ", label);
  append_escaped(value, text);
  return text + '\n';
}

std::string read_line(LineReader& in, std::string_view label) {
  std::string value;
  append_unescaped(in.field(label), value);
  return value;
}

std::string cache_key(const MirrorItem& item) { return fmt::format("{} {}", name_of(item.kind), item.id); }

// A database with an engine makes its tables itself.
bool is_mirrored(const TableState& table, const TablesSnapshot& snapshot) {
  return !table.name.starts_with(kUnfinishedPrefix) && !table.name.starts_with(kTemporaryPrefix) &&
         !snapshot.engine_of(table.database);
}

}  // namespace

MirrorItem MirrorItem::parse(std::string_view text) {
  LineReader in(text, "An item of this node's catalog in ZooKeeper");
  in.require_version("format version", kMirrorFormatVersion);
  const std::string_view kind = in.field("kind");
  const size_t position = std::ranges::find(kKindNames, kind) - kKindNames.begin();
  if (position == kKindNames.size()) in.fail("database, table or statement", kind);
  return {static_cast<Kind>(position), read_line(in, "id"),      read_line(in, "database"),
          read_line(in, "name"),       read_line(in, "replica"), std::string(in.rest())};
}

std::string MirrorItem::text() const {
  return fmt::format("format version: {}\nkind: {}\n", kMirrorFormatVersion, name_of(kind)) + line("id", id) +
         line("database", database) + line("name", name) + line("replica", replica) + content;
}

std::string MirrorItem::key() const {
  return fmt::format("{}-{}", name_of(kind), kind == Kind::table ? id : identity_of_text(id));
}

ItemLister::Listed ItemLister::list_item(MirrorItem item, const std::shared_ptr<const std::string>& definition) const {
  Listed listed{fmt::format("{} {}{}{}", item.database.size(), item.database, item.name, item.content), definition};
  const auto old = listed_.find(cache_key(item));
  if (old != listed_.end() && old->second.source == listed.source && old->second.definition == definition) {
    return old->second;
  }
  if (definition) item.content = *definition;
  listed.key = item.key();
  listed.text = std::make_shared<const std::string>(item.text());
  listed.hash = identity_of_text(*listed.text).substr(0, kHashDigits);
  return listed;
}

CatalogItems ItemLister::list() {
  // A statement and its effect are one commit, and must be in the mirror together.
  const Catalog& catalog = tables_.catalog();
  std::map<std::string, std::string> statements;
  std::shared_ptr<const TablesSnapshot> snapshot;
  do {
    statements = outcome_entries(catalog);
    snapshot = tables_.snapshot();
  } while (statements != outcome_entries(catalog));

  std::map<std::string, Listed> listed;
  const auto add = [&](const MirrorItem& item, const std::shared_ptr<const std::string>& definition = nullptr) {
    listed[cache_key(item)] = list_item(item, definition);
  };
  for (const auto& [key, record] : statements) add({.kind = Kind::statement, .id = key, .content = record});
  databases_ = snapshot->catalog().databases;
  for (const auto& [name, database] : *databases_)
    add({.kind = Kind::database, .id = name, .content = database.definition});
  definitions_.clear();
  for (const TableStatePtr& table : snapshot->catalog().tables) {
    definitions_.push_back(table->definition);
    if (!is_mirrored(*table, *snapshot)) continue;
    const std::string replica = stored_identity(catalog, table->id);
    if (replica.empty() && !catalog.snapshot()->find_table(table->id)) continue;  // Dropped just now.
    add({Kind::table, table->id.text(), table->database, name_after_restart(*table, catalog), replica},
        table->definition);
  }

  listed_ = std::move(listed);
  CatalogItems items;
  for (const auto& [id, item] : listed_) {
    items.hashes[item.key] = item.hash;
    items.texts[item.key] = item.text;
  }
  return items;
}

bool ItemLister::has_new_tables() const {
  const CatalogSnapshotPtr now = tables_.catalog().snapshot();
  const auto has_definition = [](const TableStatePtr& table, const auto& text) { return table->definition == text; };
  return now->databases != databases_ || !std::ranges::equal(now->tables, definitions_, has_definition);
}

}  // namespace varve
