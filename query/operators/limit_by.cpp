// Counts the rows of each key as they stream by. When the counts outgrow the memory, no new key is taken in: the rest
// of the rows go to disk with their positions, are counted there one partition at a time, and are put back in order.
#include <algorithm>
#include <numeric>
#include <utility>

#include "core/memory/budget.h"
#include "query/operators/group/grouper.h"
#include "query/operators/limit.h"
#include "query/operators/shapes/compose.h"
#include "query/operators/shapes/transform.h"
#include "query/operators/sort.h"
#include "query/operators/spill/partitioned_rows.h"

namespace varve {
namespace {

struct Limits {
  std::vector<size_t> keys;
  size_t offset = 0;
  size_t count = 0;
};

class KeyCounts {
 public:
  KeyCounts(const Limits& limits, const Chunk& sample)
      : limits_(limits), layout_(types_of(sample)), grouper_(layout_, sizeof(uint64_t), Grouper::Mode::exact) {}

  Chunk rows_to_keep(const Chunk& chunk) { return count(chunk, grouper_.find_groups(keys_of(chunk), chunk.rows)); }

  // Leaves the rows of new keys in `chunk`.
  Chunk known_rows_to_keep(Chunk& chunk) {
    const auto groups = grouper_.find_known_groups(keys_of(chunk), chunk.rows);
    std::vector<uint32_t> unknown;
    for (uint32_t row = 0; row < chunk.rows; ++row) {
      if (!groups[row]) unknown.push_back(row);
    }
    return count(std::exchange(chunk, chunk.take(unknown)), groups);
  }

  bool is_full() const { return should_spill(grouper_.bytes(), grouper_.peak_bytes()); }

 private:
  std::vector<Vector> keys_of(const Chunk& chunk) const {
    std::vector<Vector> keys;
    keys.reserve(limits_.keys.size());
    for (const size_t position : limits_.keys) keys.push_back(chunk.columns[position]);
    return keys;
  }

  std::vector<Type> types_of(const Chunk& chunk) const {
    std::vector<Type> types(limits_.keys.size());
    std::ranges::transform(keys_of(chunk), types.begin(), &Vector::type);
    return types;
  }

  Chunk count(const Chunk& chunk, std::span<char* const> groups) const {
    const size_t key_words = layout_.shape().words();
    std::vector<uint32_t> kept;
    for (uint32_t row = 0; row < chunk.rows; ++row) {
      if (!groups[row]) continue;
      const uint64_t earlier = reinterpret_cast<uint64_t*>(groups[row])[key_words]++;
      if (earlier >= limits_.offset && earlier - limits_.offset < limits_.count) kept.push_back(row);
    }
    return kept.size() == chunk.rows ? chunk : chunk.take(kept);
  }

  const Limits& limits_;
  const KeyLayout layout_;
  Grouper grouper_;  // A group's payload counts its rows.
};

SourcePtr limit_by(SourcePtr input, Limits limits, size_t depth, const Execution& execution);

class LimitBy {
 public:
  LimitBy(Source& input, const Limits& limits, size_t depth, const Execution& execution)
      : input_(input, execution), limits_(limits), depth_(depth), execution_(execution) {}

  std::optional<Chunk> next() {
    while (!rest_reader_) {
      if (counts_ && counts_->is_full()) {
        rest_ = limit_rest_on_disk();
        rest_reader_.emplace(*rest_, execution_);
        break;
      }
      const std::optional<Chunk> chunk = input_.next();
      if (!chunk) return std::nullopt;
      if (!counts_) counts_.emplace(limits_, *chunk);
      if (Chunk kept = counts_->rows_to_keep(*chunk); kept.rows > 0) return kept;
    }
    return rest_reader_->next();
  }

 private:
  SourcePtr limit_rest_on_disk() {
    const SortKey position{write_rest()};
    counts_.reset();
    SourcePtr kept = make_generated(PartitionedRows::kPartitions, [this](size_t number) {
      std::vector<SourcePtr> both;
      both.push_back(decided_.read(number));
      both.push_back(limit_by(undecided_.read(number), limits_, depth_ + 1, execution_));
      return read_alone(make_concatenation(std::move(both)));
    });
    return without_last_column(make_sort(std::move(kept), {position}, execution_));
  }

  // Returns which column holds the positions.
  size_t write_rest() {
    PartitionWriter decided(decided_, 2);
    PartitionWriter undecided(undecided_, 2);
    size_t position_column = 0;
    for (uint64_t rows = 0; std::optional<Chunk> chunk = input_.next();) {
      position_column = chunk->columns.size();
      const auto positions =
          chunk->columns.emplace_back(Vector::allocate(TypeId::uint64, chunk->rows)).mutable_values<uint64_t>();
      std::iota(positions.begin(), positions.end(), rows);
      rows += chunk->rows;
      decided.add(counts_->known_rows_to_keep(*chunk));
      undecided.add(*chunk);
    }
    decided.flush();
    undecided.flush();
    return position_column;
  }

  OrderedReader input_;
  const Limits& limits_;
  const size_t depth_;
  const Execution& execution_;
  std::optional<KeyCounts> counts_;
  PartitionedRows decided_{limits_.keys, PartitionedRows::Nulls::together, depth_};
  PartitionedRows undecided_{limits_.keys, PartitionedRows::Nulls::together, depth_};
  SourcePtr rest_;
  std::optional<OrderedReader> rest_reader_;
};

SourcePtr limit_by(SourcePtr input, Limits limits, size_t depth, const Execution& execution) {
  const size_t morsels = limits.count == 0 ? 0 : 1;
  auto make_step = [input = std::shared_ptr(std::move(input)), limits = std::move(limits), depth, &execution](size_t) {
    return [step = std::make_shared<LimitBy>(*input, limits, depth, execution)] { return step->next(); };
  };
  return make_generated(morsels, std::move(make_step));
}

}  // namespace

SourcePtr make_limit_by(SourcePtr input, std::vector<size_t> keys, size_t offset, size_t count,
                        const Execution& execution) {
  return limit_by(std::move(input), {std::move(keys), offset, count}, 0, execution);
}

}  // namespace varve
