#include "storage/merge/summed_map.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "core/vector/builder.h"
#include "core/vector/sort.h"
#include "storage/merge/fold.h"

namespace varve {
namespace {

bool names_a_key(std::string_view field) {
  return field.ends_with("ID") || field.ends_with("Key") || field.ends_with("Type");
}

// The entries of all tied rows: the number of the tie, and then the map's columns.
Chunk list_entries(const SummedMap& map, const Chunk& values, Rows order, std::span<const Tie> ties) {
  std::vector<VectorBuilder> entries;
  entries.reserve(map.columns.size() + 1);
  entries.emplace_back(TypeId::uint32);
  for (const size_t column : map.columns) entries.emplace_back(values.columns[column].type().element());

  for (uint32_t tie = 0; tie < ties.size(); ++tie) {
    for (const uint32_t row : order.subspan(ties[tie].start, ties[tie].size)) {
      uint32_t size = UINT32_MAX;  // An UPDATE can leave the fields with different sizes.
      for (const size_t column : map.columns) {
        const auto offsets = values.columns[column].offsets();
        size = std::min(size, offsets[row + 1] - offsets[row]);
      }
      for (uint32_t i = 0; i < size; ++i) entries[0].append(tie);
      for (size_t i = 0; i < map.columns.size(); ++i) {
        const Vector& arrays = values.columns[map.columns[i]];
        entries[i + 1].append_rows(arrays.elements(), arrays.offsets()[row], size);
      }
    }
  }

  Chunk chunk{.columns = std::vector<Vector>(entries.size()), .rows = entries[0].size()};
  std::ranges::transform(entries, chunk.columns.begin(), &VectorBuilder::finish);
  return chunk;
}

// One entry for each value of the first `key_count` columns, in their order, unless its sums are all zero.
Chunk add_up(Chunk entries, size_t key_count) {
  std::vector<SortKey> keys(key_count);
  for (size_t i = 0; i < key_count; ++i) keys[i].column = i;
  const std::vector<uint32_t> order = sort_rows(entries.columns, entries.rows, keys);
  std::vector<Tie> equal;
  for (uint32_t i = 0; i < order.size(); ++i) {
    const bool is_new = i == 0 || compare_rows(entries.columns, order[i - 1], entries.columns, order[i], keys) != 0;
    if (is_new) equal.push_back({i, 0});
    ++equal.back().size;
  }

  std::vector<uint8_t> has_sum(entries.rows);
  std::vector<uint32_t> nonzero(entries.rows);
  for (Vector& column : std::span(entries.columns).subspan(key_count)) {
    column = sum_ties(column, order, equal);
    for (const uint32_t row : Rows(nonzero).first(select_true_rows(column, nonzero.data()))) has_sum[row] = 1;
  }
  std::vector<uint32_t> kept;
  for (const Tie& run : equal) {
    if (has_sum[order[run.start]]) kept.push_back(order[run.start]);
  }
  return entries.take(kept);
}

}  // namespace

std::vector<SummedMap> find_summed_maps(const TableSchema& schema, std::span<const ColumnId> key_columns) {
  std::map<std::string_view, SummedMap> by_name;
  for (size_t position = 0; position < schema.columns.size(); ++position) {
    const StoredColumn& column = schema.columns[position];
    const size_t dot = column.name.find('.');
    const std::string_view name = std::string_view(column.name).substr(0, dot);
    if (dot == std::string::npos || !name.ends_with("Map") || column.type.id() != TypeId::array) continue;
    SummedMap& map = by_name[name];
    const bool is_key = map.columns.empty() || names_a_key(column.name);
    map.columns.insert(is_key ? map.columns.begin() + map.keys++ : map.columns.end(), position);
  }

  const auto is_number = [&](size_t column) { return schema.columns[column].type.element().is_number(); };
  const auto is_in_key = [&](size_t column) { return std::ranges::binary_search(key_columns, column); };
  std::vector<SummedMap> maps;
  for (const auto& [name, map] : by_name) {
    const auto summed = std::span(map.columns).subspan(map.keys);
    if (summed.empty() || !std::ranges::all_of(summed, is_number) || std::ranges::any_of(map.columns, is_in_key))
      continue;
    maps.push_back(map);
  }
  return maps;
}

void sum_map_ties(const SummedMap& map, Chunk& values, Rows order, std::span<const Tie> ties) {
  const Chunk sums = add_up(list_entries(map, values, order, ties), map.keys + 1);
  const Buffer offsets = Buffer::zeroed((ties.size() + 1) * sizeof(uint32_t));
  const std::span ends(offsets.as<uint32_t>() + 1, ties.size());
  for (const uint32_t tie : sums.columns[0].values<uint32_t>()) ++ends[tie];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());

  for (size_t i = 0; i < map.columns.size(); ++i) {
    Vector& column = values.columns[map.columns[i]];
    column = with_results(column, Vector::array(column.type(), offsets, sums.columns[i + 1], ties.size()), order, ties);
  }
}

}  // namespace varve
