#include "query/operators/ties.h"

#include <algorithm>
#include <utility>

#include "query/operators/limit.h"
#include "query/operators/shapes/transform.h"

namespace varve {
namespace {

class KeepTies final : public OrderedStep {
 public:
  KeepTies(size_t count, std::vector<SortKey> keys) : wanted_(count), keys_(std::move(keys)), done_(count == 0) {}

  Chunk apply(Chunk chunk) override {
    if (done_) return {};
    size_t kept = std::min(wanted_, chunk.rows);
    wanted_ -= kept;
    if (kept > 0) last_ = chunk.slice(kept - 1, 1);
    while (kept < chunk.rows && compare_rows(chunk.columns, kept, last_.columns, 0, keys_) == 0) ++kept;
    done_ = kept < chunk.rows;
    return chunk.slice(0, kept);
  }

  bool wants_more() const override { return !done_; }

 private:
  size_t wanted_;
  const std::vector<SortKey> keys_;
  bool done_;
  Chunk last_;
};

}  // namespace

SourcePtr make_limit_with_ties(SourcePtr input, size_t offset, size_t count, std::vector<SortKey> keys,
                               const Execution& execution) {
  return make_ordered_transform(make_limit(std::move(input), offset, SIZE_MAX, execution),
                                std::make_unique<KeepTies>(count, std::move(keys)), execution);
}

}  // namespace varve
