#include "query/operators/join/key_set.h"

#include "core/memory/budget.h"
#include "expr/value_set.h"

namespace varve {

void KeySet::fill(std::span<const Chunk> chunks, size_t column, const Type& type) {
  size_t bytes = 0;
  for (const Chunk& chunk : chunks) rows_ += chunk.rows;
  if (rows_ > most_rows_) return;

  // A set cannot spill, and the query does not depend on it.
  constexpr size_t kTableBytesPerRow = 64;
  for (const Chunk& chunk : chunks) bytes += chunk.columns[column].byte_size();
  if (should_spill(0, 2 * (bytes + rows_ * kTableBytesPerRow))) return;

  auto values = std::make_shared<ValueSet>(type);
  for (const Chunk& chunk : chunks) values->add(chunk.columns[column]);
  values_ = std::move(values);
}

}  // namespace varve
