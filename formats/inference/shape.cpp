#include "formats/inference/shape.h"

#include <algorithm>
#include <utility>

#include "core/text/ascii.h"
#include "core/text/escape.h"
#include "core/text/parse_number.h"
#include "core/text/parse_time.h"
#include "core/text/strings.h"

namespace varve {
namespace {

using Kind = Shape::Kind;

constexpr size_t kMaxDepth = 32;
constexpr unsigned kTimeScale = 9;
constexpr TextRules kStrictRules{.everyday_spellings = false};

std::optional<Shape> shape_of_word(std::string_view word) {
  if (word == "true" || word == "false") return Shape{Kind::boolean};
  if (int64_t value = 0; parse_integer(word, kStrictRules, value) == ParseStatus::ok) {
    return Shape{.kind = Kind::integer, .has_negative = value < 0};
  }
  if (uint64_t value = 0; parse_integer(word, kStrictRules, value) == ParseStatus::ok) {
    return Shape{.kind = Kind::integer, .exceeds_int64 = true};
  }
  if (Int128 value = 0; parse_integer(word, kStrictRules, value) == ParseStatus::ok) {
    return Shape{.kind = Kind::integer, .needs_int128 = true};
  }
  double value = 0;
  return parse_float(word, kStrictRules, value) == ParseStatus::ok ? std::optional(Shape{Kind::real}) : std::nullopt;
}

// As numbers, 0123, 12e4 and the telephone number +46701234567 would lose their spelling.
bool looks_like_code(std::string_view text) {
  constexpr size_t kShortestTelephoneNumber = 8;
  if (text[0] == '+' && text.size() >= kShortestTelephoneNumber && std::ranges::all_of(text.substr(1), ascii::is_digit))
    return true;
  return (text.size() > 1 && text[0] == '0' && ascii::is_digit(text[1])) ||
         (!ascii::is_letter(text[0]) && text.find_first_of("eE") != std::string_view::npos);
}

bool is_settled(const Shape& shape) {
  return shape.kind != Kind::unknown && shape.kind != Kind::mixed && std::ranges::all_of(shape.children, is_settled);
}

Type composite_type(const Shape& shape, ValueSyntax syntax) {
  std::vector<Type> fields;
  std::vector<std::string> names;
  for (const auto& [name, position] : shape.child_by_name) {
    names.push_back(name);
    fields.push_back(shape.children[position].type(syntax));
  }
  if (shape.kind == Kind::object) return Type::tuple(std::move(fields), std::move(names));
  for (const Shape& child : shape.children) fields.push_back(child.type(syntax));
  if (shape.kind == Kind::array) return Type::array(fields[0]);
  return shape.kind == Kind::map ? Type::map(fields[0].plain(), fields[1]) : Type::tuple(std::move(fields));
}

Type scalar_type(const Shape& shape) {
  switch (shape.kind) {
    case Kind::boolean: return TypeId::boolean;
    case Kind::integer:
      if (shape.needs_int128 || (shape.exceeds_int64 && shape.has_negative)) return TypeId::int128;
      return shape.exceeds_int64 ? TypeId::uint64 : TypeId::int64;
    case Kind::real: return TypeId::float64;
    case Kind::date: return TypeId::date;
    case Kind::datetime: return TypeId::datetime;
    case Kind::datetime64: return Type::datetime64(kTimeScale, "");
    default: return TypeId::string;
  }
}

// Each read_ function merges one value into a shape, and is false for text that is not well formed.
class LiteralScanner {
 public:
  LiteralScanner(std::string_view& text, ValueSyntax syntax) : text_(text), syntax_(syntax) {}

  bool read_value(Shape& into, size_t depth) {
    Shape value;
    if (depth > kMaxDepth || !(read_nested(value, depth + 1) || (value.kind == Kind::unknown && read_scalar(value)))) {
      return false;
    }
    into.merge(value, syntax_);
    return true;
  }

 private:
  void skip_spaces() {
    while (!text_.empty() && ascii::is_space(text_[0])) text_.remove_prefix(1);
  }

  bool skip(char letter) {
    skip_spaces();
    if (!text_.starts_with(letter)) return false;
    text_.remove_prefix(1);
    return true;
  }

  std::string_view take(size_t size) { return std::exchange(text_, text_.substr(size)).substr(0, size); }

  // Its contents, with their escapes.
  std::optional<std::string_view> take_string() {
    skip_spaces();
    if (!text_.starts_with(syntax_ == ValueSyntax::json ? '"' : '\'')) return std::nullopt;
    const size_t size = quoted_size(text_);
    return size == std::string_view::npos ? std::nullopt : std::optional(take(size).substr(1, size - 2));
  }

  bool read_scalar(Shape& value) {
    if (const std::optional<std::string_view> text = take_string()) {
      value = shape_of_string(*text);
      return true;
    }
    const std::string_view word = take(std::min(text_.find_first_of(",:)]} \t\r\n"), text_.size()));
    value = shape_of_word(word).value_or(Shape());
    return value.kind != Kind::unknown || equals_ignoring_case(word, "null");
  }

