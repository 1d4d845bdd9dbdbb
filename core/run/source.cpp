#include "core/run/source.h"

#include <algorithm>
#include <exception>
#include <utility>

#include "core/memory/budget.h"

namespace varve {
namespace {

constexpr size_t kMorselRows = 32 * kVectorRows;

class ChunkSource final : public Source {
 public:
  explicit ChunkSource(std::vector<Chunk> chunks) {
    size_t morsel_rows = kMorselRows;
    for (Chunk& chunk : chunks) {
      for (size_t offset = 0; offset < chunk.rows; offset += kVectorRows) {
        if (morsel_rows >= kMorselRows) {
          morsels_.emplace_back();
          morsel_rows = 0;
        }
        morsels_.back().push_back(chunk.slice(offset, std::min(kVectorRows, chunk.rows - offset)));
        morsel_rows += morsels_.back().back().rows;
      }
      chunk = {};
    }
  }

  size_t start() override { return morsels_.size(); }
  std::unique_ptr<Cursor> open() override { return std::make_unique<Reader>(morsels_); }

 private:
  using Morsels = std::vector<std::vector<Chunk>>;

  class Reader final : public Cursor {
   public:
    explicit Reader(Morsels& morsels) : morsels_(morsels) {}

    void seek(size_t morsel) override { rest_ = morsels_[morsel]; }

    std::optional<Chunk> next() override {
      if (rest_.empty()) return std::nullopt;
      Chunk chunk = std::move(rest_.front());
      rest_ = rest_.subspan(1);
      return chunk;
    }

   private:
    Morsels& morsels_;
    std::span<Chunk> rest_;
  };

  Morsels morsels_;
};

}  // namespace

SourcePtr make_chunk_source(std::vector<Chunk> chunks) { return std::make_unique<ChunkSource>(std::move(chunks)); }

void consume_in_parallel(Source& source, const Execution& execution,
                         const std::function<void(size_t, size_t, Chunk)>& consume) {
  const size_t morsels = source.start();
  std::vector<std::unique_ptr<Cursor>> cursors(execution.workers());
  execution.for_each(morsels, [&](size_t worker, size_t morsel) {
    if (!cursors[worker]) cursors[worker] = source.open();
    cursors[worker]->seek(morsel);
    while (auto chunk = cursors[worker]->next()) {
      consume(worker, morsel, std::move(*chunk));
      execution.check();
    }
  });
}

// A morsel that is being read ahead.
struct OrderedReader::Slot {
  size_t morsel = 0;
  std::unique_ptr<Cursor> cursor;
  bool started = false;
  bool ended = false;
  std::deque<Chunk> ready;
  size_t chunk_bytes = 0;      // Of one of them, which stands for the others.
  std::exception_ptr failure;  // Raised only when the reader gets this far: a LIMIT may stop before it.

  void fill(size_t most_chunks, size_t most_bytes, const Execution& execution) {
    try {
      if (!std::exchange(started, true)) cursor->seek(morsel);
      while (!ended && ready.size() < most_chunks && ready.size() * chunk_bytes <= most_bytes) {
        execution.check();
        auto chunk = cursor->next();
        ended = !chunk;
        if (!chunk) break;
        if (ready.empty() && most_chunks > 1) chunk_bytes = chunk->byte_size();
        ready.push_back(std::move(*chunk));
      }
    } catch (...) {
      failure = std::current_exception();
      ended = true;
    }
  }
};

OrderedReader::OrderedReader(Source& source, const Execution& execution)
    : source_(source), execution_(execution), morsels_(source.start()) {}

OrderedReader::~OrderedReader() = default;

std::optional<Chunk> OrderedReader::next() {
  while (!slots_.empty() || next_morsel_ < morsels_) {
    if (slots_.empty() || (slots_.front()->ready.empty() && !slots_.front()->ended)) {
      open_slots();
      fill_slots();
    }
    Slot& first = *slots_.front();
    if (!first.ready.empty()) {
      Chunk chunk = std::move(first.ready.front());
      first.ready.pop_front();
      ++chunks_given_;
      return chunk;
    }
    if (first.failure) std::rethrow_exception(first.failure);
    if (first.ended) {
      idle_cursors_.push_back(std::move(first.cursor));
      slots_.pop_front();
    }
  }
  return std::nullopt;
}

// The window doubles with each round, up to a few morsels for every worker.
void OrderedReader::open_slots() {
  const size_t widest = execution_.workers() == 1 ? 1 : 4 * execution_.workers();
  const size_t finished = next_morsel_ - slots_.size();
  while (slots_.size() < std::min(finished + 1, widest) && next_morsel_ < morsels_) {
    auto slot = std::make_unique<Slot>();
    slot->morsel = next_morsel_++;
    if (idle_cursors_.empty()) idle_cursors_.push_back(source_.open());
    slot->cursor = std::move(idle_cursors_.back());
    idle_cursors_.pop_back();
    slots_.push_back(std::move(slot));
  }
}

void OrderedReader::fill_slots() {
  constexpr size_t kMostChunks = 2 * kMorselRows / kVectorRows;
  const size_t most_chunks = slots_.size() == 1 ? 1 : std::min(chunks_given_ + 1, kMostChunks);
  const size_t most_bytes = available_memory() / 16 / slots_.size();
  execution_.for_each(slots_.size(), [&](size_t, size_t i) { slots_[i]->fill(most_chunks, most_bytes, execution_); });
}

}  // namespace varve
