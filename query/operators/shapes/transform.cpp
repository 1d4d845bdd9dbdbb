#include "query/operators/shapes/transform.h"

namespace varve {
namespace {

class TransformCursor final : public Cursor {
 public:
  TransformCursor(std::unique_ptr<Cursor> input, ChunkFunction function)
      : input_(std::move(input)), function_(std::move(function)) {}

  void seek(size_t morsel) override { input_->seek(morsel); }

  std::optional<Chunk> next() override {
    while (auto chunk = input_->next()) {
      Chunk result = function_(std::move(*chunk));
      if (result.rows > 0) return result;
    }
    return std::nullopt;
  }

 private:
  std::unique_ptr<Cursor> input_;
  ChunkFunction function_;
};

class Transform final : public Source {
 public:
  Transform(SourcePtr input, std::function<ChunkFunction()> make_function)
      : input_(std::move(input)), make_function_(std::move(make_function)) {}

  size_t start() override { return input_->start(); }
  std::unique_ptr<Cursor> open() override {
    return std::make_unique<TransformCursor>(input_->open(), make_function_());
  }

 private:
  SourcePtr input_;
  std::function<ChunkFunction()> make_function_;
};

class OrderedCursor final : public Cursor {
 public:
  OrderedCursor(std::optional<OrderedReader>& reader, OrderedStep& step) : reader_(reader), step_(step) {}

  void seek(size_t) override {}

  std::optional<Chunk> next() override {
    while (reader_ && step_.wants_more()) {
      auto chunk = reader_->next();
      if (!chunk) break;
      Chunk result = step_.apply(std::move(*chunk));
      if (result.rows > 0) return result;
    }
    reader_.reset();
    return std::nullopt;
  }

 private:
  std::optional<OrderedReader>& reader_;
  OrderedStep& step_;
};

class OrderedTransform final : public Source {
 public:
  OrderedTransform(SourcePtr input, std::unique_ptr<OrderedStep> step, const Execution& execution)
      : input_(std::move(input)), step_(std::move(step)), execution_(execution) {}

  // The input starts now and not when it is read: a Gather waits for other shards in between.
  size_t start() override {
    if (step_->wants_more()) reader_.emplace(*input_, execution_);
    return 1;
  }

  std::unique_ptr<Cursor> open() override { return std::make_unique<OrderedCursor>(reader_, *step_); }

 private:
  SourcePtr input_;
  std::unique_ptr<OrderedStep> step_;
  const Execution& execution_;
  std::optional<OrderedReader> reader_;
};

}  // namespace

SourcePtr make_transform(SourcePtr input, std::function<ChunkFunction()> make_function) {
  return std::make_unique<Transform>(std::move(input), std::move(make_function));
}

SourcePtr without_last_column(SourcePtr input) {
  return make_transform(std::move(input), []() -> ChunkFunction {
    return [](Chunk chunk) {
      chunk.columns.pop_back();
      return chunk;
    };
  });
}

SourcePtr make_ordered_transform(SourcePtr input, std::unique_ptr<OrderedStep> step, const Execution& execution) {
  return std::make_unique<OrderedTransform>(std::move(input), std::move(step), execution);
}

}  // namespace varve
