// sql/ast/expression.h: scalar expressions and data types, as written.
//
// Operators and special syntax become calls, under ClickHouse's names:
//
//   a + b, -a, a DIV b, a || b     plus, negate, intDiv, concat (and, or and concat take any number of arguments)
//   a IN (1, 2), a NOT LIKE b      in(a, tuple(1, 2)), notLike; also notIn, globalIn, globalNotIn, ilike, notILike
//   a BETWEEN b AND c              and(greaterOrEquals(a, b), lessOrEquals(a, c))
//   [a], (a, b), a[1], a.1         array, tuple, arrayElement, tupleElement; literals are only ever scalars
//   CASE WHEN, CASE a WHEN, ? :    multiIf, caseWithExpression (both always with their ELSE), if
//   CAST(a AS T), a::T             CAST(a, 'T')
//   INTERVAL 1 DAY, DATE 'x'       toIntervalDay(1), toDate('x')
//   count(*), sum(DISTINCT a)      count(), sumDistinct(a)
//   sum(a) FILTER (WHERE b)        sumIf(a, b)
//   EXISTS (SELECT ...)            exists(subquery)
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/types/value.h"
#include "sql/ast/fwd.h"

namespace varve::ast {

// NULL, a string, a double, a uint64_t, or an int64_t if negative. An integer past 64 bits is a double.
struct Literal {
  Value value;
  bool is_bool = false;  // Written true or false; the value is 1 or 0.
};

// a, or table.a, or database.table.a.field.
struct Identifier {
  std::vector<std::string> parts;

  std::string full_name() const;  // The parts, joined by dots.
};

enum class NullsAction { unspecified, respect, ignore };

// name(parameters)(arguments) OVER window. The name is in the case that it was written in.
struct Function {
  std::string name;
  Expressions arguments = {};
  Expressions parameters = {};
  WindowPtr window = {};
  NullsAction nulls = NullsAction::unspecified;
  bool is_operator = false;  // Written as a + b and not as plus(a, b). Changes only how it is printed.
};

// (x, y) -> body.
struct Lambda {
  std::vector<std::string> parameters;
  ExpressionPtr body;
};

struct Subquery {
  QueryPtr query;
};

// What follows an asterisk: EXCEPT (a, b), EXCEPT 'pattern', REPLACE (a + 1 AS a) or APPLY (f).
struct ColumnTransformer {
  enum class Kind { except, replace, apply };
  Kind kind = Kind::except;
  bool strict = false;
  // EXCEPT: identifiers, or one string. REPLACE: expressions whose aliases name the columns.
  // APPLY: one Lambda, or one Function without arguments.
  Expressions arguments;
};

// *, table.*, COLUMNS('pattern') or COLUMNS(a, b).
struct Asterisk {
  std::vector<std::string> qualifier;
  std::optional<std::string> pattern;
  Expressions columns;
  std::vector<ColumnTransformer> transformers;
};

struct Expression {
  std::variant<Literal, Identifier, Function, Lambda, Subquery, Asterisk> node;
  std::string alias = {};

  // Null if the node is of another kind.
  template <typename Node>
  const Node* as() const {
    return std::get_if<Node>(&node);
  }
  // Null unless this is a call of `name`.
  const Function* as_call(std::string_view name) const;
};

struct OrderItem {
  ExpressionPtr expression;
  bool descending = false;
  std::optional<bool> nulls_first;
  std::string collation;
  bool with_fill = false;
  ExpressionPtr fill_from;
  ExpressionPtr fill_to;
  ExpressionPtr fill_step;
  ExpressionPtr fill_staleness;
};

struct FrameBound {
  enum class Kind { unbounded_preceding, preceding, current_row, following, unbounded_following };
  Kind kind = Kind::current_row;
  ExpressionPtr offset;  // Of preceding and following.
};

struct Frame {
  enum class Unit { rows, range, groups };
  Unit unit = Unit::range;
  FrameBound begin;
  FrameBound end;
};

// OVER (base PARTITION BY ... ORDER BY ... frame). OVER w has only a base.
struct Window {
  std::string base;
  Expressions partition_by;
  std::vector<OrderItem> order_by;
  std::optional<Frame> frame;
};

// One argument of a data type. It has either a type or a value.
struct TypeArgument {
  std::string name;     // A tuple's field, or an enum's member when `value` is set and `is_member`.
  DataTypePtr type;     // Also the function of an AggregateFunction, with its parameters as arguments.
  ExpressionPtr value;  // 3, 'UTC'.
  bool is_member = false;
};

struct DataType {
  std::string name;
  std::vector<TypeArgument> arguments = {};
};

ExpressionPtr make_expression(Expression expression);
ExpressionPtr make_literal(Value value);
ExpressionPtr make_identifier(std::string name);
ExpressionPtr make_call(std::string name, Expressions arguments);
ExpressionPtr with_alias(const ExpressionPtr& expression, std::string alias);  // An empty alias removes it.

// The direct children are a call's parameters, arguments and window keys, and a lambda's body; not a subquery's
// insides.
void for_each_child(const Expression& expression, const std::function<void(const ExpressionPtr&)>& visit);

// `expression` with each direct child replaced. Returns the same pointer if no child changed.
ExpressionPtr map_children(const ExpressionPtr& expression,
                           const std::function<ExpressionPtr(const ExpressionPtr&)>& replace);

}  // namespace varve::ast
