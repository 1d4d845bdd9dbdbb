#include "formats/binary/buffered_input.h"

#include <algorithm>

#include "core/error.h"
#include "core/types/string_ref.h"
#include "formats/input/value_limit.h"

namespace varve {
namespace {

constexpr size_t kReadBytes = 256 << 10;
constexpr size_t kGrowth = 4;

}  // namespace

// False if the stream ends first.
bool BufferedInput::fill(size_t count) {
  size_t kept = unread_.size();
  if (kept > 0) std::memmove(buffer_.data(), unread_.data(), kept);
  unread_ = {buffer_.data(), kept};
  while (kept < count) {
    if (kept == buffer_.size()) buffer_ = buffer_.resized(std::max(std::min(count, kept * kGrowth), kReadBytes), kept);
    unread_ = {buffer_.data(), kept};
    const size_t bytes = input_.read(buffer_.data() + kept, buffer_.size() - kept);
    if (bytes == 0) return false;
    received_ += bytes;
    kept += bytes;
    unread_ = {buffer_.data(), kept};
  }
  return true;
}

Buffer BufferedInput::copy(size_t count) {
  if (count <= std::max(unread_.size(), kReadBytes)) {
    const std::string_view taken = bytes(count);
    Buffer result = Buffer::allocate(count);
    taken.copy(result.data(), count);
    return result;
  }
  size_t filled = unread_.size();
  Buffer result = Buffer::allocate(std::min(count, std::max(filled, kReadBytes) * kGrowth));
  bytes(filled).copy(result.data(), filled);
  while (filled < count) {
    if (filled == result.size()) result = result.resized(std::min(count, filled * kGrowth), filled);
    const size_t bytes = input_.read(result.data() + filled, result.size() - filled);
    if (bytes == 0) fail_cut_off(count - filled);
    received_ += bytes;
    filled += bytes;
  }
  return result;
}

uint64_t BufferedInput::long_varint(uint8_t first) {
  uint64_t value = first & 0x7F;
  for (unsigned shift = 7; shift < 64; shift += 7) {
    const uint64_t byte = fixed<uint8_t>();
    if (shift == 63 && byte > 1) break;
    value |= (byte & 0x7F) << shift;
    if (byte < 0x80) return value;
  }
  throw Error(ErrorCode::INCORRECT_DATA, "The length before byte {} does not fit in 64 bits", position());
}

std::string_view BufferedInput::long_string(uint64_t length) {
  if (length <= max_value_size()) return bytes(length);
  throw Error(ErrorCode::TOO_LARGE_STRING_SIZE,
              "The string at byte {} claims {} bytes, and limits.max_value_size is {}. Check that the data has the "
              "columns' types",
              position(), length, max_value_size());
}

void BufferedInput::fail_cut_off(size_t wanted) const {
  throw Error(
      ErrorCode::CANNOT_READ_ALL_DATA,
      "The data ends after {} bytes, where {} more are due. It is cut off, or not in the stated format and types",
      received_, wanted - unread_.size());
}

}  // namespace varve
