#include "query/operators/group/group_index.h"

#include <bit>
#include <utility>

namespace varve {
namespace {

// Collisions cost mispredicted branches, so a table that fits the cache is kept very sparse.
unsigned bits_for(size_t groups) {
  constexpr size_t kSmall = 32 << 10;
  return std::bit_width(std::max<size_t>(groups, 4) * (groups <= kSmall ? 4 : 2) - 1);
}

}  // namespace

void GroupIndex::reserve(size_t count) {
  if (bits_for(count) <= bits_) return;
  const Buffer old = std::exchange(slots_, Buffer::zeroed(sizeof(uint64_t) << bits_for(count)));
  bits_ = bits_for(count);

  const Prober moved = prober();
  const std::span<const uint64_t> slots(old.as<uint64_t>(), old.size() / sizeof(uint64_t));
  for (size_t i = 0; i < slots.size(); ++i) {
    if (i + kLookAhead < slots.size()) __builtin_prefetch(group_in(slots[i + kLookAhead]));
    if (slots[i] == 0) continue;
    size_t at = shape_.hash(reinterpret_cast<uint64_t*>(group_in(slots[i]))) >> moved.shift;
    while (moved.slots[at] != 0) at = (at + 1) & moved.mask;
    moved.slots[at] = slots[i];
  }
}

void GroupIndex::clear(size_t count) {
  bits_ = bits_for(count);
  size_ = 0;
  const size_t bytes = sizeof(uint64_t) << bits_;
  slots_ = bytes <= slots_.size() ? slots_.slice(0, bytes) : Buffer::allocate(bytes);
  std::memset(slots_.data(), 0, bytes);
}

}  // namespace varve
