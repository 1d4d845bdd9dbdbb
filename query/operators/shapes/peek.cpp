#include "query/operators/shapes/peek.h"

#include <atomic>
#include <utility>

#include "query/operators/shapes/materialize.h"

namespace varve {

class Peekable::Reader final : public Cursor {
 public:
  explicit Reader(Peekable& source) : source_(source) {}

  void seek(size_t morsel) override {
    current_ = morsel < source_.morsels_.size() ? std::move(source_.morsels_[morsel]) : Morsel();
    next_chunk_ = 0;
    if (current_.was_sought) return;
    if (!own_) own_ = source_.input_->open();
    own_->seek(morsel);
  }

  std::optional<Chunk> next() override {
    if (!current_.was_sought) return own_->next();
    if (next_chunk_ < current_.chunks.size()) return std::move(current_.chunks[next_chunk_++]);
    return current_.rest ? current_.rest->next() : std::nullopt;
  }

 private:
  Peekable& source_;
  std::unique_ptr<Cursor> own_;
  Morsel current_;
  size_t next_chunk_ = 0;
};

std::unique_ptr<Cursor> Peekable::open() { return std::make_unique<Reader>(*this); }

std::optional<std::vector<Chunk>> Peekable::peek(size_t most_rows, const Execution& execution) {
  constexpr size_t kMostMorsels = 1 << 20;
  morsel_count_ = input_->start();
  if (morsel_count_ > kMostMorsels) return std::nullopt;
  morsels_.resize(morsel_count_);

  std::vector<std::unique_ptr<Cursor>> cursors(execution.workers());
  std::atomic<size_t> rows = 0;
  std::atomic<size_t> bytes = 0;
  std::atomic<bool> gave_up = false;
  execution.for_each(morsel_count_, [&](size_t worker, size_t number) {
    if (gave_up) return;
    Morsel& morsel = morsels_[number];
    morsel.was_sought = true;
    morsel.rest = cursors[worker] ? std::move(cursors[worker]) : input_->open();
    morsel.rest->seek(number);
    while (const std::optional<Chunk> chunk = morsel.rest->next()) {
      morsel.chunks.push_back(detach(*chunk));
      rows += chunk->rows;
      bytes += chunk->byte_size();
      if (rows > most_rows || should_spill(0, 4 * bytes)) gave_up = true;
      if (gave_up) return;
    }
    cursors[worker] = std::move(morsel.rest);
  });
  held_.resize(bytes);
  if (gave_up) return std::nullopt;

  std::vector<Chunk> all;
  for (const Morsel& morsel : morsels_) all.insert(all.end(), morsel.chunks.begin(), morsel.chunks.end());
  return all;
}

}  // namespace varve
