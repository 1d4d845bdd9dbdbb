// expr/aggregates/state/arena_list.h: a growing array inside a state. All zero bytes are the empty list.
#pragma once

#include <algorithm>
#include <span>

#include "core/io/bytes.h"
#include "core/memory/arena.h"

namespace varve {

template <typename T>
class ArenaList {
 public:
  size_t size() const { return size_; }
  std::span<T> items() const { return {items_, size_}; }
  T& operator[](size_t index) const { return items_[index]; }
  void prefetch() const { __builtin_prefetch(items_); }
  void truncate(size_t size) { size_ = std::min(size_, size); }

  void push_back(const T& item, Arena& arena) {
    reserve(size_ + 1, arena);
    items_[size_++] = item;
  }

  void append(std::span<const T> more, Arena& arena) {
    reserve(size_ + more.size(), arena);
    std::ranges::copy(more, items_ + size_);
    size_ += more.size();
  }

  void save(ByteWriter& out) const {
    out.varint(size_);
    for (const T& item : items()) {
      if constexpr (std::is_same_v<T, StringRef>) {
        out.string(item.view());
      } else {
        out.fixed(item);
      }
    }
  }

  // Appends the saved items.
  void load(ByteReader& in, Arena& arena)
    requires(!std::is_same_v<T, StringRef>)
  {
    for (size_t left = in.count(); left > 0; --left) push_back(in.fixed<T>(), arena);
  }

 private:
  void reserve(size_t count, Arena& arena) {
    if (count <= capacity_) return;
    const size_t capacity = std::max(count, 2 * capacity_);
    T* moved = arena.allocate_for<T>(capacity);
    std::copy_n(items_, size_, moved);
    items_ = moved;
    capacity_ = capacity;
  }

  T* items_;
  size_t size_;
  size_t capacity_;
};

}  // namespace varve
