#include "shards/read/combine.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "query/operators/shapes/compose.h"
#include "query/operators/shapes/materialize.h"
#include "storage/merge/combiner.h"

namespace varve::shards {
namespace {

class CombiningReader {
 public:
  CombiningReader(Source& sorted, const CombinedLayout& layout, const Execution& execution)
      : layout_(layout), schema_(*layout.schema), combiner_(schema_), reader_(sorted, execution) {}

  std::optional<Chunk> next() {
    while (const std::optional<Chunk> rows = next_whole_keys()) {
      if (Chunk combined = combine(*rows); combined.rows > 0) return combined;
    }
    return std::nullopt;
  }

 private:
  std::span<const Vector> keys_of(const Chunk& rows) const { return std::span(rows.columns).subspan(layout_.values); }

  // The last key of a chunk may go on in the next one, so its rows wait.
  std::optional<Chunk> next_whole_keys() {
    while (std::optional<Chunk> more = reader_.next()) {
      waiting_.push_back(*std::move(more));
      const Chunk rows = concatenate(std::exchange(waiting_, {}));
      size_t last_key = rows.rows - 1;
      while (last_key > 0 && compare_rows(keys_of(rows), last_key - 1, keys_of(rows), last_key, key_order_) == 0)
        --last_key;
      waiting_.push_back(detach(rows.slice(last_key, rows.rows - last_key)));
      if (last_key > 0) return rows.slice(0, last_key);
    }
    if (waiting_.empty()) return std::nullopt;
    return std::exchange(waiting_, {})[0];
  }

  Chunk combine(Chunk rows) const {
    const RowKeys keys({{keys_of(rows).begin(), keys_of(rows).end()}, rows.rows}, key_order_);
    std::vector<uint32_t> order(rows.rows);
    std::iota(order.begin(), order.end(), 0);
    if (schema_.combining.kind == CombiningPolicy::Kind::collapsing) {
      for (const Tie& tie : keys.ties(order)) order_as_inserted(rows, std::span(order).subspan(tie.start, tie.size));
    }

    Chunk stored{std::vector<Vector>(schema_.columns.size()), rows.rows};
    for (const auto& [position, index] : layout_.stored) stored.columns[position] = rows.columns[index];
    combiner_.combine(keys, stored, order);
    for (const auto& [position, index] : layout_.stored) rows.columns[index] = stored.columns[position];
    rows.columns.resize(layout_.values);
    return rows.take(order);
  }

  // Across shards the order is lost, but a row cancels a state before it, and usually repeats that state's values.
  void order_as_inserted(const Chunk& rows, std::span<uint32_t> tie) const {
    const std::span<const uint32_t> shards = rows.columns[layout_.shard_number].values<uint32_t>();
    if (shards[tie.front()] == shards[tie.back()]) return;
    const size_t sign = *schema_.combining.sign;
    const std::span<const int8_t> signs = rows.columns[layout_.stored.at(sign)].values<int8_t>();
    const auto cancels = std::ranges::stable_partition(tie, [&](uint32_t row) { return signs[row] > 0; });

    const auto are_alike = [&](uint32_t state, uint32_t cancel) {
      return std::ranges::all_of(layout_.stored, [&](const auto& column) {
        const Vector& values = rows.columns[column.second];
        return column.first == sign || compare_rows(values, state, values, cancel) == 0;
      });
    };
    std::stable_partition(tie.begin(), cancels.begin(), [&](uint32_t state) {
      return std::ranges::any_of(cancels, [&](uint32_t cancel) { return are_alike(state, cancel); });
    });
  }

  const CombinedLayout& layout_;
  const TableSchema& schema_;
  const std::vector<SortKey> key_order_ = schema_.key_order();
  const Combiner combiner_;
  OrderedReader reader_;
  std::vector<Chunk> waiting_;
};

}  // namespace

SourcePtr combine_sorted(SourcePtr sorted, const CombinedLayout& layout, const Execution& execution) {
  const std::shared_ptr<Source> input = std::move(sorted);
  return make_generated(1, [input, &layout, &execution](size_t) -> ChunkGenerator {
    return [input, reader = std::make_shared<CombiningReader>(*input, layout, execution)] { return reader->next(); };
  });
}

}  // namespace varve::shards
