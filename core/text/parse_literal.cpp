// SQL literals and JSON values. The type leads the way, so no text nests the calls deeper than its type does.
#include <algorithm>
#include <utility>

#include "core/text/ascii.h"
#include "core/text/escape.h"
#include "core/text/parse.h"
#include "core/text/parse_number.h"
#include "core/text/strings.h"
#include "core/time/calendar.h"
#include "core/types/dispatch.h"

namespace varve {

class LiteralParser {
 public:
  LiteralParser(std::string_view text, bool is_json) : text_(text), is_json_(is_json) {}

  ParseStatus read_all(const TextParser& parser, VectorBuilder& into) {
    if (parser.type_.is_nested()) {
      const ParseStatus status = read(parser, into);
      return status == ParseStatus::ok && !at_end() ? ParseStatus::malformed : status;
    }
    const std::string_view token = take_token();
    return at_end() ? read_token(parser, token, into) : ParseStatus::malformed;
  }

 private:
  static bool is_quote(char letter) { return letter == '\'' || letter == '"'; }
  static bool is_null(std::string_view token) { return token.size() == 4 && equals_ignoring_case(token, "null"); }

  static bool is_json_value(std::string_view token) {
    return !ascii::is_letter(token[0]) || token == "true" || token == "false";
  }

  bool at_end() {
    while (!text_.empty() && ascii::is_space(text_[0])) text_.remove_prefix(1);
    return text_.empty();
  }

  bool skip(char letter) {
    if (at_end() || text_[0] != letter) return false;
    text_.remove_prefix(1);
    return true;
  }

  size_t bracketed_size() const {
    size_t depth = 0;
    for (size_t i = 0; i < text_.size(); ++i) {
      if (text_[i] == '"') i += std::min(quoted_size(text_.substr(i)), text_.size() - i) - 1;
      depth += text_[i] == '[' || text_[i] == '{';
      depth -= text_[i] == ']' || text_[i] == '}';
      if (depth == 0) return i + 1;
    }
    return std::string_view::npos;
  }

  // A string with its quotes, a number or a word; in JSON also a whole array or object. Empty if there is none.
  std::string_view take_token() {
    if (at_end()) return {};
    const auto is_bare = [](char next) {
      return ascii::is_alphanumeric(next) || next == '.' || next == '-' || next == '+';
    };
    size_t size = std::ranges::find_if_not(text_, is_bare) - text_.begin();
    if (is_quote(text_[0])) size = quoted_size(text_);
    if (is_json_ && (text_[0] == '[' || text_[0] == '{')) size = bracketed_size();
    if (size == std::string_view::npos) return {};
    return std::exchange(text_, text_.substr(size)).substr(0, size);
  }

  // Valid until the next call.
  std::optional<std::string_view> unquote(std::string_view token) {
    const std::string_view inside = token.substr(1, token.size() - 2);
    if (inside.find('\\') == std::string_view::npos && inside.find(token[0]) == std::string_view::npos) return inside;
    unescaped_.clear();
    if (!is_json_) append_unescaped(inside, unescaped_, token[0]);
    if (is_json_ && !append_json_unescaped(inside, unescaped_)) return std::nullopt;
    return unescaped_;
  }

  // A date or a time that is an integer without quotes is its stored form.
  static ParseStatus read_stored_time(const TextParser& parser, std::string_view token, VectorBuilder& into) {
    const Type& type = parser.type_;
    int64_t value = 0;
    const ParseStatus status = parse_integer(token, {.everyday_spellings = false}, value);
    if (status == ParseStatus::malformed && parser.zone_ && token.find('.') != std::string_view::npos) {
      return parser.parse(token, into);
    }
    if (status != ParseStatus::ok) return status;
    const int64_t seconds = floor_divide(value, kTicksPerSecond[type.scale()]);
    const bool fits = type.id() == TypeId::date       ? std::in_range<uint16_t>(value)
                      : type.id() == TypeId::date32   ? value >= kFirstDay && value <= kLastDay
                      : type.id() == TypeId::datetime ? std::in_range<uint32_t>(value)
                                                      : seconds >= kFirstSecond && seconds <= kLastSecond;
    if (!fits) return ParseStatus::out_of_range;
    dispatch_width(type.width(), [&]<typename T>() { into.append(static_cast<T>(value)); });
    return ParseStatus::ok;
  }

  // Without quotes it is a member's number, even if another member has that for a name.
  static ParseStatus read_enum_number(const TextParser& parser, std::string_view token, VectorBuilder& into) {
    int16_t value = 0;
    if (parse_integer(token, {.everyday_spellings = false}, value) != ParseStatus::ok) return ParseStatus::malformed;
    const std::vector<EnumMember>& members = parser.type_.enum_members();
    const auto member = std::ranges::lower_bound(members, value, {}, &EnumMember::value);
    return member != members.end() && member->value == value ? parser.parse(member->name, into)
                                                             : ParseStatus::malformed;
  }

