// Expression::to_string(), for EXPLAIN and for error messages.
#include <algorithm>
#include <array>

#include "core/text/strings.h"
#include "core/text/write.h"
#include "expr/expression.h"
#include "expr/value_set.h"

namespace varve {
namespace {

constexpr size_t kMembersShown = 8;

// Empty for a function that is not written between its arguments.
std::string_view infix_of(const Expression& expression) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 15> kOperators = {{
      {"plus", " + "},
      {"minus", " - "},
      {"multiply", " * "},
      {"divide", " / "},
      {"modulo", " % "},
      {"equals", " = "},
      {"notEquals", " != "},
      {"less", " < "},
      {"lessOrEquals", " <= "},
      {"greater", " > "},
      {"greaterOrEquals", " >= "},
      {"and", " AND "},
      {"or", " OR "},
      {"like", " LIKE "},
      {"notLike", " NOT LIKE "},
  }};
  for (const auto& [name, symbol] : kOperators) {
    if (expression.is_call(name)) return symbol;
  }
  return {};
}

std::string describe_operand(const Expression& operand) {
  return infix_of(operand).empty() ? operand.to_string() : "(" + operand.to_string() + ")";
}

std::string describe_set(const ValueSet& set) {
  if (set.size() > kMembersShown) return fmt::format("{} values", set.size());
  const Vector members = set.members();
  std::vector<std::string> texts;
  texts.reserve(members.size());
  for (size_t row = 0; row < members.size(); ++row) texts.push_back(to_sql_literal(set.type(), members.value(row)));
  std::sort(texts.begin(), texts.end());
  return join(texts, ", ");
}

}  // namespace

std::string Expression::to_string() const {
  if (is_column()) return name().empty() ? fmt::format("#{}", column_id()) : name();
  if (is_constant()) return to_sql_literal(type(), value());
  if (set()) {
    return fmt::format("{} {} ({})", describe_operand(*arguments()[0]), is_call("in") ? "IN" : "NOT IN",
                       describe_set(*set()));
  }
  const std::string_view infix = infix_of(*this);
  std::vector<std::string> texts;
  for (const ExpressionPtr& argument : arguments()) {
    texts.push_back(infix.empty() ? argument->to_string() : describe_operand(*argument));
  }
  if (!infix.empty()) return join(texts, infix);
  if (is_call("CAST")) return fmt::format("CAST({} AS {})", texts[0], type().name());
  if (is_lambda()) return fmt::format("({}) -> {}", join({texts.data(), texts.size() - 1}, ", "), texts.back());
  return fmt::format("{}({})", name(), join(texts, ", "));
}

}  // namespace varve
