#include "expr/functions/data/json_path.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "core/text/escape.h"
#include "core/text/parse_number.h"
#include "core/text/strings.h"
#include "core/text/utf8.h"

namespace varve {
namespace {

constexpr size_t kNotFound = std::string_view::npos;

std::string_view take(std::string_view& text, size_t size) {
  return std::exchange(text, text.substr(std::min(size, text.size()))).substr(0, size);
}

bool starts_with_quote(std::string_view text) { return text.starts_with('"') || text.starts_with('\''); }

std::optional<JsonStep> take_key(std::string_view& text) {
  if (!starts_with_quote(text)) {
    const std::string_view key = take(text, text.find_first_of(".[]* "));
    return key.empty() ? std::nullopt : std::optional(JsonStep{std::string(key)});
  }
  const size_t size = quoted_size(text);
  if (size == kNotFound) return std::nullopt;
  const std::string_view quoted = take(text, size);
  std::string key;
  append_unescaped(quoted.substr(1, size - 2), key, quoted[0]);
  return JsonStep{key};
}

std::optional<JsonStep> take_range(std::string_view& text) {
  const std::string_view range = trim(take(text, text.find(']')));
  if (range == "*") return JsonStep{.end = SIZE_MAX};
  const size_t to = range.find("to");
  JsonStep step;
  if (!parse_digits(trim(range.substr(0, to)), step.begin)) return std::nullopt;
  step.end = step.begin + 1;
  if (to != kNotFound && !parse_digits(trim(range.substr(to + 2)), step.end)) return std::nullopt;
  return step;
}

std::optional<JsonStep> take_step(std::string_view& text) {
  const std::string_view opening = take(text, 1);
  if (opening == ".") return take_key(text);
  if (opening != "[") return std::nullopt;
  const std::optional<JsonStep> step = starts_with_quote(text) ? take_key(text) : take_range(text);
  return take(text, 1) == "]" ? step : std::nullopt;
}

[[noreturn]] void refuse_path(std::string_view path) {
  throw Error(ErrorCode::BAD_ARGUMENTS,
              "Cannot read the JSON path {}. Write $ and then steps such as .key, [0], [0 to 2] and [*]",
              quote_excerpt(path));
}

}  // namespace

std::vector<JsonStep> parse_json_path(std::string_view path) {
  std::string_view rest = trim(path);
  if (take(rest, 1) != "$") refuse_path(path);
  std::vector<JsonStep> steps;
  while (!rest.empty()) {
    std::optional<JsonStep> step = take_step(rest);
    if (!step) refuse_path(path);
    steps.push_back(std::move(*step));
  }
  return steps;
}

}  // namespace varve
