// Patterns of file names.
#include <re2/re2.h>

#include <algorithm>

#include "core/error.h"
#include "core/text/parse_number.h"
#include "core/text/strings.h"
#include "core/text/utf8.h"
#include "formats/files/file_store.h"

namespace varve {
namespace {

constexpr std::string_view kSpecial = "*?{";
constexpr uint64_t kLongestRange = 100'000;
constexpr size_t kMaxExpressionBytes = size_t{1} << 20;

[[noreturn]] void refuse(std::string_view pattern, std::string_view problem) {
  throw Error(ErrorCode::BAD_ARGUMENTS, "The pattern {} {}", quote_excerpt(pattern), problem);
}

// The numbers of 1..12, or of 01..12 with their zeros. Nothing if `text` is no range.
std::optional<std::string> range_expression(std::string_view text, std::string_view pattern) {
  const size_t dots = text.find("..");
  if (dots == std::string_view::npos) return std::nullopt;
  const std::string_view left = text.substr(0, dots);
  const std::string_view right = text.substr(dots + 2);
  uint64_t first = 0;
  uint64_t last = 0;
  if (!parse_digits(left, first) || !parse_digits(right, last)) return std::nullopt;
  if (first > last) std::swap(first, last);
  if (last - first >= kLongestRange) refuse(pattern, "has a range of over 100,000 numbers. Use * or ?");
  const auto padded_size = [](std::string_view digits) { return digits.starts_with('0') ? digits.size() : 1; };
  const size_t width = std::max(padded_size(left), padded_size(right));
  std::vector<std::string> numbers;
  for (uint64_t number = first; number <= last; ++number) numbers.push_back(fmt::format("{:0{}}", number, width));
  return join(numbers, "|");
}

std::string regular_expression(std::string_view pattern) {
  std::string expression;
  bool is_in_braces = false;
  for (std::string_view rest = pattern; !rest.empty();) {
    size_t taken = 1;
    if (rest.starts_with("**")) {
      taken = rest.starts_with("**/") ? 3 : 2;
      expression += taken == 3 ? "(?:.*/)?" : ".*";
    } else if (rest[0] == '*') {
      expression += "[^/]*";
    } else if (rest[0] == '?') {
      expression += "[^/][\x80-\xBF]*";
    } else if (rest[0] == '{') {
      const size_t closing = rest.find_first_of("{}", 1);
      if (closing == std::string_view::npos || rest[closing] == '{') refuse(pattern, "has a brace that never closes");
      const std::optional<std::string> numbers = range_expression(rest.substr(1, closing - 1), pattern);
      expression += "(?:" + numbers.value_or("");
      if (numbers) taken = closing;
      is_in_braces = true;
    } else if (is_in_braces && (rest[0] == ',' || rest[0] == '}')) {
      is_in_braces = rest[0] == ',';
      expression += is_in_braces ? '|' : ')';
    } else {
      expression += RE2::QuoteMeta({rest.data(), 1});
    }
    if (expression.size() > kMaxExpressionBytes) refuse(pattern, "is too complex. Use * or ?");
    rest.remove_prefix(taken);
  }
  return expression;
}

}  // namespace

bool is_pattern(std::string_view path) { return path.find_first_of(kSpecial) != std::string_view::npos; }

std::vector<StoredFile> match_files(FileStore& store, const std::string& pattern) {
  if (!is_pattern(pattern)) {
    std::optional<StoredFile> file = store.find(pattern);
    return file ? std::vector{std::move(*file)} : std::vector<StoredFile>();
  }
  RE2::Options options(RE2::Latin1);  // A name is any bytes.
  options.set_dot_nl(true);
  options.set_log_errors(false);
  const RE2 matcher(regular_expression(pattern), options);
  if (!matcher.ok()) refuse(pattern, "is too complex. Use * or ?");

  const size_t fixed = pattern.find_first_of(kSpecial);
  const bool has_any_depth = pattern.find("**") != std::string::npos;
  const size_t depth = has_any_depth ? SIZE_MAX : std::ranges::count(pattern.substr(fixed), '/');
  std::vector<StoredFile> files = store.list_prefix(pattern.substr(0, fixed), depth);
  std::erase_if(files, [&](const StoredFile& file) { return !RE2::FullMatch(file.path, matcher); });
  return files;
}

}  // namespace varve
