#include "storage/catalog/snapshot.h"

#include <algorithm>
#include <tuple>

namespace varve {

const ActivePart* TableState::find_covering(const PartName& part) const {
  const auto candidate = std::partition_point(parts.begin(), parts.end(), [&](const ActivePart& active) {
    return std::tie(active.name.partition, active.name.max_block) < std::tie(part.partition, part.min_block);
  });
  return candidate != parts.end() && candidate->name.covers(part) ? &*candidate : nullptr;
}

const DatabaseState* CatalogSnapshot::find_database(std::string_view name) const {
  const auto found = databases->find(name);
  return found == databases->end() ? nullptr : &found->second;
}

TableStatePtr CatalogSnapshot::find_table(TableId id) const {
  const auto found = std::ranges::lower_bound(tables, id, {}, &TableState::id);
  return found != tables.end() && (*found)->id == id ? *found : nullptr;
}

TableStatePtr CatalogSnapshot::find_table(std::string_view database, std::string_view name) const {
  const DatabaseState* state = find_database(database);
  if (!state) return nullptr;
  const auto found = state->tables.find(name);
  return found == state->tables.end() ? nullptr : find_table(found->second);
}

}  // namespace varve