  template <typename ReadItem>
  bool read_items(char closing, const ReadItem& read_item) {
    while (!skip(closing)) {
      if (!read_item()) return false;
      if (!skip(',')) return skip(closing);
    }
    return true;
  }

  bool read_member(Shape& object, size_t depth) {
    const std::optional<std::string_view> key = take_string();
    std::string name;
    return key && append_json_unescaped(*key, name) && skip(':') && read_value(object.member(name), depth);
  }

  // Leaves the kind unknown if no bracket opens here.
  bool read_nested(Shape& value, size_t depth) {
    std::vector<Shape>& children = value.children;
    if (skip('[')) {
      value.kind = Kind::array;
      children.resize(1);
      return read_items(']', [&] { return read_value(children[0], depth); });
    }
    if (syntax_ == ValueSyntax::sql && skip('(')) {
      value.kind = Kind::tuple;
      return read_items(')', [&] { return read_value(children.emplace_back(), depth); }) && !children.empty();
    }
    if (!skip('{')) return false;
    value.kind = syntax_ == ValueSyntax::json ? Kind::object : Kind::map;
    if (value.kind == Kind::object) return read_items('}', [&] { return read_member(value, depth); });
    children.resize(2);
    return read_items('}',
                      [&] { return read_value(children[0], depth) && skip(':') && read_value(children[1], depth); });
  }

  std::string_view& text_;
  const ValueSyntax syntax_;
};

}  // namespace

void Shape::merge(const Shape& other, ValueSyntax syntax) {
  if (other.kind == Kind::unknown) return;
  const auto both_within = [&](Kind first, Kind last) {
    return std::min(kind, other.kind) >= first && std::max(kind, other.kind) <= last;
  };
  const Kind least_number = syntax == ValueSyntax::json ? Kind::boolean : Kind::integer;
  if (kind == Kind::unknown) {
    *this = other;
  } else if (both_within(least_number, Kind::real) || both_within(Kind::date, Kind::string)) {
    kind = std::max(kind, other.kind);
    has_negative |= other.has_negative;
    exceeds_int64 |= other.exceeds_int64;
    needs_int128 |= other.needs_int128;
  } else if (both_within(Kind::object, Kind::object)) {
    std::vector<const std::string*> names(other.children.size());  // New members keep the order they were written in.
    for (const auto& [name, position] : other.child_by_name) names[position] = &name;
    for (size_t i = 0; i < names.size(); ++i) member(*names[i]).merge(other.children[i], syntax);
  } else if (kind == other.kind && children.size() == other.children.size()) {
    for (size_t i = 0; i < children.size(); ++i) children[i].merge(other.children[i], syntax);
  } else {
    *this = {Kind::mixed};
  }
}

Shape& Shape::member(const std::string& name) {
  const auto [entry, is_new] = child_by_name.try_emplace(name, children.size());
  return is_new ? children.emplace_back() : children[entry->second];
}

Type Shape::type(ValueSyntax syntax) const {
  // Any JSON value can be read as a String, but inside a SQL literal only a quoted one can.
  const bool is_composite = !children.empty() && (syntax == ValueSyntax::json || is_settled(*this));
  return is_composite ? composite_type(*this, syntax) : scalar_type(*this).nullable();
}

Shape shape_of_string(std::string_view text) {
  constexpr size_t kDateSize = 10;
  uint64_t year = 0;
  const bool starts_as_date =
      text.size() > 4 && parse_digits(text.substr(0, 4), year) && (text[4] == '-' || text[4] == '/');
  WrittenTime time;
  if (!starts_as_date || parse_time(text, kStrictRules, time) != ParseStatus::ok || time.is_partial) {
    return {Kind::string};
  }
  const TimeZone& zone = TimeZone::server();
  if (text.size() <= kDateSize && std::in_range<uint16_t>(day_of_seconds(time.local_seconds))) return {Kind::date};
  if (text.find('.') == std::string_view::npos && std::in_range<uint32_t>(time.instant(zone))) return {Kind::datetime};
  return {time.ticks(zone, kTimeScale) ? Kind::datetime64 : Kind::string};
}

Shape shape_of_field(std::string_view text) {
  if (text.starts_with('[') || text.starts_with('(') || text.starts_with('{')) {
    const std::optional<Shape> literal = take_literal_shape(text, ValueSyntax::sql);
    return literal && text.empty() ? *literal : Shape{Kind::string};
  }
  const std::optional<Shape> word = text.empty() || looks_like_code(text) ? std::nullopt : shape_of_word(text);
  return word ? *word : shape_of_string(text);
}

std::optional<Shape> take_literal_shape(std::string_view& text, ValueSyntax syntax) {
  Shape shape;
  return LiteralScanner(text, syntax).read_value(shape, 0) ? std::optional(std::move(shape)) : std::nullopt;
}

}  // namespace varve
