// core/memory/buffer.h: shared bytes that kernels may overrun.
//
// A new buffer is aligned to 16 bytes, and kPadding bytes after its end may be read, or written by its only owner.
// Copies and slices share the bytes; write only before sharing.
#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

namespace varve {

class Buffer {
 public:
  static constexpr size_t kPadding = 64;

  Buffer() = default;
  static Buffer allocate(size_t bytes);  // Uninitialized. Throws MEMORY_LIMIT_EXCEEDED.
  static Buffer zeroed(size_t bytes);
  static Buffer copy_of(std::string_view bytes);

  template <typename T>
  static Buffer allocate_for(size_t count) {
    return allocate(count * sizeof(T));
  }

  explicit operator bool() const { return bytes_ != nullptr; }
  size_t size() const { return size_; }
  char* data() const { return bytes_.get(); }
  std::string_view view() const { return {data(), size_}; }

  template <typename T>
  T* as() const {
    return reinterpret_cast<T*>(data());
  }

  Buffer slice(size_t offset, size_t bytes) const { return {{bytes_, data() + offset}, bytes}; }

  // A new buffer of `bytes` that starts with the first `keep` bytes of this one.
  Buffer resized(size_t bytes, size_t keep) const;

  // Keeps the bytes alive, for strings that point into them.
  std::shared_ptr<const void> owner() const { return bytes_; }

 private:
  Buffer(std::shared_ptr<char> bytes, size_t size) : bytes_(std::move(bytes)), size_(size) {}

  std::shared_ptr<char> bytes_;
  size_t size_ = 0;
};

}  // namespace varve
