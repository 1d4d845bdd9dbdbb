#include "query/repair/stray_parts.h"

#include <algorithm>

#include "core/error.h"
#include "query/rewrite/type_change.h"
#include "sql/parser.h"
#include "storage/catalog/origin.h"
#include "storage/part/deleted_rows.h"

namespace varve {
namespace {

using Strays = std::map<RandomId, Stray>;

const PartFooter& footer_of(const Stray& stray) { return stray.part->footer(); }
PartOrigin origin_of(const Stray& stray) { return PartOrigin::parse(footer_of(stray).origin); }

// False, and no change, if the layers do not fit together.
bool try_to_lay(StrayPart& part, const Stray& layer) {
  std::vector<PartPtr> parts(part.layers.size());
  std::ranges::transform(part.layers, parts.begin(), &Stray::part);
  parts.push_back(layer.part);
  try {
    part.part = part.layers.empty() ? layer.part : Part::stack(parts);
  } catch (const Error&) {
    return false;
  }
  part.layers.push_back(layer);
  return true;
}

// A file that is gone was merged, dropped or hidden by a newer overlay after the damage.
void add_remembered(const LostJournal::Table& remembered, const Strays& strays, StrayTable& table) {
  for (const auto& [block, layers] : remembered.parts) {
    if (!strays.contains(layers.front())) continue;
    StrayPart& part = table.parts.emplace_back(StrayPart{block});
    for (const RandomId id : layers) {
      if (const auto found = strays.find(id); found != strays.end()) try_to_lay(part, found->second);
    }
  }
}

void lay_overlays(std::vector<Stray> overlays, StrayTable& table) {
  std::ranges::stable_sort(overlays, {}, [](const Stray& overlay) { return origin_of(overlay).name; });
  std::map<uint64_t, StrayPart*> by_checksum;
  for (StrayPart& part : table.parts) by_checksum[footer_of(part.layers.front()).checksum] = &part;
  for (const Stray& overlay : overlays) {
    const std::vector<uint64_t> inputs = origin_of(overlay).inputs;
    const auto beneath = inputs.empty() ? by_checksum.end() : by_checksum.find(inputs.front());
    if (beneath == by_checksum.end() || !try_to_lay(*beneath->second, overlay)) ++table.unplaced_overlays;
  }
}

void remove_replaced(StrayTable& table) {
  std::set<uint64_t> replaced;
  for (const StrayPart& part : table.parts) {
    for (const uint64_t input : origin_of(part.layers.front()).inputs) replaced.insert(input);
  }
  std::erase_if(table.parts,
                [&](const StrayPart& part) { return replaced.contains(footer_of(part.layers.front()).checksum); });
}

bool fit_column(TableDefinition& definition, const PartColumn& stored, uint32_t first_unknown_id) {
  const Type type = parse_type(stored.type_name);
  const auto known = std::ranges::find(definition.columns, stored.id, &TableColumn::id);
  if (known != definition.columns.end()) {
    if (reads_alike(type, known->type)) return false;
    *known = {.id = known->id, .name = known->name, .type = type};
    return true;
  }
  if (stored.id < first_unknown_id || stored.id == deletion_column().id) return false;
  const std::string name =
      definition.find_column(stored.name) ? fmt::format("{}_{}", stored.name, stored.id) : stored.name;
  definition.columns.push_back({.id = stored.id, .name = name, .type = type});
  definition.next_column_id = std::max(definition.next_column_id, stored.id + 1);
  return true;
}

}  // namespace

std::map<TableId, StrayTable> assemble_strays(const std::vector<Stray>& strays, const LostJournal& lost) {
  Strays unplaced;
  for (const Stray& stray : strays) unplaced.emplace(stray.id, stray);
  std::map<TableId, StrayTable> tables;
  for (const auto& [id, remembered] : lost.tables) add_remembered(remembered, unplaced, tables[id]);
  for (const auto& [id, table] : tables) {
    for (const StrayPart& part : table.parts) {
      for (const Stray& layer : part.layers) unplaced.erase(layer.id);
    }
  }

  std::map<TableId, std::vector<Stray>> overlays;
  for (const auto& [id, stray] : unplaced) {
    const TableId owner = TableId::parse(footer_of(stray).table_id).value_or(TableId());
    if (footer_of(stray).is_overlay) {
      overlays[owner].push_back(stray);
    } else {
      tables[owner].parts.push_back({origin_of(stray).block, {stray}, stray.part});
    }
  }
  for (auto& [owner, files] : overlays) lay_overlays(std::move(files), tables[owner]);
  for (auto& [id, table] : tables) {
    remove_replaced(table);
    std::ranges::stable_sort(table.parts, {}, &StrayPart::block);
  }
  return tables;
}

bool fit_definition(TableDefinition& definition, const std::vector<StrayPart>& parts) {
  const uint32_t first_unknown_id = definition.next_column_id;
  bool has_changed = false;
  for (auto part = parts.rbegin(); part != parts.rend(); ++part) {  // The newest has the present names.
    for (const PartColumn& column : part->part->footer().columns) {
      has_changed |= fit_column(definition, column, first_unknown_id);
    }
  }
  return has_changed;
}

}  // namespace varve