  ParseStatus read_token(const TextParser& parser, std::string_view token, VectorBuilder& into) {
    if (token.empty()) return ParseStatus::malformed;
    if (is_quote(token[0])) {
      const std::optional<std::string_view> text = unquote(token);
      return text ? parser.parse(*text, into) : ParseStatus::malformed;
    }
    if (is_null(token)) {
      into.append_default();
      return ParseStatus::ok;
    }
    if (parser.type_.is_temporal()) return read_stored_time(parser, token, into);
    if (parser.type_.is_enum()) return read_enum_number(parser, token, into);
    if (parser.type_.physical() == Physical::string && !(is_json_ && is_json_value(token)))
      return ParseStatus::malformed;
    return parser.parse(token, into);
  }

  // Calls `read_item` for each item up to `closing`. A comma may follow the last one.
  template <typename ReadItem>
  ParseStatus read_items(char closing, const ReadItem& read_item) {
    while (!skip(closing)) {
      if (const ParseStatus status = read_item(); status != ParseStatus::ok) return status;
      if (!skip(',')) return skip(closing) ? ParseStatus::ok : ParseStatus::malformed;
    }
    return ParseStatus::ok;
  }

  ParseStatus read_entry(const TextParser& entry, VectorBuilder& into) {
    ParseStatus status = read(entry.children_[0], into.field(0));
    if (status == ParseStatus::ok)
      status = skip(':') ? read(entry.children_[1], into.field(1)) : ParseStatus::malformed;
    into.end_row();
    return status;
  }

  ParseStatus read_fields_in_order(const TextParser& tuple, char closing, VectorBuilder& into) {
    size_t count = 0;
    const ParseStatus status = read_items(closing, [&] {
      const size_t index = count++;
      return index < tuple.children_.size() ? read(tuple.children_[index], into.field(index)) : ParseStatus::malformed;
    });
    return status == ParseStatus::ok && count != tuple.children_.size() ? ParseStatus::malformed : status;
  }

  // Unknown keys are skipped only if every field has its value.
  ParseStatus read_fields_by_name(const TextParser& tuple, VectorBuilder& into) {
    const std::vector<std::string>& names = tuple.type_.field_names();
    bool saw_unknown = false;
    const ParseStatus status = read_items('}', [&] {
      const std::string_view key = take_token();
      if (!key.starts_with('"') || !skip(':')) return ParseStatus::malformed;
      const size_t index = std::ranges::find(names, unquote(key).value_or(key)) - names.begin();
      if (index == names.size()) {
        saw_unknown = true;
        return take_token().empty() ? ParseStatus::malformed : ParseStatus::ok;
      }
      const bool is_repeated = into.field(index).size() > into.size();
      return is_repeated ? ParseStatus::malformed : read(tuple.children_[index], into.field(index));
    });
    for (size_t i = 0; status == ParseStatus::ok && i < tuple.children_.size(); ++i) {
      if (into.field(i).size() > into.size()) continue;
      if (saw_unknown) return ParseStatus::malformed;
      into.field(i).append_default();
    }
    return status;
  }

  ParseStatus read(const TextParser& parser, VectorBuilder& into) {
    const TypeId id = parser.type_.id();
    ParseStatus status = ParseStatus::ok;
    if (id == TypeId::array && skip('[')) {
      status = read_items(']', [&] { return read(parser.children_[0], into.elements()); });
    } else if (id == TypeId::map && skip('{')) {
      status = read_items('}', [&] { return read_entry(parser.children_[0], into.elements()); });
    } else if (id == TypeId::tuple && skip(is_json_ ? '[' : '(')) {
      status = read_fields_in_order(parser, is_json_ ? ']' : ')', into);
    } else if (id == TypeId::tuple && is_json_ && skip('{')) {
      status = read_fields_by_name(parser, into);
    } else {
      const std::string_view token = take_token();
      const bool may_fit = !parser.type_.is_nested() || is_null(token) || (is_json_ && token.starts_with('"'));
      return may_fit ? read_token(parser, token, into) : ParseStatus::malformed;
    }
    if (status == ParseStatus::ok) into.end_row();
    return status;
  }

  std::string_view text_;
  bool is_json_;
  std::string unescaped_;
};

ParseStatus TextParser::parse_quoted(std::string_view text, VectorBuilder& into) const {
  return LiteralParser(text, false).read_all(*this, into);
}

ParseStatus TextParser::parse_json(std::string_view text, VectorBuilder& into) const {
  return LiteralParser(text, true).read_all(*this, into);
}

}  // namespace varve
