#include "query/operators/shapes/blocking.h"

namespace varve {
namespace {

class Blocking final : public Source {
 public:
  Blocking(SourcePtr input, std::function<SourcePtr(Source&)> compute)
      : input_(std::move(input)), compute_(std::move(compute)) {}

  size_t start() override {
    result_ = compute_(*input_);
    return result_->start();
  }

  std::unique_ptr<Cursor> open() override { return result_->open(); }

 private:
  SourcePtr input_;
  std::function<SourcePtr(Source&)> compute_;
  SourcePtr result_;
};

}  // namespace

SourcePtr make_blocking(SourcePtr input, std::function<SourcePtr(Source&)> compute) {
  return std::make_unique<Blocking>(std::move(input), std::move(compute));
}

SourcePtr make_deferred(std::function<SourcePtr()> make) {
  return make_blocking(make_chunk_source({}), [make = std::move(make)](Source&) { return make(); });
}

}  // namespace varve
