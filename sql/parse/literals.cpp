// Literals, query parameters and the values of settings.
#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <limits>

#include "core/text/ascii.h"
#include "core/text/escape.h"
#include "sql/parse/grammar.h"
#include "sql/printer.h"
#include "sql/set_changes.h"

namespace varve::sql {
namespace {

// `written` is a whole number token.
Value number_value(std::string_view written, bool negative) {
  std::string digits(written);
  std::erase(digits, '_');
  const char prefix = digits.size() > 2 && digits[0] == '0' ? ascii::lower(digits[1]) : '\0';
  const int base = prefix == 'x' ? 16 : prefix == 'b' ? 2 : 10;

  uint64_t integer = 0;
  const char* end = digits.data() + digits.size();
  const auto parsed = std::from_chars(digits.data() + (base == 10 ? 0 : 2), end, integer, base);
  if (parsed.ec == std::errc() && parsed.ptr == end) {
    if (!negative || integer == 0) return integer;
    if (integer <= uint64_t{1} << 63) return static_cast<int64_t>(-integer);
    return -static_cast<double>(integer);
  }
  if (base == 2) return {};
  const double real = std::strtod(digits.c_str(), nullptr);
  return negative ? -real : real;
}

std::optional<Value> accept_number(Cursor& in) {
  const bool negative = in.at("-");
  const size_t sign = negative || in.at("+") ? 1 : 0;
  Value value;
  if (in.at(TokenKind::number, sign)) {
    value = number_value(in.peek(sign).text, negative);
    if (value.is_null()) in.reject("a binary number has at most 64 digits");
  } else if (in.at_any({"INF", "INFINITY"}, sign)) {
    value = (negative ? -1 : 1) * std::numeric_limits<double>::infinity();
  } else if (in.at("NAN", sign)) {
    value = std::numeric_limits<double>::quiet_NaN();
  } else {
    return std::nullopt;
  }
  for (size_t i = 0; i <= sign; ++i) in.take();
  return value;
}

Value read_setting_value(Cursor& in);

// [a, b], (a, b) or {a: b}, after the opening bracket.
Value read_setting_list(Cursor& in, std::string_view closing) {
  const Cursor::Subtree subtree(in);
  Value::List items;
  while (!in.accept(closing)) {
    if (!items.empty()) in.expect(",");
    items.push_back(read_setting_value(in));
    if (closing != "}") continue;
    in.expect(":");
    items.back() = Value::List{items.back(), read_setting_value(in)};
  }
  in.add_level();
  return items;
}

Value read_setting_value(Cursor& in) {
  if (const ast::ExpressionPtr literal = accept_literal(in)) return literal->as<ast::Literal>()->value;
  if (in.accept("DEFAULT")) return {};
  if (in.at("{") && in.at(TokenKind::word, 1)) {
    const ast::ExpressionPtr parameter = read_parameter(in);
    if (parameter->as_call(kOpenParameter)) in.refuse("A view's parameter as the value of a setting");
    return parameter->as<ast::Function>()->arguments[0]->as<ast::Literal>()->value;
  }
  if (in.accept("[")) return read_setting_list(in, "]");
  if (in.accept("(")) return read_setting_list(in, ")");
  if (in.accept("{")) return read_setting_list(in, "}");
  if (in.at_name() && in.at("(", 1)) in.refuse("A function as the value of a setting");
  return in.name("the value of the setting");
}

// A string gives its content, and any other value its spelling, which the type of each use then reads.
Value read_parameter_text(Cursor& in) {
  in.expect("=");
  const size_t begin = in.offset();
  const Value value = read_setting_value(in);
  return value.is<std::string>() ? value : Value(in.text().substr(begin, in.taken_end() - begin));
}

}  // namespace

ast::ExpressionPtr accept_literal(Cursor& in) {
  if (in.at(TokenKind::string)) return ast::make_literal(unquote(in.take()));
  if (const auto number = accept_number(in)) return ast::make_literal(*number);
  if (!in.at_any({"NULL", "TRUE", "FALSE"})) return nullptr;
  ast::Literal literal;
  if (!in.at("NULL")) literal = {Value(uint64_t{in.at("TRUE")}), true};
  in.take();
  return ast::make_expression({std::move(literal)});
}

ast::ExpressionPtr read_parameter(Cursor& in) {
  in.expect("{");
  const std::string name = in.name("the name of a parameter");
  in.expect(":");
  const ast::DataTypePtr type = read_type(in);
  in.expect("}");

  const Type resolved = resolve_type(*type);
  if (in.is_open_parameter(name)) {
    ast::Expressions operands{ast::make_literal(name), ast::make_literal(to_sql(*type))};
    return in.operation(kOpenParameter, std::move(operands));
  }
  const std::string& text = in.parameter(name);
  Value value;
  if (resolved.is_nested()) {
    value = text;  // Its strings are quoted, and the cast unescapes them.
  } else if (!resolved.is_nullable() || text != "\\N") {
    std::string bytes;
    append_unescaped(text, bytes);
    value = std::move(bytes);
  }
  return in.call("_CAST", {ast::make_literal(std::move(value)), ast::make_literal(to_sql(*type))});
}

uint64_t read_unsigned(Cursor& in) {
  const Value value = in.at(TokenKind::number) ? number_value(in.peek().text, false) : Value();
  if (!value.is<uint64_t>()) in.fail("a whole number");
  in.take();
  return value.as<uint64_t>();
}

ast::Setting read_setting(Cursor& in) {
  std::string name = read_dotted_name(in, "the name of a setting");
  if (name == kParameterPrefix) in.reject("param_ must be followed by the name of a parameter");
  if (name.starts_with(kParameterPrefix)) return {std::move(name), read_parameter_text(in)};
  return {std::move(name), in.accept("=") ? read_setting_value(in) : Value(uint64_t{1})};
}

ast::Settings read_settings(Cursor& in) {
  ast::Settings settings;
  do {
    settings.push_back(read_setting(in));
  } while (accept_comma_within_command(in));
  return settings;
}

}  // namespace varve::sql
