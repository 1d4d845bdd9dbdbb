#include "query/operators/group/group_store.h"

namespace varve {

GroupStore::GroupStore(KeyShape shape, size_t payload_bytes)
    : shape_(shape), group_bytes_(shape.words() * sizeof(uint64_t) + payload_bytes) {}

// Pages start small, so that a few groups take little memory. They stay small enough to be in the cache from the time
// they are zeroed until they are full.
void GroupStore::add_page(size_t partition) {
  constexpr size_t kPageBytes = 4 << 10;
  auto& pages = pages_[partition];
  const size_t most = std::max<size_t>(1, kPageBytes / group_bytes_);
  const size_t groups = std::min(most, pages.empty() ? 2 : 2 * pages.back().size() / group_bytes_);
  const size_t bytes = groups * group_bytes_;

  char* start = page_arena_.allocate(bytes);  // Aligned, since every size is a multiple of 8.
  std::memset(start, 0, bytes);
  pages.emplace_back(start, bytes);
  tails_[partition] = {start, start + bytes};
}

size_t GroupStore::size(size_t partition) const {
  size_t bytes = 0;
  for (const auto page : pages_[partition]) bytes += page.size();
  return (bytes - (tails_[partition].end - tails_[partition].next)) / group_bytes_;
}

void GroupStore::list(size_t partition, std::vector<char*>& groups) const {
  size_t at = groups.size();
  groups.resize(at + size(partition));
  for (const auto page : pages_[partition]) {
    const size_t count = std::min(page.size() / group_bytes_, groups.size() - at);
    for (size_t i = 0; i < count; ++i) groups[at + i] = page.data() + i * group_bytes_;
    at += count;
  }
}

}  // namespace varve
