// ddl/healing/recovery.h: makes again the changes to the catalog that a data folder has lost and its mirror has kept.
//
// Replicated tables come back to be filled by their peers, and plain ones empty. The rows of a plain table that was
// dropped since the folder was copied are set aside, not deleted.
#pragma once

#include <string>
#include <vector>

#include "ddl/healing/mirror_items.h"

namespace varve {

class Transaction;
struct EngineResources;
struct QualifiedName;

struct LostKeys {
  std::vector<std::string> changed;  // Or new.
  std::vector<std::string> dropped;
};

// The items on which the mirror differs from the catalog, without those that were changed here since `recorded`. Pure.
LostKeys find_lost_keys(const ItemHashes& local, const ItemHashes& recorded, const ItemHashes& mirrored);

struct LostChanges {
  std::vector<MirrorItem> changed;  // As the mirror has them.
  std::vector<MirrorItem> dropped;  // As the catalog has them.
};

// One commit, together with `record`. Blocks.
void redo_lost_changes(const LostChanges& changes, const Transaction& record, Tables& tables,
                       const EngineResources& resources);

// A free name for a detached table in which rows of `table` are kept, such as events_dropped_5f0c31aa.
std::string set_aside_name(const TableState& table, std::string_view reason);

}  // namespace varve
