#include "migrate/diff/side.h"

#include <numeric>

#include "core/vector/binary.h"

namespace varve::diff {
namespace {

RowHasher hasher_of_all(const Columns& columns) {
  std::vector<size_t> positions(columns.size());
  std::iota(positions.begin(), positions.end(), 0);
  return {columns, positions};
}

}  // namespace

Columns Shape::key_columns() const {
  if (key.empty()) return {{"hash", TypeId::uint64}};
  Columns chosen;
  for (const size_t position : key) chosen.push_back(columns[position]);
  return chosen;
}

std::string key_bytes(const Chunk& chunk, size_t columns, size_t row) {
  std::string bytes;
  ByteWriter out(bytes);
  for (size_t i = 0; i < columns; ++i) write_binary(chunk.columns[i], row, out);
  return bytes;
}

Digester::Digester(const Shape& shape)
    : shape_(shape), rows_(shape.columns, shape.compared), keys_(hasher_of_all(shape.key_columns())) {}

Chunk Digester::digest(const Chunk& rows) {
  Chunk digest{.rows = rows.rows};
  for (const size_t position : shape_.key) digest.columns.push_back(rows.columns[position]);
  digest.columns.insert(digest.columns.end(), shape_.key.empty() ? 2 : 1, rows_.hashes(rows));
  return digest;
}

std::vector<uint32_t> Digester::chunks_of(const Chunk& digest) {
  const Vector hashes = keys_.hashes({{digest.columns.begin(), digest.columns.end() - 1}, digest.rows});
  std::vector<uint32_t> chunks;
  chunks.reserve(digest.rows);
  for (const uint64_t hash : hashes.values<uint64_t>()) chunks.push_back(hash % shape_.chunks);
  return chunks;
}

}  // namespace varve::diff
