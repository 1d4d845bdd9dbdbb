#include "query/operators/shapes/materialize.h"

#include <algorithm>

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
  size_t morsel = 0;
  Chunk chunk;
};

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
  std::vector<std::vector<Piece>> by_worker(execution.workers());
  std::vector<std::shared_ptr<Reservation>> reservations(execution.workers());
  for (auto& reservation : reservations) reservation = std::make_shared<Reservation>();
  consume_in_parallel(source, execution, [&](size_t worker, size_t morsel, const Chunk& chunk) {
    reservations[worker]->grow(chunk.byte_size());
    by_worker[worker].push_back({morsel, detach(chunk)});
  });

  std::vector<Piece> pieces;
  for (auto& own : by_worker) std::ranges::move(own, std::back_inserter(pieces));
  if (pieces.empty()) return std::nullopt;
  std::ranges::stable_sort(pieces, {}, &Piece::morsel);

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
    for (const auto& reservation : reservations) column.keep_alive(reservation);
  }
  return whole;
}

SourcePtr make_gather_source(Chunk chunk, std::vector<uint32_t> rows) {
  return std::make_unique<GatherSource>(std::move(chunk), std::move(rows));
}

}  // namespace varve
