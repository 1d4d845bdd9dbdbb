// storage/catalog/lost_journal.h: what is left when both copies of the journal are damaged, or missing.
//
// The catalog then starts empty, and all part files become strays: files in `detached/` that no commit names. One entry
// of the new journal keeps what the old one said up to the damage, until SYSTEM RESTORE TABLES has used it.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "storage/catalog/catalog.h"

namespace varve {

struct LostJournal {
  static constexpr const char* kKey = "lost-journal";

  struct Table {
    struct Part {
      uint64_t block = 0;
      std::vector<RandomId> layers;
    };

    std::string database;
    std::string name;
    std::string definition;
    std::vector<Part> parts;
  };

  static std::optional<LostJournal> find(const Catalog& catalog);
  static LostJournal from_bytes(std::string_view bytes);
  std::string to_bytes() const;

  // Takes the names, definitions and parts of a state that was read from before the damage.
  void remember(const CatalogSnapshot& snapshot);

  std::string cause;
  std::map<std::string, std::string> databases;  // Their definitions, by name.
  std::map<TableId, Table> tables;
  std::set<RandomId> files;  // That were among the parts, less those known to have been replaced or hidden.
};

// Empty, or the cause and the cure of tables that are missing or refuse queries.
std::string lost_journal_notice(const Catalog& catalog);

// Throws that notice, if there is one.
void require_journal(const Catalog& catalog);

// Creates the remembered databases and tables, without rows, in a catalog that has none.
void restore_definitions(Catalog& catalog);

struct Stray {
  RandomId id;
  std::string path;
  std::shared_ptr<const Part> part;  // Null if it is damaged.
};

Stray open_stray(const Catalog& catalog, RandomId id);
std::vector<Stray> list_strays(const Catalog& catalog);

}  // namespace varve
