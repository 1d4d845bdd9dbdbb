// core/memory/arena.h: many small allocations that are freed together. They never move. Not thread-safe.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/memory/buffer.h"
#include "core/types/string_ref.h"

namespace varve {

class Arena {
 public:
  Arena() = default;
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;

  char* allocate(size_t bytes) {
    if (bytes > static_cast<size_t>(end_ - next_)) add_block(bytes);
    char* start = next_;
    next_ += bytes;
    return start;
  }

  // Uninitialized room for `count` values.
  template <typename T>
  T* allocate_for(size_t count) {
    const auto start = reinterpret_cast<uintptr_t>(allocate(count * sizeof(T) + alignof(T) - 1));
    return reinterpret_cast<T*>((start + alignof(T) - 1) & ~(alignof(T) - 1));
  }

  // Takes back the last `bytes` of the latest allocate().
  void give_back(size_t bytes) { next_ -= bytes; }

  // A reference that stays valid as long as the arena. Throws TOO_LARGE_STRING_SIZE.
  StringRef store(std::string_view text) {
    if (text.size() <= StringRef::kInlineBytes) return StringRef(text);
    if (text.size() > StringRef::kMaxBytes) refuse_string(text.size());
    char* copy = allocate(text.size());
    std::memcpy(copy, text.data(), text.size());
    return StringRef({copy, text.size()});
  }

  size_t allocated_bytes() const { return allocated_bytes_; }

 private:
  void add_block(size_t at_least);
  [[noreturn]] static void refuse_string(size_t bytes);

  std::vector<Buffer> blocks_;
  char* next_ = nullptr;
  char* end_ = nullptr;
  size_t allocated_bytes_ = 0;
};

}  // namespace varve
