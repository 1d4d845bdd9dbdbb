// query/operators/group/group_store.h: the groups that one thread has made, divided into partitions by their hash.
//
// A group is its packed key and then a payload that starts as zeros. Groups never move. Equal keys land in the same
// partition of every store, so partitions can be finished apart from each other.
#pragma once

#include <array>
#include <vector>

#include "query/operators/group/key_layout.h"

namespace varve {

class GroupStore {
 public:
  static constexpr size_t kPartitions = 256;
  static size_t partition_of(uint64_t hash) { return hash % kPartitions; }

  GroupStore(KeyShape shape, size_t payload_bytes);

  char* add(const uint64_t* key, uint64_t hash) {
    Tail& tail = tails_[partition_of(hash)];
    if (tail.next == tail.end) add_page(partition_of(hash));
    char* group = tail.next;
    tail.next += group_bytes_;
    shape_.copy(key, reinterpret_cast<uint64_t*>(group), arena_);
    return group;
  }

  size_t size(size_t partition) const;
  size_t bytes() const { return page_arena_.allocated_bytes() + arena_.allocated_bytes(); }

  // Appends the addresses of a partition's groups, oldest first.
  void list(size_t partition, std::vector<char*>& groups) const;

  // Holds the keys' strings, and is there for whatever the payloads point to.
  Arena& arena() { return arena_; }

 private:
  struct Tail {
    char* next = nullptr;
    char* end = nullptr;
  };

  void add_page(size_t partition);

  const KeyShape shape_;
  const size_t group_bytes_;
  std::array<Tail, kPartitions> tails_;
  std::array<std::vector<std::span<char>>, kPartitions> pages_;
  Arena page_arena_;
  Arena arena_;
};

}  // namespace varve
