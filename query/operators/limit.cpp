#include "query/operators/limit.h"

#include <algorithm>

#include "query/operators/group/grouper.h"
#include "query/operators/shapes/transform.h"

namespace varve {
namespace {

class Limit final : public OrderedStep {
 public:
  Limit(size_t offset, size_t count) : to_skip_(offset), to_give_(count) {}

  Chunk apply(Chunk chunk) override {
    const size_t skipped = std::min(to_skip_, chunk.rows);
    const size_t given = std::min(to_give_, chunk.rows - skipped);
    to_skip_ -= skipped;
    to_give_ -= given;
    return chunk.slice(skipped, given);
  }

  bool wants_more() const override { return to_give_ > 0; }

 private:
  size_t to_skip_;
  size_t to_give_;
};

class LimitBy final : public OrderedStep {
 public:
  LimitBy(std::vector<size_t> keys, size_t offset, size_t count)
      : keys_(std::move(keys)), offset_(offset), count_(count) {}

  Chunk apply(Chunk chunk) override {
    std::vector<Vector> keys;
    keys.reserve(keys_.size());
    for (const size_t position : keys_) keys.push_back(chunk.columns[position]);
    if (!grouper_) start(keys);

    const auto groups = grouper_->find_groups(keys, chunk.rows);
    const size_t key_words = layout_->shape().words();
    std::vector<uint32_t> kept;
    for (uint32_t row = 0; row < chunk.rows; ++row) {
      const uint64_t earlier = reinterpret_cast<uint64_t*>(groups[row])[key_words]++;
      if (earlier >= offset_ && earlier - offset_ < count_) kept.push_back(row);
    }
    return kept.size() == chunk.rows ? chunk : chunk.take(kept);
  }

  bool wants_more() const override { return count_ > 0; }

 private:
  void start(const std::vector<Vector>& keys) {
    std::vector<Type> types(keys.size());
    std::ranges::transform(keys, types.begin(), &Vector::type);
    layout_.emplace(types);
    grouper_.emplace(*layout_, sizeof(uint64_t), Grouper::Mode::exact);
  }

  const std::vector<size_t> keys_;
  const size_t offset_;
  const size_t count_;
  std::optional<KeyLayout> layout_;
  std::optional<Grouper> grouper_;  // A group's payload counts its rows.
};

}  // namespace

SourcePtr make_limit(SourcePtr input, size_t offset, size_t count, const Execution& execution) {
  return make_ordered_transform(std::move(input), std::make_unique<Limit>(offset, count), execution);
}

SourcePtr make_limit_by(SourcePtr input, std::vector<size_t> keys, size_t offset, size_t count,
                        const Execution& execution) {
  return make_ordered_transform(std::move(input), std::make_unique<LimitBy>(std::move(keys), offset, count), execution);
}

}  // namespace varve
