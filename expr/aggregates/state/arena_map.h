// expr/aggregates/state/arena_map.h: a hash map from bytes to inner states, inside a state.
//
// All zero bytes are the empty map. Its entries stay in the order of their first appearance.
#pragma once

#include <algorithm>
#include <bit>

#include "core/hash.h"
#include "expr/aggregates/state/arena_list.h"

namespace varve {

class ArenaMap {
 public:
  struct Entry {
    StringRef key;
    char* state;
  };

  std::span<Entry> entries() const { return entries_.items(); }

  // The state of a new key is null, and the key is copied into the arena.
  char*& find_or_add(std::string_view key, Arena& arena) {
    if (2 * entries_.size() >= slot_count_) grow(arena);
    size_t& slot = find_slot(StringRef(key));
    if (slot == 0) {
      entries_.push_back({arena.store(key), nullptr}, arena);
      slot = entries_.size();
    }
    return entries_[slot - 1].state;
  }

 private:
  size_t& find_slot(const StringRef& key) const {
    const size_t mask = slot_count_ - 1;
    size_t at = hash_string(key) >> std::countl_zero(mask);
    while (slots_[at] != 0 && !(entries_[slots_[at] - 1].key == key)) at = (at + 1) & mask;
    return slots_[at];
  }

  void grow(Arena& arena) {
    const size_t count = std::max<size_t>(4, 2 * slot_count_);
    slots_ = arena.allocate_for<size_t>(count);
    slot_count_ = count;
    std::fill_n(slots_, count, 0);
    for (size_t i = 0; i < entries_.size(); ++i) find_slot(entries_[i].key) = i + 1;
  }

  ArenaList<Entry> entries_;
  size_t* slots_;  // The number of an entry, from 1, or 0 for a free slot.
  size_t slot_count_;
};

}  // namespace varve
