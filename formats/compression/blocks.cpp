#include "formats/compression/blocks.h"

namespace varve {

size_t BlockInput::read(char* into, size_t capacity) {
  while (unread_.empty()) {
    if (input_.at_end()) return 0;
    block_ = next_block();
    unread_ = block_.view();
  }
  const size_t bytes = unread_.copy(into, capacity);
  unread_.remove_prefix(bytes);
  return bytes;
}

void BlockOutput::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, block_bytes_ - kept_.size());
    kept_.append(piece);
    bytes.remove_prefix(piece.size());
    if (kept_.size() == block_bytes_) flush();
  }
}

void BlockOutput::flush() {
  if (!kept_.empty()) write_block(kept_);
  kept_.clear();
}

}  // namespace varve
