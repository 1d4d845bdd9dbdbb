// Each worker aggregates its morsels into partitioned groups of its own. A run of partitions is then one morsel of
// the output: whoever reads it merges the groups with equal keys, in the cache, and finishes their states.
// When memory is short, a worker moves its groups to disk and starts afresh.
#include "query/operators/aggregate.h"

#include <algorithm>
#include <atomic>
#include <bit>

#include "core/memory/budget.h"
#include "query/operators/group/grouper.h"
#include "query/operators/group/state_row.h"
#include "query/operators/shapes/blocking.h"
#include "query/operators/spill/spilled_groups.h"

namespace varve {
namespace {

// As consume_in_parallel(). In order, all chunks go to worker 0 as one morsel.
void consume(Source& input, bool in_order, const Execution& execution,
             const std::function<void(size_t worker, size_t morsel, Chunk chunk)>& action) {
  if (!in_order) return consume_in_parallel(input, execution, action);
  OrderedReader reader(input, execution);
  while (auto chunk = reader.next()) action(0, 0, std::move(*chunk));
}

// The one row of an aggregation with no keys.
Chunk aggregate_all(Source& input, const StateRow& states, bool in_order, const Execution& execution) {
  struct Partial {
    Buffer group;
    Arena arena;
    size_t first_morsel = SIZE_MAX;
  };
  std::vector<Partial> partials(execution.workers());
  for (Partial& partial : partials) partial.group = Buffer::zeroed(states.bytes());
  consume(input, in_order, execution, [&](size_t worker, size_t morsel, Chunk chunk) {
    Partial& partial = partials[worker];
    partial.first_morsel = std::min(partial.first_morsel, morsel);
    states.add_all(partial.group.data(), chunk, partial.arena);
  });

  // Starting from the first morsel makes any() give the first row.
  Partial& total = *std::ranges::min_element(partials, {}, &Partial::first_morsel);
  char* const target = total.group.data();
  for (const Partial& partial : partials) {
    char* const source = partial.group.data();
    if (source != target && partial.first_morsel != SIZE_MAX) states.merge({&target, 1}, {&source, 1}, total.arena);
  }
  Chunk row{.rows = 1};
  states.finish({&target, 1}, row.columns);
  return row;
}

std::vector<Type> key_types(const Aggregation& aggregation) {
  std::vector<Type> types;
  types.reserve(aggregation.keys.size());
  for (const size_t position : aggregation.keys) types.push_back(aggregation.input_types[position]);
  return types;
}

// Outlives the operator for as long as a result's strings point into it.
struct PartialGroups {
  explicit PartialGroups(const Aggregation& aggregation)
      : layout(key_types(aggregation)), states(aggregation.calls, layout.shape().words() * sizeof(uint64_t)) {}

  const KeyLayout layout;
  const StateRow states;
  std::vector<std::unique_ptr<Grouper>> groupers;
  size_t partitions_per_morsel = 1;
};

class GroupCursor final : public Cursor {
 public:
  explicit GroupCursor(std::shared_ptr<PartialGroups> partial)
      : partial_(std::move(partial)), index_(partial_->layout.shape()) {}

  void seek(size_t morsel) override {
    groups_.clear();
    const size_t count = partial_->partitions_per_morsel;
    for (const auto& grouper : partial_->groupers) {
      for (size_t i = 0; i < count; ++i) grouper->store().list(morsel * count + i, groups_);
    }
    arena_ = std::make_unique<Arena>();
    merge_equal_groups();
    given_ = 0;
  }

  std::optional<Chunk> next() override {
    const auto groups = std::span(groups_).subspan(given_, std::min(kVectorRows, groups_.size() - given_));
    if (groups.empty()) return std::nullopt;
    given_ += groups.size();
    Chunk chunk{partial_->layout.unpack(groups, partial_), groups.size()};
    partial_->states.finish(groups, chunk.columns);
    return chunk;
  }

