#include "formats/input/text_reader.h"

#include <mutex>

#include "config/settings.h"
#include "core/simd.h"
#include "core/text/strings.h"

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
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) {
    throw Error(ErrorCode::INCORRECT_DATA, "The data is in the UTF-16 encoding. Save it as UTF-8");
  }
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

TextReader::TextReader(const ReadRequest& request, TextRules rules)
    : input_(request.input), settings_(request.settings), execution_(request.execution) {
  for (size_t i = 0; i < request.columns.size(); ++i) {
    const bool has_default = !request.has_default.empty() && request.has_default[i];
    columns_.push_back({request.columns[i].name, TextParser(request.columns[i].type, rules), has_default});
  }
}

// Reads until `bytes` are unread or the input ends. What was unread moves to a buffer that no block shares.
void TextReader::fill(size_t bytes) {
  size_t size = unread_.size();
  if (input_ended_ || size >= bytes) return;
  const Buffer buffer = unread_.resized(bytes, size);
  while (size < bytes && !input_ended_) {
    const size_t count = input_.read(buffer.data() + size, bytes - size);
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
  size_t skipped = text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  skipped += read_preamble(text.substr(skipped), input_ended_);
  passed_.lines = count_lines(text.substr(0, skipped));
  block_bytes_ = choose_block_bytes(text, columns_);
  unread_ = unread_.slice(skipped, text.size() - skipped);
}

Buffer TextReader::read_block() {
  for (size_t bytes = block_bytes_; bytes / 2 < kMaxRowBytes; bytes *= 2) {
    const size_t wanted = std::min(bytes, kMaxRowBytes);
    fill(wanted);
    const bool is_last = input_ended_ && unread_.size() <= wanted;
    const size_t size = is_last ? unread_.size() : whole_rows_size(unread_.view().substr(0, wanted));
    if (size == 0 && !is_last) continue;
    Buffer block = unread_.slice(0, size);
    unread_ = unread_.slice(size, unread_.size() - size);
    return block;
  }
  throw Error(
      ErrorCode::INCORRECT_DATA,
      "The row is longer than {}. Check for a quote or a bracket that never closes, and that the format is right",
      readable_size(kMaxRowBytes));
}

TextReader::ParsedBlock TextReader::parse_block(const Buffer& block, size_t expected_rows) const {
  RowCollector rows(columns_, settings_, block, expected_rows);
  try {
    parse_rows(block.view(), rows);
  } catch (const Error& error) {
    return {.end = {rows.rows(), count_lines({block.data(), rows.row_position()})},
            .error = error,
            .failed_column = rows.failed_column()};
  }
  return {.rows = rows.finish(), .end = {rows.rows(), count_lines(block.view())}};
}

void TextReader::parse_ahead() {
  const size_t workers = input_ended_ ? 1 : std::min(execution_.workers(), kMaxWorkers);
  const size_t expected_rows = rows_in_last_block_ + rows_in_last_block_ / 8 + 16;
  std::mutex reading;
  bool stream_failed = false;
  execution_.pool().run(workers, [&](size_t) {
    std::unique_lock lock(reading);
    const bool is_exhausted = input_ended_ && unread_.size() == 0;
    if (stream_failed || is_exhausted || parsed_.size() >= workers * kBlocksAheadPerWorker) return false;
    execution_.check();
    ParsedBlock& result = parsed_.emplace_back();
    Buffer block;
    try {
      block = read_block();
    } catch (...) {
      result.error = current_error();
      stream_failed = true;
      return false;
    }
    lock.unlock();
    result = parse_block(block, expected_rows);
    return !result.error;
  });
}

std::optional<InputChunk> TextReader::next() {
  if (!unread_) start();
  while (true) {
    if (parsed_.empty()) parse_ahead();
    if (parsed_.empty()) return std::nullopt;
    ParsedBlock block = std::move(parsed_.front());
    parsed_.pop_front();
    passed_.rows += block.end.rows;
    passed_.lines += block.end.lines;
    if (block.error) {
      std::string place = fmt::format("In row {}", passed_.rows + 1);
      if (passed_.lines > passed_.rows) place += fmt::format(" (line {})", passed_.lines + 1);
      if (block.failed_column) place += ", column " + backquote_if_needed(block.failed_column->name);
      block.error->add_place(place);
      throw Error(std::move(*block.error));
    }
    rows_in_last_block_ = block.end.rows;
    if (block.end.rows > 0) return std::move(block.rows);
  }
}

}  // namespace varve
