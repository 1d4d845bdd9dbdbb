#include "query/engines/followed_rows.h"

#include <algorithm>

#include "core/error.h"
#include "query/table/reserved_names.h"
#include "storage/part/part_reader.h"

namespace varve {
namespace {

size_t position_of(const TableSchema& schema, std::string_view name) {
  return std::ranges::find(schema.columns, name, &StoredColumn::name) - schema.columns.begin();
}

// The least and the greatest value. With no parts, the first is the higher.
template <typename T>
std::pair<T, T> bounds_of(std::span<const ActivePart> parts, const TableSchema& schema, std::string_view column) {
  std::pair<T, T> all{std::numeric_limits<T>::max(), std::numeric_limits<T>::min()};
  for (const ActivePart& active : parts) {
    const PartPtr part = active.file->part();
    const GranuleBounds* bounds = part->reader().column_bounds(schema.columns.at(position_of(schema, column)));
    if (!bounds) return {std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};
    for (const T value : bounds->extremes.values<T>()) all = {std::min(all.first, value), std::max(all.second, value)};
  }
  return all;
}

}  // namespace

void require_not_followed(const TableDefinition& definition) {
  if (!definition.is_followed) return;
  throw Error(ErrorCode::NOT_IMPLEMENTED,
              "The table follows MySQL, so statements cannot change it. Change it on the source.");
}

bool has_deletions(std::span<const ActivePart> parts, const TableSchema& schema) {
  return bounds_of<int8_t>(parts, schema, kSignColumn).first < 0;
}

// A table that is still arriving may yet get older rows. Of equal versions, the later part's is the newer.
std::optional<size_t> sign_to_purge(const TableDefinition& definition, const TableSchema& schema,
                                    const TableState& state, std::span<const ActivePart> inputs) {
  if (!definition.is_followed || is_hidden_name(state.name) || inputs[0].name != state.parts[0].name)
    return std::nullopt;
  const auto later = std::span(state.parts).subspan(inputs.size());
  if (bounds_of<uint64_t>(later, schema, kVersionColumn).first <
      bounds_of<uint64_t>(inputs, schema, kVersionColumn).second) {
    return std::nullopt;
  }
  return position_of(schema, kSignColumn);
}

}  // namespace varve
