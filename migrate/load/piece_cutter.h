// migrate/load/piece_cutter.h: reads one input from its start, and gives those of its pieces that are not stored yet.
//
// It cuts where earlier runs did. If the input or the way to read it has changed since, the stored pieces must still
// have their hashes, and a gap before one is not filled until that one has been checked.
//
// For one thread at a time.
#pragma once

#include <deque>
#include <optional>

#include "migrate/load/checkpoint.h"
#include "migrate/load/source.h"

namespace varve::load {

class Rejects;

struct Piece {
  size_t index = 0;
  PieceRecord record;               // As it is once the piece is stored.
  std::vector<std::string> blocks;  // Its rows, in the Native format.
  bool is_same_as_sent = false;     // An earlier run may have sent these very rows, under other column types.
};

// What all the inputs of a load share.
struct Cutting {
  Columns columns;
  std::vector<bool> has_default;
  const Settings& settings;
  std::string settings_text;
  const Execution& execution;
  size_t piece_bytes = 0;
  Checkpoint& checkpoint;
  Rejects* rejects = nullptr;
};

class PieceCutter {
 public:
  PieceCutter(const Input& input, const Cutting& cutting);

  // The checkpoint has its bounds. Throws changed_input() if a stored piece is no longer in the input.
  std::optional<Piece> next();

  const std::string& id() const { return earlier_.id; }
  uint64_t bytes_read() const { return bytes_read_; }
  uint64_t rejected_rows() const { return rejected_rows_; }

 private:
  void cut_new_piece();
  void repeat_earlier_piece();
  bool has_stored_piece_ahead() const;

  // Both stop at whichever limit comes first.
  Piece read_piece(uint64_t max_rows, size_t max_bytes, bool is_sent);
  std::vector<InputChunk> read_chunks(uint64_t& rows_left, size_t& bytes_left);

  const Input& input_;
  const Cutting& cutting_;
  const std::string edition_;
  InputRecord earlier_;

  MemoryInput no_stream_{""};
  std::atomic<uint64_t> bytes_read_ = 0;
  uint64_t rejected_rows_ = 0;
  std::unique_ptr<FormatReader> reader_;  // Null at the end.
  InputChunk unread_;

  size_t next_index_ = 0;
  std::deque<Piece> unchecked_;  // Gaps before a stored piece.
  std::deque<Piece> ready_;
};

Error changed_input(const Input& input);

}  // namespace varve::load
