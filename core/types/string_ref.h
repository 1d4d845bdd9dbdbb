// core/types/string_ref.h: a string in 16 bytes.
//
// Up to 12 bytes live inside the reference, padded with zeros. A longer string keeps its first 4 bytes there and
// points at the whole, which something else must keep alive. So most comparisons never follow a pointer, and
// sixteen zero bytes are the empty string.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace varve {

class StringRef {
 public:
  static constexpr size_t kInlineBytes = 12;
  static constexpr size_t kMaxBytes = size_t{1} << 30;

  StringRef() = default;
  explicit StringRef(std::string_view text) {
    const char* bytes = text.data();
    const size_t size = text.size();
    uint64_t prefix = 0;
    if (size >= 4) {
      prefix = load(bytes);
    } else if (size > 0) {
      prefix = byte_at(bytes, 0) | byte_at(bytes, size / 2) | byte_at(bytes, size - 1);
    }
    head_ = size | prefix << 32;
    // Overlapping loads assemble the inline bytes without reading past the text or calling memcpy.
    if (size > kInlineBytes) {
      tail_ = reinterpret_cast<uint64_t>(bytes);
    } else if (size >= 8) {
      tail_ = load(bytes + 4) | load(bytes + size - 4) << (8 * (size - 8));
    } else if (size > 4) {
      tail_ = load(bytes + size - 4) >> (8 * (8 - size));
    }
  }

  size_t size() const { return static_cast<uint32_t>(head_); }
  bool empty() const { return size() == 0; }
  bool is_inline() const { return size() <= kInlineBytes; }

  // A short string's bytes are inside this object, so neither may be taken from a temporary.
  const char* data() const& {
    return is_inline() ? reinterpret_cast<const char*>(this) + 4 : reinterpret_cast<const char*>(tail_);
  }
  std::string_view view() const& { return {data(), size()}; }
  const char* data() const&& = delete;
  std::string_view view() const&& = delete;

  // The length with the first 4 bytes; and the other inline bytes, or the pointer.
  uint64_t head() const { return head_; }
  uint64_t tail() const { return tail_; }

  bool operator==(const StringRef& other) const {
    if (head_ != other.head_) return false;
    return tail_ == other.tail_ || (!is_inline() && std::memcmp(data(), other.data(), size()) == 0);
  }

  // Negative, zero or positive, by unsigned bytes.
  int compare(const StringRef& other) const {
    const uint32_t mine = __builtin_bswap32(head_ >> 32);
    const uint32_t theirs = __builtin_bswap32(other.head_ >> 32);
    if (mine != theirs) return mine < theirs ? -1 : 1;
    return view().compare(other.view());
  }
  bool operator<(const StringRef& other) const { return compare(other) < 0; }

 private:
  static uint64_t load(const char* bytes) {
    uint32_t word = 0;
    std::memcpy(&word, bytes, sizeof(word));
    return word;
  }
  static uint64_t byte_at(const char* bytes, size_t at) { return uint64_t{static_cast<uint8_t>(bytes[at])} << 8 * at; }

  uint64_t head_ = 0;
  uint64_t tail_ = 0;
};

}  // namespace varve
