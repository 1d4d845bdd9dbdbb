#include "query/operators/join/dense_index.h"

#include <algorithm>
#include <numeric>

#include "core/types/dispatch.h"
#include "core/vector/range.h"

namespace varve {
namespace {

constexpr uint32_t kNoRow = UINT32_MAX;

// At this many the array takes about as much memory as a hash table.
constexpr size_t kSlotsPerRow = 16;
constexpr size_t kSlotsForAnyRows = 1 << 16;
constexpr size_t kMostSlots = 1 << 30;

}  // namespace

std::optional<DenseIndex> DenseIndex::of(const Vector& keys) {
  const Physical physical = keys.type().physical();
  if (keys.size() == 0 || physical > Physical::i64 || physical == Physical::u128) return std::nullopt;
  const auto [low, high] = dispatch_integer(
      physical, [&]<typename T>() { return std::pair<Int128, Int128>(integer_range(keys.values<T>())); });
  if (high - low >= std::clamp(keys.size() * kSlotsPerRow, kSlotsForAnyRows, kMostSlots)) return std::nullopt;

  DenseIndex index(static_cast<uint64_t>(low), static_cast<size_t>(high - low + 1));
  const std::vector<uint32_t> slots = index.slots_of(keys);
  if (!index.place_unique(slots)) index.place_runs(slots);
  return index;
}

std::vector<uint32_t> DenseIndex::slots_of(const Vector& keys) const {
  const Vector flat = keys.flatten();
  std::vector<uint32_t> slots(flat.size());
  dispatch_integer(flat.type().physical(), [&]<typename T>() {
    std::ranges::transform(flat.values<T>(), slots.begin(), [low = low_, range = range_](T value) {
      return std::min<uint64_t>(static_cast<uint64_t>(value) - low, range);
    });
  });
  const uint8_t* nulls = flat.nulls();
  for (size_t row = 0; nulls && row < slots.size(); ++row) slots[row] = nulls[row] ? range_ : slots[row];
  return slots;
}

// Gives up at the first key that repeats.
bool DenseIndex::place_unique(std::span<const uint32_t> slots) {
  if (slots.size() > range_) return false;
  rows_ = Buffer::allocate_for<uint32_t>(range_ + 1);
  uint32_t* const row_of = rows_.as<uint32_t>();
  std::fill_n(row_of, range_ + 1, kNoRow);
  for (uint32_t row = 0; row < slots.size(); ++row) {
    if (slots[row] == range_) continue;
    if (row_of[slots[row]] != kNoRow) return false;
    row_of[slots[row]] = row;
  }
  return true;
}

// A counting sort. Each slot's end is counted down to its start.
void DenseIndex::place_runs(std::span<const uint32_t> slots) {
  rows_ = Buffer::allocate_for<uint32_t>(slots.size());
  starts_ = Buffer::zeroed((range_ + 2) * sizeof(uint32_t));
  uint32_t* const starts = starts_.as<uint32_t>();
  for (const uint32_t slot : slots) starts[slot] += slot != range_;
  std::inclusive_scan(starts, starts + range_ + 2, starts);
  for (size_t row = slots.size(); row-- > 0;) {
    if (slots[row] != range_) rows_.as<uint32_t>()[--starts[slots[row]]] = row;
  }
}

void DenseIndex::find(const Vector& keys, std::span<Rows> matches) const {
  const std::vector<uint32_t> slots = slots_of(keys);
  const uint32_t* const rows = rows_.as<uint32_t>();
  if (!starts_) {
    std::ranges::transform(slots, matches.begin(),
                           [rows](uint32_t slot) { return Rows(rows + slot, rows[slot] != kNoRow); });
    return;
  }
  const uint32_t* const starts = starts_.as<uint32_t>();
  std::ranges::transform(slots, matches.begin(),
                         [rows, starts](uint32_t slot) { return Rows(rows + starts[slot], rows + starts[slot + 1]); });
}

}  // namespace varve
