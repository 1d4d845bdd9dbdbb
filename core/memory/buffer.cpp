#include "core/memory/buffer.h"

#include <cstring>

#include "core/error.h"
#include "core/memory/budget.h"

namespace varve {
namespace {

// A vector of the usual size stays below this, so short-lived ones never touch the budget's shared counters.
constexpr size_t kSmallestCharged = 64 << 10;
constexpr size_t kLargest = size_t{1} << 46;

struct ChargedBytes {
  explicit ChargedBytes(size_t size) {
    reservation.resize(size);
    bytes = std::make_unique_for_overwrite<char[]>(size);
  }

  Reservation reservation;
  std::unique_ptr<char[]> bytes;
};

}  // namespace

Buffer Buffer::allocate(size_t bytes) {
  if (bytes < kSmallestCharged) {
    // One allocation holds the bytes and their reference count.
    auto units = std::make_shared_for_overwrite<std::max_align_t[]>((bytes + kPadding) / sizeof(std::max_align_t) + 1);
    char* start = reinterpret_cast<char*>(units.get());
    return {{std::move(units), start}, bytes};
  }
  if (bytes > kLargest) throw Error(ErrorCode::MEMORY_LIMIT_EXCEEDED, "Cannot allocate {} bytes at once", bytes);
  auto charged = std::make_shared<ChargedBytes>(bytes + kPadding);
  char* start = charged->bytes.get();
  return {{std::move(charged), start}, bytes};
}

Buffer Buffer::zeroed(size_t bytes) {
  Buffer buffer = allocate(bytes);
  std::memset(buffer.data(), 0, bytes);
  return buffer;
}

Buffer Buffer::copy_of(std::string_view bytes) {
  Buffer buffer = allocate(bytes.size());
  bytes.copy(buffer.data(), bytes.size());
  return buffer;
}

Buffer Buffer::resized(size_t bytes, size_t keep) const {
  Buffer buffer = allocate(bytes);
  if (keep > 0) std::memcpy(buffer.data(), data(), keep);
  return buffer;
}

}  // namespace varve
