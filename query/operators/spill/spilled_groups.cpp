// On disk a group is its plain words, its strings, the size of its states, and those.
#include "query/operators/spill/spilled_groups.h"

#include <algorithm>

#include "core/memory/budget.h"
#include "query/operators/group/group_index.h"
#include "query/operators/shapes/compose.h"

namespace varve {
namespace {

constexpr size_t kBlockBytes = 128 << 10;

void write_group(const char* group, KeyShape shape, const StateRow& states, std::string& block) {
  ByteWriter out(block);
  out.bytes({group, shape.plain_words * sizeof(uint64_t)});
  const StringRef* strings = shape.strings_of(reinterpret_cast<const uint64_t*>(group));
  for (size_t i = 0; i < shape.strings; ++i) out.string(strings[i].view());
  if (states.bytes() == 0) return;

  const size_t size_at = block.size();
  out.fixed<uint32_t>(0);
  states.serialize(group, out);
  const uint32_t size = block.size() - size_at - sizeof(size);
  std::memcpy(block.data() + size_at, &size, sizeof(size));
}

// Returns its states.
std::string_view read_group(ByteReader& in, KeyShape shape, const StateRow& states, uint64_t* key) {
  for (size_t i = 0; i < shape.plain_words; ++i) key[i] = in.fixed<uint64_t>();
  for (size_t i = 0; i < shape.strings; ++i) shape.strings_of(key)[i] = StringRef(in.string());
  return in.bytes(states.bytes() == 0 ? 0 : in.fixed<uint32_t>());
}

// The keys of a partition whose hashes have `value` in `bits` bits that the partition and the index leave unused.
struct Slice {
  static constexpr unsigned kMostBits = 12;

  unsigned bits = 0;
  uint64_t value = 0;

  bool contains(uint64_t hash) const { return (hash >> 24 & ((uint64_t{1} << bits) - 1)) == value; }
  std::array<Slice, 2> halves() const { return {Slice{bits + 1, value}, Slice{bits + 1, value | uint64_t{1} << bits}}; }
};

}  // namespace

// Merges a partition whole, or in slices if even that is too large.
class SpilledGroups::PartitionMerger {
 public:
  PartitionMerger(const SpilledGroups& owner, size_t partition)
      : owner_(owner), shape_(owner.layout_.shape()), partition_(partition) {}

  std::optional<Chunk> next() {
    while (given_ == groups_.size()) {
      if (slices_.empty()) return std::nullopt;
      const Slice slice = slices_.back();
      slices_.pop_back();
      if (!load(slice)) std::ranges::copy(slice.halves(), std::back_inserter(slices_));
    }
    const auto groups = std::span(groups_).subspan(given_, std::min(kVectorRows, groups_.size() - given_));
    given_ += groups.size();
    Chunk chunk{owner_.layout_.unpack(groups, store_), groups.size()};
    owner_.states_.finish(groups, chunk.columns);
    return chunk;
  }

 private:
  // False if it does not fit.
  bool load(Slice slice) {
    constexpr size_t kFewestToDivide = 16;
    groups_.clear();
    given_ = 0;
    store_ = std::make_shared<GroupStore>(shape_, owner_.states_.bytes());
    GroupIndex index(shape_);
    for (const ScratchBlock& block : owner_.blocks_[partition_]) {
      owner_.execution_.check();
      const size_t held = store_->bytes() + index.bytes();
      const bool is_divisible = slice.bits < Slice::kMostBits && index.size() >= kFewestToDivide;
      if (is_divisible && should_spill(held, held + 2 * index.bytes())) return false;
      merge_block(owner_.file_->read(block).view(), slice, index);
    }
    store_->list(partition_, groups_);
    return true;
  }

  void merge_block(std::string_view block, Slice slice, GroupIndex& index) {
    constexpr size_t kBatch = 512;
    std::vector<uint64_t> keys(kBatch * shape_.words());
    const auto key_at = [&](size_t i) { return &keys[i * shape_.words()]; };
    uint64_t hashes[kBatch];
    std::string_view states[kBatch];
    char* groups[kBatch];

    for (ByteReader in(block); !in.at_end();) {
      size_t count = 0;
      while (count < kBatch && !in.at_end()) {
        states[count] = read_group(in, shape_, owner_.states_, key_at(count));
        hashes[count] = shape_.hash(key_at(count));
        count += slice.contains(hashes[count]);
      }
      index.reserve(index.size() + count);
      index.find_or_add(count, key_at, hashes, groups, [&](size_t i) { return store_->add(key_at(i), hashes[i]); });
      for (size_t i = 0; i < count; ++i) {
        ByteReader state(states[i]);
        owner_.states_.deserialize(groups[i], state, store_->arena());
      }
    }
  }

  const SpilledGroups& owner_;
  const KeyShape shape_;
  const size_t partition_;
  std::vector<Slice> slices_ = {Slice{}};  // Those still to do.
  std::shared_ptr<GroupStore> store_;
  std::vector<char*> groups_;
  size_t given_ = 0;
};

void SpilledGroups::add(const GroupStore& store) {
  if (const std::lock_guard lock(mutex_); !file_) file_.emplace();
  std::vector<char*> groups;
  std::string block;
  for (size_t partition = 0; partition < GroupStore::kPartitions; ++partition) {
    execution_.check();
    groups.clear();
    store.list(partition, groups);
    for (const char* group : groups) {
      write_group(group, layout_.shape(), states_, block);
      if (block.size() < kBlockBytes && group != groups.back()) continue;
      const ScratchBlock written = file_->write(block);
      block.clear();
      const std::lock_guard lock(mutex_);
      blocks_[partition].push_back(written);
    }
  }
}

SourcePtr SpilledGroups::merge() const {
  return make_generated(GroupStore::kPartitions, [this](size_t partition) {
    return [merger = std::make_shared<PartitionMerger>(*this, partition)] { return merger->next(); };
  });
}

}  // namespace varve
