#include "query/operators/limit.h"

#include <algorithm>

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

}  // namespace

SourcePtr make_limit(SourcePtr input, size_t offset, size_t count, const Execution& execution) {
  return make_ordered_transform(std::move(input), std::make_unique<Limit>(offset, count), execution);
}

}  // namespace varve
