#include "replication/log/line_reader.h"

#include <charconv>

#include "core/error.h"
#include "core/text/strings.h"

namespace varve {

void LineReader::require_version(std::string_view name, int version) {
  const uint64_t found = number(field(name));
  if (found >= 1 && found <= static_cast<uint64_t>(version)) return;
  throw Error(ErrorCode::CORRUPTED_DATA,
              "{} has format version {}, but this server reads only up to version {}. Upgrade this server to the "
              "release of Varve that wrote it.",
              what_, found, version);
}

std::string_view LineReader::line() {
  const size_t end = rest_.find('\n');
  if (end == std::string_view::npos) fail("a whole line", rest_);
  const std::string_view taken = rest_.substr(0, end);
  rest_.remove_prefix(end + 1);
  return taken;
}

std::string_view LineReader::field(std::string_view name) {
  const std::string_view text = line();
  if (!text.starts_with(name) || text.substr(name.size(), 2) != ": ") fail(name, text);
  return text.substr(name.size() + 2);
}

uint64_t LineReader::number(std::string_view digits, int base) const {
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  if (error != std::errc() || end != digits.end()) fail("a number", digits);
  return value;
}

void LineReader::fail(std::string_view expected, std::string_view found) const {
  throw Error(ErrorCode::CORRUPTED_DATA, "{} cannot be read: expected {}, but found {}.", what_, expected,
              quote_string(found.substr(0, 80)));
}

}  // namespace varve
