// ddl/healing/mirror_znodes.h: how a mirror lies in the coordinator. Use on the loop only.
//
//   NODE/catalog                   a MirrorHead
//   NODE/catalog/KEY.HASH.I.N      piece I of the N that an item's text is cut into
//
// The names alone tell what differs from a catalog, and a change writes only its own items. One that is too large for a
// transaction adds before it removes, so whenever it is cut off each item is whole, in the old version or the new.
#pragma once

#include <set>

#include "ddl/healing/mirror_items.h"
#include "replication/coordinator/coordinator.h"

namespace varve {

struct MirrorHead {
  static MirrorHead parse(std::string_view text);
  std::string text() const;

  std::string node;
  std::string lineage;  // Random. A data folder that is restored from a mirror takes over that mirror's.
  uint64_t serial = 0;  // Rises with each change.
  uint64_t pieces = 0;  // How many there are once the change is complete.
};

struct StoredMirror {
  bool is_complete() const { return head && head->pieces == pieces.size(); }

  std::optional<MirrorHead> head;
  int32_t version = 0;  // Of the head's znode.
  std::set<std::string> pieces;
};

std::string mirror_path(std::string_view node);

Task<StoredMirror> read_mirror(Coordinator& coordinator, std::string path);

// Whether it is still as it was read or written.
Task<bool> is_unchanged(Coordinator& coordinator, std::string path, const StoredMirror& mirror);

// The newest whole version of each item.
Task<CatalogItems> read_items(Coordinator& coordinator, std::string path, const StoredMirror& mirror);

bool holds_exactly(const StoredMirror& mirror, const CatalogItems& items);

// If it throws, the mirror must be read again.
Task<> write_mirror(Coordinator& coordinator, std::string path, MirrorHead head, const CatalogItems& items,
                    StoredMirror& mirror);

}  // namespace varve
