#include "core/vector/chunk.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "core/io/bytes.h"
#include "core/simd.h"
#include "core/types/dispatch.h"

namespace varve {
namespace {

// For each byte, the positions of its set bits.
constexpr auto kSetBits = [] {
  std::array<std::array<uint32_t, 8>, 256> table{};
  for (unsigned byte = 0; byte < table.size(); ++byte) {
    for (unsigned bit = 0, count = 0; bit < 8; ++bit) {
      if (byte >> bit & 1) table[byte][count++] = bit;
    }
  }
  return table;
}();

// One bit for each of the 8 bytes of `word` that is not zero.
uint8_t nonzero_bytes(uint64_t word) {
  constexpr uint64_t kLowBits = 0x7f7f7f7f7f7f7f7f;
  const uint64_t high_bits = (((word & kLowBits) + kLowBits) | word) & ~kLowBits;
  return high_bits * 0x0002040810204081 >> 56;
}

// Takes eight rows a step without branching on them, so its speed does not depend on how many pass.
VARVE_SIMD size_t select_nonzero(const uint8_t* __restrict flags, size_t size, uint32_t* __restrict selected) {
  size_t count = 0;
  uint32_t row = 0;
  for (; row + 8 <= size; row += 8) {
    const uint8_t bits = nonzero_bytes(load_unaligned<uint64_t>(flags + row));
    for (size_t i = 0; i < 8; ++i) selected[count + i] = row + kSetBits[bits][i];
    count += std::popcount(bits);
  }
  for (; row < size; ++row) {
    selected[count] = row;
    count += flags[row] != 0;
  }
  return count;
}

}  // namespace

Chunk Chunk::slice(size_t offset, size_t count) const {
  Chunk result{.rows = count};
  result.columns.reserve(columns.size());
  for (const Vector& column : columns) result.columns.push_back(column.slice(offset, count));
  return result;
}

Chunk Chunk::take(Rows selected) const {
  Chunk result{.rows = selected.size()};
  result.columns.reserve(columns.size());
  for (const Vector& column : columns) result.columns.push_back(column.take(selected));
  return result;
}

size_t Chunk::byte_size() const {
  size_t bytes = 0;
  for (const Vector& column : columns) bytes += column.byte_size();
  return bytes;
}

Chunk concatenate(std::span<const Chunk> chunks) {
  VARVE_ASSERT(!chunks.empty());
  Chunk result;
  for (const Chunk& chunk : chunks) result.rows += chunk.rows;
  std::vector<Vector> pieces(chunks.size());
  for (size_t column = 0; column < chunks[0].columns.size(); ++column) {
    for (size_t i = 0; i < chunks.size(); ++i) pieces[i] = chunks[i].columns[column];
    result.columns.push_back(concatenate(pieces[0].type(), pieces));
  }
  return result;
}

size_t select_true_rows(const Vector& condition, uint32_t* selected) {
  const size_t size = condition.size();
  if (condition.is_constant()) {
    uint32_t only_row = 0;
    if (select_true_rows(condition.base(), &only_row) == 0) return 0;
    std::iota(selected, selected + size, 0);
    return size;
  }

  const Vector flat = condition.flatten();
  const uint8_t* nulls = flat.nulls();
  if (flat.type().width() == 1 && !nulls) return select_nonzero(flat.data().as<uint8_t>(), size, selected);

  const Buffer flags = Buffer::allocate(size);
  dispatch_number(flat.type().physical(), [&]<typename T>() {
    const auto values = flat.values<T>();
    std::ranges::transform(values, flags.as<uint8_t>(), [](T value) { return value != 0; });
  });
  const auto unless_null = [](uint8_t is_null, uint8_t flag) { return flag & (is_null ^ 1); };
  if (nulls) std::transform(nulls, nulls + size, flags.as<uint8_t>(), flags.as<uint8_t>(), unless_null);
  return select_nonzero(flags.as<uint8_t>(), size, selected);
}

}  // namespace varve
