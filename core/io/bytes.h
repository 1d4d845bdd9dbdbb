// core/io/bytes.h: little-endian numbers, LEB128 varints and length-prefixed strings, in memory.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

namespace varve {

static_assert(std::endian::native == std::endian::little, "Stored formats copy numbers as they lie in memory.");

template <typename T>
T load_unaligned(const void* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

// Appends to a string that the caller owns.
class ByteWriter {
 public:
  explicit ByteWriter(std::string& out) : out_(out) {}

  template <typename T>
    requires std::is_trivially_copyable_v<T>
  void fixed(const T& value) {
    bytes({reinterpret_cast<const char*>(&value), sizeof(T)});
  }
  void bytes(std::string_view raw) { out_.append(raw); }
  void varint(uint64_t value);
  void string(std::string_view text);

 private:
  std::string& out_;
};

// Reading past the end throws CANNOT_READ_ALL_DATA. The views that it returns point into the input.
class ByteReader {
 public:
  explicit ByteReader(std::string_view in) : rest_(in) {}

  template <typename T>
  T fixed() {
    return load_unaligned<T>(bytes(sizeof(T)).data());
  }
  std::string_view bytes(size_t count) {
    if (count > rest_.size()) fail_short(count);
    const std::string_view taken(rest_.data(), count);
    rest_.remove_prefix(count);
    return taken;
  }
  uint64_t varint();
  std::string_view string() { return bytes(varint()); }

  // A varint that counts items of at least one byte each, so damage cannot ask for a huge allocation.
  size_t count();

  std::string_view rest() const { return rest_; }
  bool at_end() const { return rest_.empty(); }

 private:
  [[noreturn]] void fail_short(size_t wanted) const;

  std::string_view rest_;
};

}  // namespace varve
