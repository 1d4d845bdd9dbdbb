// query/operators/group/group_index.h: the hash table that finds a group by its packed key.
//
// A group is a record that starts with its key; the index does not own it. A slot is 16 bits of the hash and the
// 48-bit address, so a probe rarely touches a group with another key. The slot's number comes from the hash's top bits,
// which leaves the low byte free to choose a partition.
#pragma once

#include <cstdint>

#include "core/memory/buffer.h"
#include "query/operators/group/key_layout.h"

namespace varve {

class GroupIndex {
 public:
  explicit GroupIndex(KeyShape shape) : shape_(shape) {}

  size_t size() const { return size_; }
  size_t bytes() const { return slots_.size(); }

  // Makes room for `count` groups in all.
  void reserve(size_t count);

  // Forgets every group, and keeps room for `count`.
  void clear(size_t count);

  // Finds the group of each of `count` keys, and calls add(i) for the address of one that is new.
  // key_at(i) gives a key. Requires room for them all.
  template <typename KeyAt, typename Add>
  void find_or_add(size_t count, KeyAt key_at, const uint64_t* hashes, char** groups, Add add) {
    const Prober prober = this->prober();
    size_t added = 0;
    for (size_t i = 0; i < count; ++i) {
      if (i + kLookAhead < count) prober.prefetch(hashes[i + kLookAhead]);
      uint64_t& slot = prober.find(key_at(i), hashes[i]);
      if (slot == 0) {
        slot = tag_of(hashes[i]) | reinterpret_cast<uint64_t>(add(i));
        ++added;
      }
      groups[i] = group_in(slot);
    }
    size_ += added;
  }

  // For readers on many threads. Requires an earlier reserve().
  void prefetch(uint64_t hash) const { prober().prefetch(hash); }
  void prefetch_group(uint64_t hash) const {
    __builtin_prefetch(group_in(slots_.as<uint64_t>()[hash >> (64 - bits_)]));
  }
  char* find(const uint64_t* key, uint64_t hash) const { return group_in(prober().find(key, hash)); }

 private:
  static constexpr size_t kLookAhead = 16;
  static constexpr uint64_t kAddressMask = (uint64_t{1} << 48) - 1;

  static uint64_t tag_of(uint64_t hash) { return (hash << 40) & ~kAddressMask; }
  static char* group_in(uint64_t slot) { return reinterpret_cast<char*>(slot & kAddressMask); }

  struct Prober {
    uint64_t* slots;
    size_t mask;
    unsigned shift;
    KeyShape shape;

    void prefetch(uint64_t hash) const { __builtin_prefetch(slots + (hash >> shift)); }

    // The key's slot, or the free one where it belongs.
    uint64_t& find(const uint64_t* key, uint64_t hash) const {
      const uint64_t tag = tag_of(hash);
      for (size_t at = hash >> shift;; at = (at + 1) & mask) {
        uint64_t& slot = slots[at];
        if (slot == 0) return slot;
        if ((slot & ~kAddressMask) == tag && shape.equal(reinterpret_cast<uint64_t*>(group_in(slot)), key)) return slot;
      }
    }
  };

  Prober prober() const { return {slots_.as<uint64_t>(), (size_t{1} << bits_) - 1, 64 - bits_, shape_}; }

  KeyShape shape_;
  Buffer slots_;
  unsigned bits_ = 0;
  size_t size_ = 0;
};

}  // namespace varve
