// formats/input/text_reader.h: what all text formats share: blocks of whole rows, parsed on all cores.
//
// Only the caller's thread reads the stream, so a slow client holds up none of the pool's. Results and errors come out
// in the input's order, so an error is always that of the first bad row.
#pragma once

#include <deque>
#include <optional>
#include <string_view>

#include "formats/format.h"
#include "formats/input/error_allowance.h"
#include "formats/input/row_collector.h"

namespace varve {

class TextReader : public FormatReader {
 public:
  static constexpr size_t kBlockBytes = size_t{1} << 20;

  std::optional<InputChunk> next() final;

 protected:
  TextReader(const ReadRequest& request, TextRules rules);

  // The texts of these three are followed by a Buffer's padding.

  // Sees the first block or so before anything else, and returns how much of it comes before the rows.
  virtual size_t read_preamble(std::string_view /*text*/, bool /*is_whole_input*/) { return 0; }

  // How much of `text`, which starts with a row and has more input after it, is whole rows.
  virtual size_t whole_rows_size(std::string_view text) const = 0;

  // Called on many threads at once. The input's last row may be incomplete.
  virtual void parse_rows(std::string_view text, RowCollector& rows) const = 0;

  // Sees the last block after its rows, and throws if the input may not end so.
  virtual void check_end(std::string_view /*text*/) const {}

  const TargetColumns& columns() const { return columns_; }
  const Settings& settings() const { return settings_; }

 private:
  // Counted from the start of the block, or for `passed_` of the input.
  struct Position {
    size_t rows = 0;
    size_t lines = 0;
  };
  struct BadRow {
    std::string_view text;
    size_t rows_before = 0;  // In its block, with the bad ones.
  };
  struct ParsedBlock {
    Buffer text;
    std::vector<BadRow> skipped;  // Their errors would take far more memory, so they are made again in their turn.
    InputChunk rows;
    Position end;  // Or where it failed.
    std::optional<Error> error;
    const TargetColumn* failed_column = nullptr;
  };

  void start();
  void fill(size_t bytes);
  Buffer read_block();
  ParsedBlock parse_block(const Buffer& block, bool is_last, size_t expected_rows) const;
  std::vector<BadRow> find_bad_rows(const Buffer& block) const;
  ParsedBlock parse_around(std::vector<BadRow> bad_rows, const Buffer& block, bool is_last, size_t expected_rows) const;
  std::function<bool()> read_for_parsing(size_t expected_rows);
  void parse_ahead();
  void reject_rows(const ParsedBlock& block);
  void add_place(Error& error, Position inside, const TargetColumn* column) const;

  const std::unique_ptr<InputStream> input_;
  const Settings& settings_;
  const Execution& execution_;
  const TargetColumns columns_;
  const std::function<void(const RejectedRow&)> reject_;  // Where there is one, it takes every bad row.
  ErrorAllowance allowance_;

  Buffer unread_;  // Taken from the stream, but not yet part of a block.
  bool input_ended_ = false;
  size_t block_bytes_ = kBlockBytes;
  std::deque<ParsedBlock> parsed_;
  Position passed_;
  size_t rows_in_last_block_ = 0;
};

// The rules that the settings ask for.
TextRules input_rules(const Settings& settings);

// What follows the first `count` lines.
std::string_view skip_lines(std::string_view text, uint64_t count, char line_end);

}  // namespace varve
