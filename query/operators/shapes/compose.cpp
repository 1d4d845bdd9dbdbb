#include "query/operators/shapes/compose.h"

#include <algorithm>
#include <utility>

namespace varve {
namespace {

class Concatenation final : public Source {
 public:
  explicit Concatenation(std::vector<SourcePtr> inputs) : inputs_(std::move(inputs)) {}

  size_t start() override {
    size_t morsels = 0;
    for (const SourcePtr& input : inputs_) {
      first_morsels_.push_back(morsels);
      const size_t more = input->start();
      if (more >= kEndless - morsels) return kEndless;
      morsels += more;
    }
    return morsels;
  }

  std::unique_ptr<Cursor> open() override { return std::make_unique<Reader>(*this); }

 private:
  class Reader final : public Cursor {
   public:
    explicit Reader(Concatenation& source) : source_(source), cursors_(source.inputs_.size()) {}

    void seek(size_t morsel) override {
      const std::vector<size_t>& firsts = source_.first_morsels_;
      input_ = std::upper_bound(firsts.begin(), firsts.end(), morsel) - firsts.begin() - 1;
      if (!cursors_[input_]) cursors_[input_] = source_.inputs_[input_]->open();
      cursors_[input_]->seek(morsel - firsts[input_]);
    }

    std::optional<Chunk> next() override { return cursors_[input_]->next(); }

   private:
    Concatenation& source_;
    std::vector<std::unique_ptr<Cursor>> cursors_;
    size_t input_ = 0;
  };

  std::vector<SourcePtr> inputs_;
  std::vector<size_t> first_morsels_;
};

class Generated final : public Source {
 public:
  Generated(size_t morsels, std::function<ChunkGenerator(size_t)> make_generator)
      : morsels_(morsels), make_generator_(std::move(make_generator)) {}

  size_t start() override { return morsels_; }
  std::unique_ptr<Cursor> open() override { return std::make_unique<Reader>(*this); }

 private:
  class Reader final : public Cursor {
   public:
    explicit Reader(const Generated& source) : source_(source) {}

    void seek(size_t morsel) override { generate_ = source_.make_generator_(morsel); }

    std::optional<Chunk> next() override {
      if (given_ == chunk_.rows) {
        chunk_ = {};
        given_ = 0;
        std::optional<Chunk> chunk = generate_ ? generate_() : std::nullopt;
        if (!chunk) generate_ = nullptr;
        if (!chunk || chunk->rows <= kVectorRows) return chunk;
        chunk_ = std::move(*chunk);
      }
      const size_t count = std::min(kVectorRows, chunk_.rows - given_);
      return chunk_.slice(std::exchange(given_, given_ + count), count);
    }

   private:
    const Generated& source_;
    ChunkGenerator generate_;
    Chunk chunk_;
    size_t given_ = 0;
  };

  const size_t morsels_;
  const std::function<ChunkGenerator(size_t)> make_generator_;
};

class LoneReader {
 public:
  explicit LoneReader(SourcePtr source) : source_(std::move(source)), morsels_(source_->start()) {}

  std::optional<Chunk> next() {
    while (true) {
      if (auto chunk = cursor_ ? cursor_->next() : std::nullopt) return chunk;
      if (next_morsel_ == morsels_) return std::nullopt;
      if (!cursor_) cursor_ = source_->open();
      cursor_->seek(next_morsel_++);
    }
  }

 private:
  const SourcePtr source_;
  const size_t morsels_;
  std::unique_ptr<Cursor> cursor_;
  size_t next_morsel_ = 0;
};

class ExpansionCursor final : public Cursor {
 public:
  ExpansionCursor(std::unique_ptr<Cursor> input, ChunkExpander expand)
      : input_(std::move(input)), expand_(std::move(expand)) {}

  void seek(size_t morsel) override {
    input_->seek(morsel);
    generate_ = nullptr;
  }

  std::optional<Chunk> next() override {
    while (true) {
      if (generate_) {
        if (auto piece = generate_()) return piece;
        generate_ = nullptr;
      }
      auto chunk = input_->next();
      if (!chunk) return std::nullopt;
      generate_ = expand_(std::move(*chunk));
    }
  }

 private:
  std::unique_ptr<Cursor> input_;
  ChunkExpander expand_;
  ChunkGenerator generate_;
};

class Expansion final : public Source {
 public:
  Expansion(SourcePtr input, std::function<ChunkExpander()> make_expander)
      : input_(std::move(input)), make_expander_(std::move(make_expander)) {}

  size_t start() override { return input_->start(); }

  std::unique_ptr<Cursor> open() override {
    return std::make_unique<ExpansionCursor>(input_->open(), make_expander_());
  }

 private:
  SourcePtr input_;
  std::function<ChunkExpander()> make_expander_;
};

}  // namespace

SourcePtr make_concatenation(std::vector<SourcePtr> inputs) {
  return std::make_unique<Concatenation>(std::move(inputs));
}

SourcePtr make_generated(size_t morsels, std::function<ChunkGenerator(size_t)> make_generator) {
  return std::make_unique<Generated>(morsels, std::move(make_generator));
}

ChunkGenerator read_alone(SourcePtr source) {
  return [reader = std::make_shared<LoneReader>(std::move(source))] { return reader->next(); };
}

SourcePtr make_expansion(SourcePtr input, std::function<ChunkExpander()> make_expander) {
  return std::make_unique<Expansion>(std::move(input), std::move(make_expander));
}

std::vector<Chunk> read_all(Source& source, const Execution& execution) {
  std::vector<Chunk> chunks;
  OrderedReader reader(source, execution);
  while (auto chunk = reader.next()) chunks.push_back(std::move(*chunk));
  return chunks;
}

}  // namespace varve
