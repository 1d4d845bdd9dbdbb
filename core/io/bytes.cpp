#include "core/io/bytes.h"

#include "core/error.h"

namespace varve {

void ByteWriter::varint(uint64_t value) {
  for (; value >= 0x80; value >>= 7) out_ += static_cast<char>(value | 0x80);
  out_ += static_cast<char>(value);
}

void ByteWriter::string(std::string_view text) {
  varint(text.size());
  bytes(text);
}

uint64_t ByteReader::varint() {
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const auto byte = fixed<uint8_t>();
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  throw Error(ErrorCode::CANNOT_READ_ALL_DATA, "A variable-length number is longer than 64 bits");
}

size_t ByteReader::count() {
  const uint64_t items = varint();
  if (items > rest_.size()) fail_short(items);
  return items;
}

void ByteReader::fail_short(size_t wanted) const {
  throw Error(ErrorCode::CANNOT_READ_ALL_DATA, "The data ends too early: {} more bytes were expected, but {} remain",
              wanted, rest_.size());
}

}  // namespace varve
