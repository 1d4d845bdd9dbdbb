// CASE, INTERVAL, and the calls that have keywords among their arguments. Each becomes an ordinary call.
#include <algorithm>
#include <charconv>

#include "core/text/strings.h"
#include "sql/parse/grammar.h"

namespace varve::sql {
namespace {

using ast::ExpressionPtr;

struct Unit {
  std::string_view name;           // As in toIntervalDay.
  std::string_view abbreviations;  // In lower case, between spaces.
  std::string_view extractor;      // The function for EXTRACT.
};

constexpr Unit kUnits[] = {
    {"Nanosecond", "ns", "toNanosecond"},   {"Microsecond", "mcs", "toMicrosecond"},
    {"Millisecond", "ms", "toMillisecond"}, {"Second", "ss s", "toSecond"},
    {"Minute", "mi n", "toMinute"},         {"Hour", "hh h", "toHour"},
    {"Day", "dd d", "toDayOfMonth"},        {"Week", "wk ww", "toISOWeek"},
    {"Month", "mm m", "toMonth"},           {"Quarter", "qq q", "toQuarter"},
    {"Year", "yyyy yy", "toYear"},
};

const Unit* find_unit(std::string_view written) {
  const std::string word = to_lower(written);
  for (const Unit& unit : kUnits) {
    const std::string name = to_lower(unit.name);
    const auto abbreviations = split(unit.abbreviations, ' ');
    if (word == name || word == name + "s" || word == "sql_tsi_" + name) return &unit;
    if (std::find(abbreviations.begin(), abbreviations.end(), word) != abbreviations.end()) return &unit;
  }
  return nullptr;
}

const Unit* peek_unit(Cursor& in, size_t ahead = 0) {
  return in.at(TokenKind::word, ahead) ? find_unit(in.peek(ahead).text) : nullptr;
}

const Unit& read_unit(Cursor& in) {
  const Unit* unit = peek_unit(in);
  if (!unit) in.fail("a unit of time, such as DAY");
  in.take();
  return *unit;
}

ExpressionPtr make_interval(Cursor& in, const Unit& unit, ExpressionPtr count) {
  return in.call(fmt::format("toInterval{}", unit.name), {std::move(count)});
}

// '1 day' or '1 day 2 hours'.
ExpressionPtr read_interval_text(Cursor& in) {
  const std::string text = unquote(in.peek());
  auto words = split(text, ' ');
  std::erase(words, "");
  ast::Expressions intervals;
  for (size_t i = 0; i + 1 < words.size(); i += 2) {
    int64_t count = 0;
    const char* end = words[i].data() + words[i].size();
    const auto parsed = std::from_chars(words[i].data() + (words[i][0] == '+' ? 1 : 0), end, count);
    const Unit* unit = find_unit(words[i + 1]);
    if (!unit || parsed.ec != std::errc() || parsed.ptr != end) break;
    intervals.push_back(
        make_interval(in, *unit, ast::make_literal(count < 0 ? Value(count) : Value(static_cast<uint64_t>(count)))));
  }
  if (words.empty() || intervals.size() * 2 != words.size()) in.fail("an interval such as '2 days'");
  in.take();
  return intervals.size() == 1 ? intervals[0] : in.call("tuple", std::move(intervals));
}

ExpressionPtr read_interval(Cursor& in) {
  in.take();
  const bool has_unit = in.at(TokenKind::string) && unquote(in.peek()).find(' ') != std::string::npos;
  if (has_unit) return read_interval_text(in);
  ExpressionPtr count = read_aliased(in);
  return make_interval(in, read_unit(in), std::move(count));
}

ExpressionPtr read_case(Cursor& in) {
  in.take();
  ast::Expressions arguments;
  const bool has_subject = !in.at("WHEN");
  if (has_subject) arguments.push_back(read_aliased(in));
  in.expect("WHEN");
  do {
    arguments.push_back(read_aliased(in));
    in.expect("THEN");
    arguments.push_back(read_aliased(in));
  } while (in.accept("WHEN"));
  arguments.push_back(in.accept("ELSE") ? read_aliased(in) : ast::make_literal({}));
  in.expect("END");
  return in.call(has_subject ? "caseWithExpression" : "multiIf", std::move(arguments));
}

// Whether the keyword that is next has an operand after it, and so is not the name of a column.
bool has_operand_after(Cursor& in) {
  return in.at(TokenKind::number, 1) || in.at(TokenKind::string, 1) || in.at_any({"(", "-", "+", "{", "NOT"}, 1) ||
         (at_bare_alias(in, 1) && !in.at_any({"ASC", "DESC", "THEN", "ELSE", "END"}, 1));
}

// The functions below begin after the opening bracket, and take the closing one.

// Arguments that are separated by commas, or else by `keywords` in that order.
ast::Expressions read_separated(Cursor& in, std::initializer_list<std::string_view> keywords) {
  ast::Expressions arguments;
  if (in.accept(")")) return arguments;
  const auto* keyword = keywords.begin();
  while (true) {
    arguments.push_back(read_column(in));
    if (in.accept(",")) continue;
    if (keyword == keywords.end() || !in.accept(*keyword)) break;
    ++keyword;
  }
  in.expect(")");
  return arguments;
}

ExpressionPtr read_cast(Cursor& in, std::string_view /*name*/) {
  ExpressionPtr value = read_expression(in);
  const size_t alias_at = in.at("AS") ? 1 : 0;
  if (in.at_name(alias_at) && in.at_any({"AS", ","}, alias_at + 1) && (alias_at == 1 || at_bare_alias(in))) {
    value = ast::with_alias(value, accept_alias(in));
  }
  ExpressionPtr cast;
  if (in.accept("AS")) {
    cast = make_cast(in, std::move(value), *read_type(in));
  } else {
    in.expect(",");
    cast = in.call("CAST", {std::move(value), read_column(in)});
  }
  in.expect(")");
  return cast;
}

ExpressionPtr read_extract(Cursor& in, std::string_view name) {
  static constexpr Keyword<std::string_view> kFields[] = {{"EPOCH FROM", "toUnixTimestamp"},
                                                          {"DOY FROM", "toDayOfYear"},
                                                          {"ISODOW FROM", "toDayOfWeek"},
                                                          {"ISOYEAR FROM", "toISOYear"}};
  if (!in.at("FROM", 1)) return in.call(name, read_separated(in, {}));
  std::optional<std::string_view> function = in.accept(kFields);
  if (!function) {
    function = read_unit(in).extractor;
    in.expect("FROM");
  }
  ExpressionPtr value = read_column(in);
  in.expect(")");
  return in.call(*function, {std::move(value)});
}

ExpressionPtr read_substring(Cursor& in, std::string_view /*name*/) {
  return in.call("substring", read_separated(in, {"FROM", "FOR"}));
}

ExpressionPtr read_overlay(Cursor& in, std::string_view name) {
  return in.call(name, read_separated(in, {"PLACING", "FROM", "FOR"}));
}

ExpressionPtr read_position(Cursor& in, std::string_view /*name*/) {
  ast::Expressions arguments = read_separated(in, {});
  const ast::Function* needle_in = arguments.size() == 1 ? arguments[0]->as_call("in") : nullptr;
  if (needle_in && needle_in->is_operator)
    return in.call("position", {needle_in->arguments[1], needle_in->arguments[0]});
  return in.call("position", std::move(arguments));
}

ExpressionPtr read_trim(Cursor& in, std::string_view name) {
  static constexpr Keyword<std::string_view> kSides[] = {
      {"BOTH", "trimBoth"}, {"LEADING", "trimLeft"}, {"TRAILING", "trimRight"}};
  if (equals_ignoring_case(name, "ltrim")) return in.call("trimLeft", read_until(in, ")"));
  if (equals_ignoring_case(name, "rtrim")) return in.call("trimRight", read_until(in, ")"));
  const auto side = in.at_any({",", ")"}, 1) ? std::nullopt : in.accept(kSides);
  if (!side) return in.call("trimBoth", read_until(in, ")"));
  ast::Expressions arguments;
  if (!in.at("FROM")) arguments.push_back(read_column(in));
  in.expect("FROM");
  arguments.insert(arguments.begin(), read_column(in));
  in.expect(")");
  return in.call(*side, std::move(arguments));
}

// dateAdd(DAY, 1, date) or dateAdd(date, INTERVAL 1 DAY), and likewise dateSub.
ExpressionPtr read_date_shift(Cursor& in, std::string_view name) {
  const std::string_view function = to_lower(name).ends_with("add") ? "plus" : "minus";
  ast::Expressions arguments = read_separated(in, {});
  if (arguments.size() == 2) return in.operation(function, std::move(arguments));
  if (arguments.size() == 3) {
    const auto* word = arguments[0]->as<ast::Identifier>();
    const auto* text = arguments[0]->as<ast::Literal>();
    const Unit* unit = word ? find_unit(word->full_name()) : nullptr;
    if (text && text->value.is<std::string>()) unit = find_unit(text->value.string());
    if (unit) return in.operation(function, {arguments[2], make_interval(in, *unit, arguments[1])});
  }
  in.reject(fmt::format("{} takes a unit of time, a number and a date, or a date and an interval", name));
}

ExpressionPtr read_date_diff(Cursor& in, std::string_view /*name*/) {
  const bool bare_unit = peek_unit(in) && in.at(",", 1);
  const std::string unit = bare_unit ? to_lower(read_unit(in).name) : "";
  if (bare_unit) in.expect(",");
  ast::Expressions arguments = read_separated(in, {});
  if (bare_unit) arguments.insert(arguments.begin(), ast::make_literal(unit));
  return in.call("dateDiff", std::move(arguments));
}

constexpr Keyword<ExpressionPtr (*)(Cursor&, std::string_view)> kSpecialCalls[] = {
    {"CAST", read_cast},
    {"EXTRACT", read_extract},
    {"SUBSTRING", read_substring},
    {"OVERLAY", read_overlay},
    {"POSITION", read_position},
    {"TRIM", read_trim},
    {"LTRIM", read_trim},
    {"RTRIM", read_trim},
    {"DATEADD", read_date_shift},
    {"DATE_ADD", read_date_shift},
    {"TIMESTAMPADD", read_date_shift},
    {"TIMESTAMP_ADD", read_date_shift},
    {"DATESUB", read_date_shift},
    {"DATE_SUB", read_date_shift},
    {"TIMESTAMPSUB", read_date_shift},
    {"TIMESTAMP_SUB", read_date_shift},
    {"DATEDIFF", read_date_diff},
    {"DATE_DIFF", read_date_diff},
    {"TIMESTAMPDIFF", read_date_diff},
    {"TIMESTAMP_DIFF", read_date_diff},
};

}  // namespace

ExpressionPtr accept_special_form(Cursor& in) {
  if (in.at("CASE") && (has_operand_after(in) || in.at("[", 1))) return read_case(in);
  if (in.at("INTERVAL") && has_operand_after(in)) return read_interval(in);
  if (in.at_any({"DATE", "TIMESTAMP"}) && in.at(TokenKind::string, 1)) {
    const bool is_date = in.at("DATE");
    in.take();
    return in.call(is_date ? "toDate" : "toDateTime", {accept_literal(in)});
  }
  if (in.at("EXISTS (")) {
    in.take();
    return read_call(in, "exists");
  }
  for (const auto& [word, read] : kSpecialCalls) {
    if (!in.at(word) || !in.at("(", 1)) continue;
    const Cursor::Subtree subtree(in);
    const std::string_view name = in.take().text;
    in.take();
    return read(in, name);
  }
  return nullptr;
}

}  // namespace varve::sql
