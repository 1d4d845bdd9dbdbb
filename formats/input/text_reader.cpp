#include "formats/input/text_reader.h"

#include <utility>

#include "config/settings.h"
#include "core/simd.h"
#include "core/text/strings.h"
#include "formats/input/encoding.h"
#include "formats/input/read_ahead.h"
#include "formats/input/value_limit.h"

namespace varve {
namespace {

constexpr size_t kFirstReadBytes = size_t{16} << 10;
constexpr size_t kBlocksAheadPerWorker = 8;
constexpr size_t kMaxWorkers = 16;  // More would only wait for the stream.

VARVE_SIMD uint32_t count_lines(std::string_view text) {
  uint32_t lines = 0;
  for (const char byte : text) lines += byte == '\n';
  return lines;
}

// Short rows for a wide table take far more memory as columns than as text, so they come in smaller blocks.
size_t choose_block_bytes(std::string_view sample, const TargetColumns& columns) {
  constexpr size_t kMostColumnBytes = 8 * TextReader::kBlockBytes;
  size_t row_bytes = 0;
  for (const TargetColumn& column : columns) row_bytes += std::max(column.type().width(), sizeof(uint32_t));
  const size_t text_bytes_per_row = sample.size() / (count_lines(sample) + 1) + 1;
  return std::clamp(kMostColumnBytes / std::max<size_t>(row_bytes, 1) * text_bytes_per_row, kFirstReadBytes,
                    TextReader::kBlockBytes);
}

// Catches the files that are most often sent in place of text.
void require_text(std::string_view start) {
  if (start.starts_with("\x1F\x8B\x08") || start.starts_with("\x28\xB5\x2F\xFD") || start.starts_with("PK\x03\x04")) {
    throw Error(ErrorCode::INCORRECT_DATA,
                "The data is a compressed file or a workbook, not text. Unpack it, or export it as text");
  }
}

}  // namespace

TextRules input_rules(const Settings& settings) {
  if (settings.input_format_date_order == "dmy") return {.date_order = DateOrder::day_first};
  if (settings.input_format_date_order == "mdy" || settings.date_time_input_format == "best_effort_us") {
    return {.date_order = DateOrder::month_first};
  }
  return {};
}

std::string_view skip_lines(std::string_view text, uint64_t count, char line_end) {
  for (; count > 0 && !text.empty(); --count) text.remove_prefix(std::min(text.find(line_end), text.size() - 1) + 1);
  return text;
}

TextReader::TextReader(const ReadRequest& request, TextRules rules)
    : input_(as_utf8(request.input, request.settings)),
      settings_(request.settings),
      execution_(request.execution),
      columns_(make_target_columns(request, rules)),
      reject_(request.reject),
      allowance_(request.settings) {}

// Reads until `bytes` are unread or the input ends. What was unread moves to a buffer that no block shares.
void TextReader::fill(size_t bytes) {
  size_t size = unread_.size();
  if (input_ended_ || size >= bytes) return;
  const Buffer buffer = unread_.resized(bytes, size);
  while (size < bytes && !input_ended_) {
    const size_t count = input_->read(buffer.data() + size, bytes - size);
    input_ended_ = count == 0;
    size += count;
  }
  unread_ = buffer.slice(0, size);
}

void TextReader::start() {
  fill(kFirstReadBytes);  // A small INSERT does not pay for a whole block.
  fill(kBlockBytes);
  const std::string_view text = unread_.view();
  require_text(text);
  const size_t skipped = read_preamble(text, input_ended_);
  passed_.lines = count_lines(text.substr(0, skipped));
  block_bytes_ = choose_block_bytes(text, columns_);
  unread_ = unread_.slice(skipped, text.size() - skipped);
}

Buffer TextReader::read_block() {
  const size_t max_row_bytes = max_value_size();
  for (size_t bytes = block_bytes_; bytes / 2 < max_row_bytes; bytes *= 2) {
    const size_t wanted = std::min(bytes, max_row_bytes);
    fill(wanted);
    const bool is_last = input_ended_ && unread_.size() <= wanted;
    const size_t size = is_last ? unread_.size() : whole_rows_size(unread_.view().substr(0, wanted));
    if (size == 0 && !is_last) continue;
    Buffer block = unread_.slice(0, size);
    unread_ = unread_.slice(size, unread_.size() - size);
    return block;
  }
  throw Error(ErrorCode::INCORRECT_DATA,
              "The row is longer than {}, which is limits.max_value_size. Check for a quote or a bracket that never "
              "closes, and that the format is right",
              readable_size(max_row_bytes));
}

TextReader::ParsedBlock TextReader::parse_block(const Buffer& block, bool is_last, size_t expected_rows) const {
  ParsedBlock parsed = parse_around({}, block, is_last, expected_rows);
  const bool may_skip = reject_ || allowance_.allows_any();
  if (!parsed.error || !may_skip) return parsed;
  return parse_around(find_bad_rows(block), block, is_last, expected_rows);
}

// Stops at an error that it cannot step over.
std::vector<TextReader::BadRow> TextReader::find_bad_rows(const Buffer& block) const {
  std::vector<BadRow> bad_rows;
  RowCollector rows(columns_, settings_, block, 0);
  for (const char* start = block.data();; start = bad_rows.back().text.end()) {
    try {
      parse_rows({start, block.view().end()}, rows);
      return bad_rows;
    } catch (const Error& error) {
      if (rows.row_end() == nullptr || error.code() == ErrorCode::MEMORY_LIMIT_EXCEEDED) return bad_rows;
    }
    const size_t rows_before = bad_rows.empty() ? 0 : bad_rows.back().rows_before + 1;
    bad_rows.push_back({{rows.row_position(), rows.row_end()}, rows_before + rows.rows()});
    rows.discard_rows();
    execution_.check();
  }
}

TextReader::ParsedBlock TextReader::parse_around(std::vector<BadRow> bad_rows, const Buffer& block, bool is_last,
                                                 size_t expected_rows) const {
  ParsedBlock parsed{.text = block, .skipped = std::move(bad_rows)};
  RowCollector rows(columns_, settings_, block, expected_rows);
  const char* end = block.view().end();
  try {
    const char* start = block.data();
    for (const BadRow& bad : parsed.skipped) {
      parse_rows({start, bad.text.begin()}, rows);
      start = bad.text.end();
    }
    parse_rows({start, end}, rows);
    rows.begin_row(end);
    if (is_last) check_end(block.view());
    parsed.rows = rows.finish();
  } catch (const Error& error) {
    parsed.error = error;
    parsed.failed_column = rows.failed_column();
  }
  parsed.end = {rows.rows() + parsed.skipped.size(), count_lines({block.data(), rows.row_position()})};
  return parsed;
}

// Reads a block, and returns the work of parsing it into its place in parsed_. Nothing if the stream fails.
std::function<bool()> TextReader::read_for_parsing(size_t expected_rows) {
  ParsedBlock& result = parsed_.emplace_back();
  try {
    const Buffer block = read_block();
    const bool is_last = input_ended_ && unread_.size() == 0;
    return [this, &result, block, is_last, expected_rows] {
      result = parse_block(block, is_last, expected_rows);
      return !result.error;
    };
  } catch (...) {
    result.error = current_error();
    return nullptr;
  }
}

void TextReader::parse_ahead() {
  const size_t workers = input_ended_ ? 1 : std::min(execution_.workers(), kMaxWorkers);
  const size_t expected_rows = rows_in_last_block_ + rows_in_last_block_ / 8 + 16;
  read_ahead(execution_.pool(), workers, [&]() -> BlockWork {
    const bool is_exhausted = input_ended_ && unread_.size() == 0;
    if (is_exhausted || parsed_.size() >= workers * kBlocksAheadPerWorker) return nullptr;
    execution_.check();
    return read_for_parsing(expected_rows);
  });
}

void TextReader::add_place(Error& error, Position inside, const TargetColumn* column) const {
  const size_t row = passed_.rows + inside.rows + 1;
  const size_t line = passed_.lines + inside.lines + 1;
  std::string place = fmt::format("In row {}", row);
  if (line > row) place += fmt::format(" (line {})", line);
  if (column != nullptr) place += ", column " + backquote_if_needed(column->name);
  error.add_place(place);
}

void TextReader::reject_rows(const ParsedBlock& block) {
  RowCollector rows(columns_, settings_, block.text, 0);
  const char* counted = block.text.data();
  size_t lines = 0;
  for (const BadRow& bad : block.skipped) {
    lines += count_lines({std::exchange(counted, bad.text.begin()), bad.text.begin()});
    RejectedRow row{passed_.lines + lines + 1, std::string(bad.text), {ErrorCode::INCORRECT_DATA, "It cannot be read"}};
    try {
      parse_rows(bad.text, rows);
    } catch (const Error& error) {
      row.error = error;
    }
    add_place(row.error, {bad.rows_before, lines}, rows.failed_column());
    rows.discard_rows();
    reject_ ? reject_(row) : allowance_.skip(row.error);
  }
}

std::optional<InputChunk> TextReader::next() {
  if (!unread_) start();
  while (true) {
    if (parsed_.empty()) parse_ahead();
    if (parsed_.empty()) {
      allowance_.check_share(passed_.rows);
      return std::nullopt;
    }
    ParsedBlock block = std::move(parsed_.front());
    parsed_.pop_front();
    if (!block.skipped.empty()) reject_rows(block);
    if (block.error) {
      add_place(*block.error, block.end, block.failed_column);
      throw Error(std::move(*block.error));
    }
    passed_.rows += block.end.rows;
    passed_.lines += block.end.lines;
    rows_in_last_block_ = block.end.rows;
    if (block.rows.chunk.rows > 0) return std::move(block.rows);
  }
}

}  // namespace varve
