#include "core/memory/arena.h"

#include <algorithm>
#include <bit>

#include "core/error.h"

namespace varve {

void Arena::add_block(size_t at_least) {
  constexpr size_t kFirstBlock = 2 << 10;
  constexpr size_t kLargestBlock = 1 << 20;
  // Leaving room for the padding keeps a block within one of the allocator's size classes.
  const size_t usual = std::bit_floor(std::clamp(2 * allocated_bytes_, kFirstBlock, kLargestBlock));
  const size_t size = std::max(at_least, usual - 2 * Buffer::kPadding);

  next_ = blocks_.emplace_back(Buffer::allocate(size)).data();
  end_ = next_ + size;
  allocated_bytes_ += size + 2 * Buffer::kPadding;
}

void Arena::refuse_string(size_t bytes) {
  throw Error(ErrorCode::TOO_LARGE_STRING_SIZE, "A string of {} bytes is too long: the limit is {}", bytes,
              StringRef::kMaxBytes);
}

}  // namespace varve
