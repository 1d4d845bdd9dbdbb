// formats/input/text_reader.h: what all text formats share: blocks of whole rows, parsed on all cores.
//
// Workers take turns to read a block from the stream and then parse it while it is still in their cache. Results and
// errors come out in the input's order, so an error is always that of the first bad row.
#pragma once

#include <deque>
#include <optional>
#include <string_view>

#include "formats/format.h"
#include "formats/input/row_collector.h"

namespace varve {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

class TextReader : public FormatReader {
 public:
  static constexpr size_t kBlockBytes = size_t{1} << 20;
  static constexpr size_t kMaxRowBytes = size_t{256} << 20;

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

  const TargetColumns& columns() const { return columns_; }
  const Settings& settings() const { return settings_; }

 private:
  // Counted from the start of the block, or for `passed_` of the input.
  struct Position {
    size_t rows = 0;
    size_t lines = 0;
  };
  struct ParsedBlock {
    InputChunk rows;
    Position end;  // Or where it failed.
    std::optional<Error> error;
    const TargetColumn* failed_column = nullptr;
  };

  void start();
  void fill(size_t bytes);
  Buffer read_block();
  ParsedBlock parse_block(const Buffer& block, size_t expected_rows) const;
  void parse_ahead();

  InputStream& input_;
  const Settings& settings_;
  const Execution& execution_;
  TargetColumns columns_;

  Buffer unread_;  // Taken from the stream, but not yet part of a block.
  bool input_ended_ = false;
  size_t block_bytes_ = kBlockBytes;
  std::deque<ParsedBlock> parsed_;
  Position passed_;
  size_t rows_in_last_block_ = 0;
};

// The rules that the settings ask for.
TextRules input_rules(const Settings& settings);

}  // namespace varve
