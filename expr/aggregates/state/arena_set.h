// expr/aggregates/state/arena_set.h: a hash set of uint64_t or StringRef inside a state.
//
// All zero bytes are the empty set. A free slot is zero too, so the zero key is kept beside the slots.
#pragma once

#include <algorithm>
#include <bit>
#include <span>
#include <utility>
#include <vector>

#include "core/error.h"
#include "core/hash.h"
#include "core/io/bytes.h"
#include "core/memory/arena.h"

namespace varve {

template <typename Key>
class ArenaSet {
 public:
  static constexpr bool kHoldsStrings = std::is_same_v<Key, StringRef>;

  static uint64_t hash(const Key& key) {
    if constexpr (kHoldsStrings) {
      return hash_string(key);
    } else {
      return mix_hash(0, key);
    }
  }

  size_t size() const { return size_t{used_} + has_zero_; }

  void prefetch() const { __builtin_prefetch(slots_); }
  void prefetch(uint64_t hash) const {
    if (slots_) __builtin_prefetch(slots_ + (hash >> (64 - bits_)));
  }

  // Another set's keys come in the order of their hashes, and would pile up at one end of a table that is still to
  // grow.
  void reserve(size_t count, Arena& arena) {
    if (slots_for(count) > capacity()) rehash(std::bit_width(slots_for(count) - 1), arena);
  }

  bool contains(const Key& key, uint64_t hash) const {
    return key == Key{} ? has_zero_ : slots_ && !(find_slot(key, hash) == Key{});
  }

  // Whether the key is new. A new string is copied into the arena.
  bool insert(const Key& key, uint64_t hash, Arena& arena) {
    if (key == Key{}) return !std::exchange(has_zero_, true);
    if (slots_for(size_t{used_} + 1) > capacity()) {
      if (contains(key, hash)) return false;
      reserve(size_t{used_} + 1, arena);
    }
    Key& slot = find_slot(key, hash);
    if (!(slot == Key{})) return false;
    if constexpr (kHoldsStrings) {
      slot = arena.store(key.view());
    } else {
      slot = key;
    }
    ++used_;
    return true;
  }
  bool insert(const Key& key, Arena& arena) { return insert(key, hash(key), arena); }

  template <typename Action>
  void for_each(Action action) const {
    static const Key zero{};
    if (has_zero_) action(zero);
    for (const Key& key : slots()) {
      if (!(key == Key{})) action(key);
    }
  }

  // Drops the keys that fail `keep`, and allocates nothing in the arena.
  template <typename Predicate>
  void retain(Predicate keep) {
    std::vector<Key> kept(size_t{used_} + 1);
    used_ = 0;
    for (const Key& key : slots()) {
      kept[used_] = key;
      used_ += static_cast<uint32_t>(!(key == Key{})) & static_cast<uint32_t>(keep(key));
    }
    std::ranges::fill(slots(), Key{});
    has_zero_ = has_zero_ && keep(Key{});
    for (const Key& key : std::span(kept).first(used_)) find_slot(key, hash(key)) = key;
  }

  // `other` is spent afterwards.
  void merge(ArenaSet& other, Arena& arena) {
    if (other.used_ > used_) std::swap(*this, other);
    reserve(size_t{used_} + other.used_, arena);
    other.for_each([&](const Key& key) { insert(key, arena); });
  }

  void save(ByteWriter& out) const {
    out.varint(size());
    for_each([&](const Key& key) {
      if constexpr (kHoldsStrings) {
        out.string(key.view());
      } else {
        out.fixed(key);
      }
    });
  }

  // Adds the saved keys.
  void load(ByteReader& in, Arena& arena) {
    const size_t count = in.count();
    reserve(used_ + count, arena);
    for (size_t i = 0; i < count; ++i) {
      if constexpr (kHoldsStrings) {
        insert(StringRef(in.string()), arena);
      } else {
        insert(in.fixed<Key>(), arena);
      }
    }
  }

 private:
  // Most sets are tiny, and those need only the one free slot that ends a search.
  static size_t slots_for(size_t count) { return count + (count < 8 ? std::min<size_t>(count, 1) : count); }

  size_t capacity() const { return slots_ ? size_t{1} << bits_ : 0; }
  std::span<Key> slots() const { return {slots_, capacity()}; }

  Key& find_slot(const Key& key, uint64_t hash) const {
    const size_t mask = (size_t{1} << bits_) - 1;
    size_t at = hash >> (64 - bits_);
    while (!(slots_[at] == Key{} || slots_[at] == key)) at = (at + 1) & mask;
    return slots_[at];
  }

  void rehash(unsigned bits, Arena& arena) {
    if (bits > 32) throw Error(ErrorCode::SET_SIZE_LIMIT_EXCEEDED, "One group has over 2^31 distinct values. Use uniq");
    const std::span<Key> old = slots();
    slots_ = arena.allocate_for<Key>(size_t{1} << bits);
    bits_ = bits;
    std::ranges::fill(slots(), Key{});
    for (const Key& key : old) {
      if (!(key == Key{})) find_slot(key, hash(key)) = key;
    }
  }

  Key* slots_;
  uint32_t used_;
  uint8_t bits_;
  bool has_zero_;
};

}  // namespace varve
