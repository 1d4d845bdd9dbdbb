#include "query/operators/shapes/materialize.h"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <utility>

#include "core/error.h"
#include "core/memory/budget.h"
#include "core/vector/builder.h"

namespace varve {
namespace {

constexpr size_t kMorselRows = 8 * kVectorRows;

class GatherSource final : public Source {
 public:
  GatherSource(Chunk chunk, std::vector<uint32_t> rows) : chunk_(std::move(chunk)), rows_(std::move(rows)) {
    reservation_.resize(rows_.size() * sizeof(uint32_t));
  }

  size_t start() override { return (rows_.size() + kMorselRows - 1) / kMorselRows; }
  std::unique_ptr<Cursor> open() override { return std::make_unique<Reader>(*this); }

 private:
  class Reader final : public Cursor {
   public:
    explicit Reader(const GatherSource& source) : source_(source) {}

    void seek(size_t morsel) override {
      rest_ = Rows(source_.rows_).subspan(morsel * kMorselRows);
      rest_ = rest_.first(std::min(kMorselRows, rest_.size()));
    }

    std::optional<Chunk> next() override {
      if (rest_.empty()) return std::nullopt;
      const Rows rows = rest_.first(std::min(kVectorRows, rest_.size()));
      rest_ = rest_.subspan(rows.size());
      return source_.chunk_.take(rows);
    }

   private:
    const GatherSource& source_;
    Rows rest_;
  };

  Chunk chunk_;
  std::vector<uint32_t> rows_;
  Reservation reservation_;
};

struct Piece {
  uint64_t position = 0;  // Of its first row: the morsel in the high bits, and the row of the morsel in the low ones.
  Chunk chunk;
};

// What one worker has read.
struct Holding {
  std::vector<Piece> pieces;
  std::shared_ptr<Reservation> memory = std::make_shared<Reservation>();
  size_t rows = 0;
  uint64_t next_position = 0;

  void add(size_t morsel, const Chunk& chunk) {
    constexpr unsigned kRowBits = 38;
    next_position = std::max(next_position, uint64_t{morsel} << kRowBits);
    memory->grow(chunk.byte_size());
    pieces.push_back({next_position, detach(chunk)});
    rows += chunk.rows;
    next_position += chunk.rows;
  }

  void spill(const Overflow& overflow) {
    if (pieces.empty()) return;
    Vector positions = Vector::allocate(TypeId::uint64, std::exchange(rows, 0));
    uint64_t* position = positions.mutable_values<uint64_t>().data();
    std::vector<Chunk> chunks;
    for (Piece& piece : pieces) {
      std::iota(position, position + piece.chunk.rows, piece.position);
      position += piece.chunk.rows;
      chunks.push_back(std::move(piece.chunk));
    }
    pieces.clear();

    Chunk all = concatenate(std::exchange(chunks, {}));
    all.columns.push_back(std::move(positions));
    overflow.spill(all);
    memory->resize(0);
  }
};

std::optional<Chunk> join_pieces(std::vector<Holding>& holdings, const Execution& execution) {
  std::vector<Piece> pieces;
  for (Holding& holding : holdings) std::ranges::move(holding.pieces, std::back_inserter(pieces));
  if (pieces.empty()) return std::nullopt;
  std::ranges::sort(pieces, {}, &Piece::position);

  Chunk whole{.columns = std::vector<Vector>(pieces[0].chunk.columns.size())};
  for (const Piece& piece : pieces) whole.rows += piece.chunk.rows;
  if (whole.rows >= UINT32_MAX) {
    throw Error(ErrorCode::TOO_MANY_ROWS, "Cannot hold {} rows at once. Filter them, or add a LIMIT", whole.rows);
  }
  execution.for_each(whole.columns.size(), [&](size_t, size_t column) {
    std::vector<Vector> vectors;
    vectors.reserve(pieces.size());
    for (Piece& piece : pieces) vectors.push_back(std::move(piece.chunk.columns[column]));
    whole.columns[column] = concatenate(vectors[0].type(), vectors);
  });

  // The strings stay in the pieces' small arenas, which are not charged by themselves.
  for (Vector& column : whole.columns) {
    if (column.type().physical() != Physical::string) continue;
    for (const Holding& holding : holdings) column.keep_alive(holding.memory);
  }
  return whole;
}

}  // namespace

Chunk detach(const Chunk& chunk) {
  Chunk copy{.rows = chunk.rows};
  for (const Vector& column : chunk.columns) {
    VectorBuilder builder(column.type(), chunk.rows);
    builder.append_rows(column.type().is_fixed_width() ? column.flatten() : column, 0, chunk.rows);
    copy.columns.push_back(builder.finish());
  }
  return copy;
}

std::optional<Chunk> materialize(Source& source, const Execution& execution) {
  return materialize(source, {}, execution).rows;
}

Materialized materialize(Source& source, const Overflow& overflow, const Execution& execution) {
  std::vector<Holding> holdings(execution.workers());
  std::atomic<size_t> held = 0;
  std::atomic<size_t> peak = 0;
  std::atomic<bool> spilled = false;
  const auto peak_of = [&](size_t bytes, size_t rows) { return 2 * bytes + rows * overflow.extra_row_bytes; };

  consume_in_parallel(source, execution, [&](size_t worker, size_t morsel, const Chunk& chunk) {
    Holding& own = holdings[worker];
    const size_t before = own.memory->bytes();
    own.add(morsel, chunk);
    held += own.memory->bytes() - before;
    peak += peak_of(own.memory->bytes() - before, chunk.rows);

    const size_t own_peak = peak_of(own.memory->bytes(), own.rows);
    if (!overflow.spill || !should_spill(held, peak) || !is_worth_spilling(own_peak, peak, holdings.size())) return;
    spilled = true;
    const size_t own_bytes = own.memory->bytes();
    own.spill(overflow);
    held -= own_bytes;
    peak -= own_peak;
  });

  if (!spilled) return {.rows = join_pieces(holdings, execution)};
  execution.for_each(holdings.size(), [&](size_t, size_t i) { holdings[i].spill(overflow); });
  return {.spilled = true};
}

SourcePtr make_gather_source(Chunk chunk, std::vector<uint32_t> rows) {
  return std::make_unique<GatherSource>(std::move(chunk), std::move(rows));
}

}  // namespace varve
