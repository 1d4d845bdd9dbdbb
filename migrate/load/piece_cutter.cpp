#include "migrate/load/piece_cutter.h"

#include <algorithm>

#include "migrate/load/native_blocks.h"
#include "migrate/load/rejects.h"
#include "migrate/tool/stop.h"
#include "query/insert/identity.h"
#include "storage/catalog/random_id.h"

namespace varve::load {
namespace {

// Rows are encoded and let go this many chunks at a time, since each chunk keeps its whole block of the input alive.
constexpr size_t kChunksAtOnce = 16;
constexpr size_t kEditionDigits = 16;

// Which rows are rejected depends on the table too, so a run that rejects has an edition of its own.
std::string edition_of(const Input& input, const Cutting& cutting) {
  const std::string facts =
      cutting.rejects ? RandomId::generate().text() : input.version + '\n' + cutting.settings_text;
  return identity_of_text(facts).substr(0, kEditionDigits);
}

}  // namespace

Error changed_input(const Input& input) {
  return {ErrorCode::CHECKSUM_DOESNT_MATCH,
          "{} no longer gives the rows that an earlier run stored from it: the file, the settings or the columns have "
          "changed. To load all of it, empty the table, or give --replace; --again adds it to the earlier rows.",
          input.address};
}

PieceCutter::PieceCutter(const Input& input, const Cutting& cutting)
    : input_(input),
      cutting_(cutting),
      edition_(edition_of(input, cutting)),
      earlier_(cutting.checkpoint.input(input.address)) {
  if (earlier_.id.empty()) earlier_.id = RandomId::generate().text();
  ReadRequest request{no_stream_, cutting.columns, cutting.has_default, cutting.settings, cutting.execution};
  if (cutting.rejects) {
    request.reject = [this](const RejectedRow& row) {
      check_stop();
      cutting_.rejects->add(input_.address, row);
      ++rejected_rows_;
    };
  }
  reader_ = input.open(request, bytes_read_);
}

std::optional<Piece> PieceCutter::next() {
  while (ready_.empty() && next_index_ < earlier_.pieces.size()) repeat_earlier_piece();
  if (ready_.empty()) cut_new_piece();
  if (ready_.empty()) return std::nullopt;
  Piece piece = std::move(ready_.front());
  ready_.pop_front();
  return piece;
}

void PieceCutter::cut_new_piece() {
  Piece piece = read_piece(UINT64_MAX, cutting_.piece_bytes, true);
  if (piece.record.rows == 0) return;
  piece.index = next_index_++;
  cutting_.checkpoint.add_piece(input_.address, id(), piece.index, piece.record);
  ready_.push_back(std::move(piece));
}

void PieceCutter::repeat_earlier_piece() {
  const PieceRecord& earlier = earlier_.pieces[next_index_];
  const bool is_same_edition = earlier.edition == edition_;
  Piece piece = read_piece(earlier.rows, SIZE_MAX, !earlier.is_stored());
  piece.index = next_index_++;
  piece.is_same_as_sent = is_same_edition;
  if (earlier.is_stored()) {
    const bool is_intact = is_same_edition ? piece.record.rows == earlier.rows : piece.record.hash == earlier.hash;
    if (!is_intact) throw changed_input(input_);
    ready_ = std::exchange(unchecked_, {});
  } else if (piece.record.rows > 0) {
    (has_stored_piece_ahead() ? unchecked_ : ready_).push_back(std::move(piece));
  }
}

bool PieceCutter::has_stored_piece_ahead() const {
  return std::ranges::any_of(std::span(earlier_.pieces).subspan(next_index_), &PieceRecord::is_stored);
}

Piece PieceCutter::read_piece(uint64_t max_rows, size_t max_bytes, bool is_sent) {
  Piece piece;
  RowsIdentity identity(cutting_.columns);
  uint64_t rows_left = max_rows;
  for (size_t bytes_left = max_bytes;;) {
    const std::vector<InputChunk> chunks = read_chunks(rows_left, bytes_left);
    if (chunks.empty()) break;
    identity.add(chunks, cutting_.execution);
    if (!is_sent) continue;
    const size_t first = piece.blocks.size();
    piece.blocks.resize(first + chunks.size());
    cutting_.execution.for_each(chunks.size(), [&](size_t /*worker*/, size_t i) {
      piece.blocks[first + i] = to_native_blocks(chunks[i], cutting_.columns, cutting_.settings);
    });
  }
  piece.record = {.rows = max_rows - rows_left, .edition = edition_, .hash = identity.finish()};
  return piece;
}

std::vector<InputChunk> PieceCutter::read_chunks(uint64_t& rows_left, size_t& bytes_left) {
  std::vector<InputChunk> chunks;
  while (reader_ && rows_left > 0 && bytes_left > 0 && chunks.size() < kChunksAtOnce) {
    check_stop();
    if (unread_.chunk.rows == 0) unread_ = reader_->next().value_or(InputChunk());
    const size_t unread_rows = unread_.chunk.rows;
    if (unread_rows == 0) {
      reader_.reset();
      break;
    }
    const size_t row_bytes = unread_.chunk.byte_size() / unread_rows + 1;
    const size_t rows = std::min({unread_rows, rows_left, std::max<size_t>(bytes_left / row_bytes, 1)});
    chunks.push_back(slice_rows(unread_, 0, rows));
    unread_ = rows == unread_rows ? InputChunk() : slice_rows(unread_, rows, unread_rows - rows);
    rows_left -= rows;
    bytes_left -= std::min(bytes_left, rows * row_bytes);
  }
  return chunks;
}

}  // namespace varve::load
