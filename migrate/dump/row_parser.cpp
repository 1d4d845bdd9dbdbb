#include "migrate/dump/row_parser.h"

#include <algorithm>
#include <cstring>

#include "core/text/byte_scanner.h"
#include "core/text/utf8.h"

namespace varve::dump {
namespace {

constexpr size_t kWindowBytes = 1 << 20;
constexpr size_t kLongestRow = size_t{2} << 30;  // MySQL's largest packet, in hexadecimal.

// Reads into the padding after `end`.
const char* find_either(const char* at, const char* end, char first, char second) {
  for (; at < end; at += 16) {
    if (const uint32_t found = match_16_bytes<2>(at, {first, second}))
      return std::min(at + std::countr_zero(found), end);
  }
  return end;
}

}  // namespace

RowParser::RowParser(InputStream& input, Dialect dialect)
    : dialect_(std::move(dialect)),
      input_(input),
      text_(Buffer::allocate(kWindowBytes)),
      decoded_(Buffer::allocate(kWindowBytes)) {
  at_ = end_ = text_.data();
}

std::optional<mysql::Row> RowParser::next() {
  while (true) {
    const char* start = at_;
    fields_.clear();
    decoded_end_ = decoded_.data();
    const Step outcome = step();
    if (outcome == Step::row) return fields_;
    if (outcome == Step::no_row) continue;
    at_ = start;
    if (read_more()) continue;
    if (may_end()) return std::nullopt;
    throw Error(ErrorCode::CANNOT_PARSE_TEXT, "The file is cut off, or a quote never closes.");
  }
}

bool RowParser::read_more() {
  const size_t kept = rest().size();
  bytes_before_ = bytes_taken();
  if (kept < text_.size()) {
    std::memmove(text_.data(), at_, kept);
  } else if (kept < kLongestRow) {
    text_ = text_.resized(2 * kept, kept);
    decoded_ = Buffer::allocate(2 * kept);
  } else {
    throw Error(ErrorCode::CANNOT_PARSE_TEXT, "A row is longer than 2 GiB, or a quote never closes.");
  }
  size_t size = kept;
  while (size < text_.size()) {
    const size_t added = input_.read(text_.data() + size, text_.size() - size);
    if (added == 0) break;
    size += added;
  }
  at_ = text_.data();
  end_ = at_ + size;
  return size > kept;
}

void RowParser::fail(std::string_view expected) const {
  throw Error(ErrorCode::CANNOT_PARSE_TEXT, "Expected {} at byte {}, but found {}.", expected, bytes_taken() + 1,
              quote_excerpt(rest()));
}

char RowParser::unescaped(char escaped) {
  switch (escaped) {
    case '0': return '\0';
    case 'b': return '\b';
    case 'n': return '\n';
    case 'r': return '\r';
    case 't': return '\t';
    case 'Z': return '\x1a';
    default: return escaped;
  }
}

// Text without escapes, which is most, is not copied.
std::optional<std::string_view> RowParser::read_quoted() {
  const char quote = *at_++;
  const char escape = dialect_.has_backslash_escapes ? '\\' : quote;
  char* const decoded = decoded_end_;
  while (true) {
    const char* mark = find_either(at_, end_, quote, escape);
    if (end_ - mark < 2) return std::nullopt;
    const std::string_view run(at_, mark - at_);
    const bool closes = mark[0] == quote && mark[1] != quote;
    at_ = mark + (closes ? 1 : 2);
    if (closes && decoded_end_ == decoded) return run;
    decoded_end_ = std::ranges::copy(run, decoded_end_).out;
    if (closes) return std::string_view(decoded, decoded_end_ - decoded);
    *decoded_end_++ = mark[0] == quote ? quote : unescaped(mark[1]);
  }
}

}  // namespace varve::dump
