// ddl/healing/mirror_items.h: a catalog as the items that its mirror holds, each a short text.
//
// There is an item for each database, each table, and each ON CLUSTER statement that the node remembers having run.
// No item holds a secret: definitions have none, and no other entry of the journal is taken.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "storage/catalog/snapshot.h"

namespace varve {

class Tables;

inline constexpr int kMirrorFormatVersion = 1;

struct MirrorItem {
  enum class Kind { database, table, statement };

  static MirrorItem parse(std::string_view text);
  std::string text() const;
  std::string key() const;  // Fit for a znode's name, and without a '.'. The same for every version of the item.

  Kind kind = Kind::table;
  std::string id;  // A database's name, a table's id, or a statement's key in the journal.
  std::string database;
  std::string name;
  std::string replica;  // A ReplicaIdentity, or empty.
  std::string content;  // The definition, or the statement's record.
};

using ItemHashes = std::map<std::string, std::string>;  // Of the items' texts, by key.

struct CatalogItems {
  ItemHashes hashes;
  std::map<std::string, std::shared_ptr<const std::string>> texts;  // By key.
};

// Works only on what has changed since the last time. Not thread-safe.
class ItemLister {
 public:
  explicit ItemLister(const Tables& tables) : tables_(tables) {}

  CatalogItems list();
  bool has_new_tables() const;  // Whether a database or a table differs from the last list().

 private:
  struct Listed {
    std::string source;  // What the text was made of, but for `definition`.
    std::shared_ptr<const std::string> definition;
    std::string key;
    std::string hash;
    std::shared_ptr<const std::string> text;
  };

  Listed list_item(MirrorItem item, const std::shared_ptr<const std::string>& definition) const;

  const Tables& tables_;
  std::map<std::string, Listed> listed_;  // By kind and id.
  std::shared_ptr<const DatabaseStates> databases_;
  std::vector<std::shared_ptr<const std::string>> definitions_;
};

}  // namespace varve
