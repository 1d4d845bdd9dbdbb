#include "server/http/multipart.h"

#include <cstring>

#include "core/error.h"
#include "core/text/strings.h"

namespace varve::http {
namespace {

constexpr size_t kMaxParts = 1000;
constexpr size_t kMaxPartHeadBytes = 16 << 10;

[[noreturn]] void fail_form(std::string_view fault) {
  throw Error(ErrorCode::BAD_ARGUMENTS, "The body is not valid multipart/form-data: {}", fault);
}

// Takes the front of `text` up to `mark`, and the mark. Unlike find(), memmem() is linear in the text.
std::optional<std::string_view> take_until(std::string_view& text, std::string_view mark) {
  const auto* found = static_cast<const char*>(memmem(text.data(), text.size(), mark.data(), mark.size()));
  if (found == nullptr) return std::nullopt;
  const std::string_view taken(text.data(), found);
  text.remove_prefix(taken.size() + mark.size());
  return taken;
}

// Takes a value in quotes, or else the text up to a semicolon.
std::string take_value(std::string_view& text) {
  if (!text.starts_with('"')) return std::string(trim(text.substr(0, text.find(';'))));
  std::string value;
  for (text.remove_prefix(1); !text.empty() && text[0] != '"'; text.remove_prefix(1)) {
    if (text[0] == '\\' && text.size() > 1) text.remove_prefix(1);
    value += text[0];
  }
  return value;
}

// From a header's value such as: form-data; name="ids".
std::optional<std::string> attribute(std::string_view header, std::string_view wanted) {
  while (take_until(header, ";")) {
    const std::optional<std::string_view> name = take_until(header, "=");
    if (!name) break;
    std::string value = take_value(header);
    if (equals_ignoring_case(trim(*name), wanted)) return value;
  }
  return std::nullopt;
}

// `text` starts with the end of the boundary's line.
FormPart read_part(std::string_view text) {
  const std::optional<std::string_view> head = take_until(text, "\r\n\r\n");
  if (!head || head->size() > kMaxPartHeadBytes) fail_form("the headers of a part do not end within 16 KiB");
  for (std::string_view line : split(*head, '\n')) {
    if (!equals_ignoring_case(take_until(line, ":").value_or(""), "Content-Disposition")) continue;
    if (std::optional<std::string> name = attribute(line, "name")) {
      return {.name = *std::move(name), .is_file = attribute(line, "filename").has_value(), .content = text};
    }
  }
  fail_form("a part has no name");
}

}  // namespace

std::optional<std::string> form_boundary(const Request& request) {
  const std::string_view type = request.header("Content-Type").value_or("");
  if (!equals_ignoring_case(trim(type.substr(0, type.find(';'))), "multipart/form-data")) return std::nullopt;
  std::optional<std::string> boundary = attribute(type, "boundary");
  if (!boundary || boundary->empty()) fail_form("Content-Type names no boundary");
  return boundary;
}

std::vector<FormPart> split_form(std::string_view body, std::string_view boundary) {
  const std::string divider = fmt::format("\r\n--{}", boundary);
  if (!take_until(body, std::string_view(divider).substr(2))) fail_form("it does not hold its boundary");
  std::vector<FormPart> parts;
  while (!body.starts_with("--")) {
    if (parts.size() == kMaxParts) fail_form(fmt::format("it has more than {} parts", kMaxParts));
    const std::optional<std::string_view> part = take_until(body, divider);
    if (!part) fail_form("it is cut off before its last boundary");
    parts.push_back(read_part(*part));
  }
  return parts;
}

}  // namespace varve::http
