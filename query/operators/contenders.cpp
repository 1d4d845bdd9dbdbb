// Each worker keeps the best sort words of each group that it has seen. It takes in a batch of rows before it judges
// them, so that it also drops rows which come worst first, as they do when the latest are wanted.
#include "query/operators/contenders.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "core/memory/budget.h"
#include "core/types/dispatch.h"
#include "core/vector/sort_word.h"
#include "query/operators/group/grouper.h"
#include "query/operators/sort.h"

namespace varve {
namespace {

struct Contest {
  std::vector<size_t> group_by;
  SortKey key;
  size_t places = 0;
};

std::vector<uint64_t> first_sort_words(const Vector& column, SortOrder order) {
  const Vector flat = column.flatten();
  std::vector<uint64_t> words(flat.size());
  dispatch_scalar(flat.type().physical(), [&]<typename T>() {
    std::ranges::transform(flat.values<T>(), words.begin(),
                           [order](const T& value) { return sort_word(value, 0, order); });
  });
  const uint64_t null_word = order.nulls_first ? 0 : UINT64_MAX;
  const uint8_t* nulls = flat.nulls();
  for (size_t row = 0; nulls && row < words.size(); ++row) words[row] = nulls[row] ? null_word : words[row];
  return words;
}

// A group's payload: how many words it has, and then a heap of them with the worst on top.
class Leaders {
 public:
  static size_t bytes(size_t places) { return (1 + places) * sizeof(uint64_t); }

  Leaders(uint64_t* payload, size_t places) : count_(payload[0]), heap_(payload + 1, places) {}

  bool beat(uint64_t word) const { return count_ == heap_.size() && heap_[0] < word; }

  void offer(uint64_t word) {
    if (count_ == heap_.size()) {
      if (heap_[0] <= word) return;
      std::pop_heap(heap_.begin(), heap_.begin() + count_--);
    }
    heap_[count_++] = word;
    std::push_heap(heap_.begin(), heap_.begin() + count_);
  }

 private:
  uint64_t& count_;
  std::span<uint64_t> heap_;
};

class Standings {
 public:
  // Rows that have been offered to their groups.
  struct Entries {
    Chunk chunk;
    std::vector<char*> groups;
    std::vector<uint64_t> words;
  };

  Standings(const Contest& contest, const Chunk& sample)
      : contest_(contest),
        layout_(key_types(sample)),
        grouper_(layout_, Leaders::bytes(contest.places), Grouper::Mode::exact) {}

  Entries enter(Chunk chunk) {
    std::vector<Vector> keys;
    keys.reserve(contest_.group_by.size());
    for (const size_t position : contest_.group_by) keys.push_back(chunk.columns[position]);
    const std::span<char* const> groups = grouper_.find_groups(keys, chunk.rows);
    std::vector<uint64_t> words = first_sort_words(chunk.columns[contest_.key.column], contest_.key.order);
    for (size_t row = 0; row < chunk.rows; ++row) leaders_of(groups[row]).offer(words[row]);
    return {std::move(chunk), {groups.begin(), groups.end()}, std::move(words)};
  }

  Chunk unbeaten(const Entries& entries) const {
    std::vector<uint32_t> rows;
    for (uint32_t row = 0; row < entries.chunk.rows; ++row) {
      if (!leaders_of(entries.groups[row]).beat(entries.words[row])) rows.push_back(row);
    }
    return entries.chunk.take(rows);
  }

  // The sort after it can go to disk, and this cannot.
  bool has_room_for(const Chunk& chunk, size_t batch_bytes) const {
    constexpr size_t kMargin = 8;
    const size_t new_groups = chunk.rows * Leaders::bytes(contest_.places);
    return !should_spill(0, kMargin * (grouper_.peak_bytes() + new_groups + batch_bytes));
  }

  // As it is when most groups have fewer rows than places.
  bool is_larger_than_sorting(size_t rows) const {
    constexpr size_t kTrialBytes = 4 << 20;
    return grouper_.bytes() > kTrialBytes + rows * kSortBytesPerRow;
  }

 private:
  std::vector<Type> key_types(const Chunk& chunk) const {
    std::vector<Type> types;
    types.reserve(contest_.group_by.size());
    for (const size_t position : contest_.group_by) types.push_back(chunk.columns[position].type());
    return types;
  }

  Leaders leaders_of(char* group) const {
    return {reinterpret_cast<uint64_t*>(group) + layout_.shape().words(), contest_.places};
  }

  const Contest& contest_;
  const KeyLayout layout_;
  Grouper grouper_;
};

class ContenderCursor final : public Cursor {
 public:
  ContenderCursor(const Contest& contest, std::unique_ptr<Cursor> input)
      : contest_(contest), input_(std::move(input)) {}

  void seek(size_t morsel) override {
    input_->seek(morsel);
    has_more_ = true;
  }

  std::optional<Chunk> next() override {
    while (ready_.empty() && has_more_ && !gave_up_) judge_batch();
    if (ready_.empty()) return has_more_ ? input_->next() : std::nullopt;
    Chunk chunk = std::move(ready_.front());
    ready_.pop_front();
    return chunk;
  }

 private:
  static constexpr size_t kBatchRows = 32 * kVectorRows;
  static constexpr size_t kTrialRows = 1 << 20;

  void judge_batch() {
    std::optional<Chunk> refused;
    for (const Standings::Entries& entries : enter_batch(refused)) {
      Chunk kept = standings_->unbeaten(entries);
      rows_kept_ += kept.rows;
      if (kept.rows > 0) ready_.push_back(std::move(kept));
    }
    gave_up_ = refused || (rows_entered_ > kTrialRows && rows_kept_ > rows_entered_ / 3 * 2);
    if (refused) ready_.push_back(*std::move(refused));
    if (gave_up_) standings_.reset();
  }

  std::vector<Standings::Entries> enter_batch(std::optional<Chunk>& refused) {
    std::vector<Standings::Entries> batch;
    size_t bytes = 0;
    for (const size_t end = rows_entered_ + kBatchRows; rows_entered_ < end;) {
      std::optional<Chunk> chunk = input_->next();
      has_more_ = chunk.has_value();
      if (!chunk) break;
      if (!standings_) standings_.emplace(contest_, *chunk);
      bytes += chunk->byte_size();
      if (!standings_->has_room_for(*chunk, bytes) || standings_->is_larger_than_sorting(rows_entered_)) {
        refused = std::move(chunk);
        break;
      }
      rows_entered_ += chunk->rows;
      batch.push_back(standings_->enter(*std::move(chunk)));
    }
    return batch;
  }

  const Contest& contest_;
  const std::unique_ptr<Cursor> input_;
  std::optional<Standings> standings_;
  std::deque<Chunk> ready_;
  bool has_more_ = false;
  bool gave_up_ = false;
  size_t rows_entered_ = 0;
  size_t rows_kept_ = 0;
};

class ContenderSource final : public Source {
 public:
  ContenderSource(SourcePtr input, Contest contest) : input_(std::move(input)), contest_(std::move(contest)) {}

  size_t start() override { return input_->start(); }
  std::unique_ptr<Cursor> open() override { return std::make_unique<ContenderCursor>(contest_, input_->open()); }

 private:
  const SourcePtr input_;
  const Contest contest_;
};

}  // namespace

SourcePtr keep_contenders(SourcePtr input, std::vector<size_t> group_by, SortKey key, size_t places) {
  return std::make_unique<ContenderSource>(std::move(input), Contest{std::move(group_by), key, places});
}

}  // namespace varve
