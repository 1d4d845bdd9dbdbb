// formats/binary/buffered_input.h: little-endian numbers, varints and runs of bytes, taken from a stream.
//
// Its memory grows only as bytes arrive, so a length that the input merely claims allocates nothing. Taking more than
// the stream has throws CANNOT_READ_ALL_DATA. A view that it returns lasts until the next call.
#pragma once

#include <string_view>

#include "core/io/bytes.h"
#include "core/io/stream.h"
#include "core/memory/buffer.h"

namespace varve {

class BufferedInput {
 public:
  explicit BufferedInput(InputStream& input) : input_(input) {}

  bool at_end() { return peek(1).empty(); }
  uint64_t position() const { return received_ - unread_.size(); }

  // The next `count` bytes, or all that are left, without taking them.
  std::string_view peek(size_t count) {
    if (count > unread_.size()) fill(count);
    return unread_.substr(0, count);
  }
  void require(size_t count) {
    if (count > unread_.size() && !fill(count)) fail_cut_off(count);
  }

  std::string_view bytes(size_t count) {
    require(count);
    const std::string_view taken(unread_.data(), count);
    unread_.remove_prefix(count);
    return taken;
  }
  template <typename T>
  T fixed() {
    return load_unaligned<T>(bytes(sizeof(T)).data());
  }
  uint64_t varint() {
    const auto first = fixed<uint8_t>();
    return first < 0x80 ? first : long_varint(first);
  }

  // After a varint of its length. Throws TOO_LARGE_STRING_SIZE.
  std::string_view string() {
    const uint64_t length = varint();
    return length <= unread_.size() ? bytes(length) : long_string(length);
  }

  // A copy of the next `count` bytes, for a run of any length.
  Buffer copy(size_t count);

 private:
  bool fill(size_t count);
  uint64_t long_varint(uint8_t first);
  std::string_view long_string(uint64_t length);
  [[noreturn]] void fail_cut_off(size_t wanted) const;

  InputStream& input_;
  Buffer buffer_;
  std::string_view unread_;  // In buffer_.
  uint64_t received_ = 0;
};

}  // namespace varve
