// ddl/healing/mirror.h: keeps a copy of this node's catalog in the coordinator, and brings an erased or older data
// folder up to that copy.
//
// Before each change of the mirror, the journal takes its serial and the hashes of its items. So a mirror with a higher
// serial than the journal's proves that the folder has lost something, and the hashes tell what has been changed here
// since, which then stays. In every other case the catalog is right, and the mirror follows it.
//
// Use on the loop only, one call at a time, while the node is registered.
#pragma once

#include <optional>

#include "ddl/healing/mirror_znodes.h"

namespace varve {

class Catalog;
class Node;

class CatalogMirror {
 public:
  CatalogMirror(Node& node, Tables& tables) : node_(node), tables_(tables), lister_(tables) {}

  static bool was_ever_written(const Catalog& catalog);  // On any thread.

  // Reads the mirror unless it is as it was left, and takes from it what the data folder has lost.
  Task<> recover();
  bool has_recovered() const { return stored_.has_value(); }
  void forget() { stored_.reset(); }

  // Requires has_recovered(). With `only_tables`, it looks no further if no database or table has changed.
  Task<> update(bool only_tables);

 private:
  std::string path() const;
  std::optional<MirrorHead> own_head() const;
  void take_lost_items(const StoredMirror& stored, const CatalogItems& mirrored, bool is_own_lineage);  // Blocks.

  Node& node_;
  Tables& tables_;
  ItemLister lister_;
  std::optional<StoredMirror> stored_;
  bool is_up_to_date_ = false;
};

}  // namespace varve