 private:
  // Leaves the first group of each key in groups_.
  void merge_equal_groups() {
    constexpr size_t kBatch = 512;
    constexpr size_t kLookAhead = 32;
    const KeyShape shape = partial_->layout.shape();
    uint64_t hashes[kBatch];
    char* firsts[kBatch];
    char* repeats[kBatch];

    index_.clear(groups_.size());
    size_t kept = 0;
    for (size_t start = 0; start < groups_.size(); start += kBatch) {
      const size_t count = std::min(kBatch, groups_.size() - start);
      char** const batch = groups_.data() + start;
      const auto key_at = [batch](size_t i) { return reinterpret_cast<const uint64_t*>(batch[i]); };
      for (size_t i = 0; i < count; ++i) {
        if (start + i + kLookAhead < groups_.size()) __builtin_prefetch(batch[i + kLookAhead]);
        hashes[i] = shape.hash(key_at(i));
        if (shape.strings > 0) __builtin_prefetch(shape.strings_of(key_at(i))->data());
      }
      index_.find_or_add(count, key_at, hashes, firsts, [batch](size_t i) { return batch[i]; });

      size_t repeated = 0;
      for (size_t i = 0; i < count; ++i) {
        char* const group = batch[i];
        const bool is_first = firsts[i] == group;
        firsts[repeated] = firsts[i];
        repeats[repeated] = groups_[kept] = group;
        repeated += !is_first;
        kept += is_first;
      }
      partial_->states.merge({firsts, repeated}, {repeats, repeated}, *arena_);
    }
    groups_.resize(kept);
  }

  std::shared_ptr<PartialGroups> partial_;
  GroupIndex index_;
  std::unique_ptr<Arena> arena_;
  std::vector<char*> groups_;
  size_t given_ = 0;
};

class GroupAggregate final : public Source {
 public:
  GroupAggregate(SourcePtr input, const Aggregation& aggregation, const Execution& execution)
      : input_(std::move(input)),
        keys_(aggregation.keys),
        in_order_(aggregation.in_order),
        partial_(std::make_shared<PartialGroups>(aggregation)),
        execution_(execution) {}

  size_t start() override {
    auto& groupers = partial_->groupers;
    groupers.resize(execution_.workers());
    consume(*input_, in_order_, execution_, [&](size_t worker, size_t, Chunk chunk) { add(groupers[worker], chunk); });
    std::erase(groupers, nullptr);
    if (spilled_.has_groups()) {
      execution_.for_each(groupers.size(), [&](size_t, size_t i) { spill(groupers[i]); });
      merged_from_disk_ = spilled_.merge();
      return merged_from_disk_->start();
    }

    constexpr size_t kGroupsPerMorsel = 4 << 10;
    size_t groups = 0;
    for (const auto& grouper : groupers) {
      for (size_t partition = 0; partition < GroupStore::kPartitions; ++partition) {
        groups += grouper->store().size(partition);
      }
    }
    const size_t morsels = std::min(std::bit_ceil(groups / kGroupsPerMorsel), GroupStore::kPartitions);
    partial_->partitions_per_morsel = GroupStore::kPartitions / morsels;
    return morsels;
  }

  std::unique_ptr<Cursor> open() override {
    return merged_from_disk_ ? merged_from_disk_->open() : std::make_unique<GroupCursor>(partial_);
  }

 private:
  void add(std::unique_ptr<Grouper>& grouper, Chunk& chunk) {
    const StateRow& states = partial_->states;
    const size_t before = grouper ? grouper->peak_bytes() : 0;
    const Grouper::Mode mode = in_order_ ? Grouper::Mode::exact : Grouper::Mode::partial;
    if (!grouper) grouper = std::make_unique<Grouper>(partial_->layout, states.bytes(), mode);
    std::vector<Vector> keys;
    keys.reserve(keys_.size());
    for (const size_t position : keys_) keys.push_back(chunk.columns[position]);
    states.add(grouper->find_groups(keys, chunk.rows), chunk, grouper->store().arena());

    const size_t own = grouper->peak_bytes();
    if (own == before) return;
    const size_t total = held_ += own - before;
    if (should_spill(total, total) && is_worth_spilling(own, total, execution_.workers())) spill(grouper);
  }

  void spill(std::unique_ptr<Grouper>& grouper) {
    spilled_.add(grouper->store());
    held_ -= grouper->peak_bytes();
    grouper.reset();
  }

  SourcePtr input_;
  const std::vector<size_t> keys_;
  const bool in_order_;
  std::shared_ptr<PartialGroups> partial_;
  const Execution& execution_;
  std::atomic<size_t> held_ = 0;  // By all workers.
  SpilledGroups spilled_{partial_->layout, partial_->states, execution_};
  SourcePtr merged_from_disk_;
};

}  // namespace

SourcePtr make_aggregate(SourcePtr input, Aggregation aggregation, const Execution& execution) {
  if (!aggregation.keys.empty()) return std::make_unique<GroupAggregate>(std::move(input), aggregation, execution);
  return make_blocking(std::move(input), [states = StateRow(std::move(aggregation.calls), 0),
                                          in_order = aggregation.in_order, &execution](Source& rows) {
    return make_chunk_source({aggregate_all(rows, states, in_order, execution)});
  });
}

}  // namespace varve
