#include "core/io/stream.h"

namespace varve {

size_t MemoryInput::read(char* into, size_t capacity) {
  if (head_.empty()) return tail_ ? tail_->read(into, capacity) : 0;
  const size_t count = head_.copy(into, capacity);
  head_.remove_prefix(count);
  return count;
}

}  // namespace varve
