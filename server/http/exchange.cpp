#include "server/http/exchange.h"

#include <charconv>

#include "core/text/strings.h"

namespace varve::http {
namespace {

// A percent sign that starts no escape stands for itself, as in a hand-typed LIKE pattern.
std::string decode_parameter(std::string_view text) {
  std::string decoded;
  decoded.reserve(text.size());
  for (size_t at = 0; at < text.size(); ++at) {
    unsigned char byte = text[at] == '+' ? ' ' : text[at];
    if (byte == '%' && at + 2 < text.size()) {
      const std::string_view digits = text.substr(at + 1, 2);
      unsigned char escaped = 0;
      if (std::from_chars(digits.begin(), digits.end(), escaped, 16).ptr == digits.end()) {
        byte = escaped;
        at += 2;
      }
    }
    decoded.push_back(static_cast<char>(byte));
  }
  return decoded;
}

}  // namespace

std::optional<std::string_view> Request::header(std::string_view name) const {
  for (const auto& [key, value] : headers) {
    if (equals_ignoring_case(key, name)) return value;
  }
  return std::nullopt;
}

std::optional<std::string_view> Request::parameter(std::string_view name) const {
  for (const auto& [key, value] : parameters) {
    if (key == name) return value;
  }
  return std::nullopt;
}

void Request::set_target(std::string_view target) {
  const size_t question_mark = target.find('?');
  path = target.substr(0, question_mark);
  if (question_mark == std::string_view::npos) return;
  for (const std::string_view pair : split(target.substr(question_mark + 1), '&')) {
    const std::string_view name = pair.substr(0, pair.find('='));
    const std::string_view value = pair.substr(std::min(name.size() + 1, pair.size()));
    if (!name.empty()) parameters.emplace_back(decode_parameter(name), decode_parameter(value));
  }
}

}  // namespace varve::http
