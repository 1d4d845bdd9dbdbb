// sql/ast/select.h: SELECT and the set operations over it.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "sql/ast/expression.h"

namespace varve::ast {

// name = value. true and false are 1 and 0, a bare word is a string, and DEFAULT is NULL.
struct Setting {
  std::string name;
  Value value;
};
using Settings = std::vector<Setting>;

struct TableName {
  std::string database;  // Empty for the current one.
  std::string table;
};

// A table, a table function or a subquery in FROM: exactly one of the first three is set.
struct TableSource {
  TableName name;
  ExpressionPtr function;
  QueryPtr subquery;
  std::string alias;
  std::vector<std::string> column_aliases;  // AS t (a, b).
  bool final = false;
  ExpressionPtr sample;  // A number, or divide(a, b).
  ExpressionPtr sample_offset;
};

enum class JoinKind { inner, left, right, full, cross, comma, paste };
enum class JoinStrictness { unspecified, all, any, semi, anti, asof };

struct Join {
  SourcePtr left;
  SourcePtr right;  // Always a TableSource.
  JoinKind kind = JoinKind::inner;
  JoinStrictness strictness = JoinStrictness::unspecified;
  bool global = false;
  bool natural = false;
  ExpressionPtr on;
  Expressions using_columns;
};

struct ArrayJoin {
  SourcePtr input;
  Expressions arrays;
  bool left = false;
};

// FROM, as a tree that leans left.
struct Source {
  std::variant<TableSource, Join, ArrayJoin> node;

  template <typename Node>
  const Node* as() const {
    return std::get_if<Node>(&node);
  }
};

// WITH name AS (query), or WITH expression AS alias: one of the two pointers is set.
struct WithItem {
  std::string name;
  std::vector<std::string> column_aliases;
  QueryPtr query;
  ExpressionPtr expression;
};

enum class Grouping { plain, rollup, cube, sets, all };

struct NamedWindow {
  std::string name;
  WindowPtr window;
};

// TOP and FETCH become `limit`, and DISTINCT ON (a) becomes LIMIT 1 BY a.
struct Select {
  std::vector<WithItem> with;
  bool recursive = false;
  bool distinct = false;
  Expressions columns;
  SourcePtr from;
  ExpressionPtr prewhere;
  ExpressionPtr where;
  Grouping grouping = Grouping::plain;
  Expressions group_by;
  std::vector<Expressions> grouping_sets;
  bool with_totals = false;
  ExpressionPtr having;
  std::vector<NamedWindow> windows;
  ExpressionPtr qualify;
  std::vector<OrderItem> order_by;
  bool order_by_all = false;               // The one item is then the identifier ALL, with the direction.
  std::optional<Expressions> interpolate;  // Each with the column that it fills as its alias. Empty for all columns.
  Expressions limit_by;
  ExpressionPtr limit_by_count;
  ExpressionPtr limit_by_offset;
  ExpressionPtr limit;
  ExpressionPtr offset;
  bool with_ties = false;
  Settings settings;
};

// Two or more queries under one operator, applied from left to right. INTERSECT binds tighter than the others.
// As in ClickHouse, a WITH on the first SELECT is meant for the later ones too; the parser leaves it where it stands.
struct SetOperation {
  enum class Kind { union_, intersect, except };
  enum class Mode { unspecified, all, distinct };
  Kind kind = Kind::union_;
  Mode mode = Mode::unspecified;
  std::vector<QueryPtr> inputs;
};

struct Query {
  std::variant<Select, SetOperation> node;

  template <typename Node>
  const Node* as() const {
    return std::get_if<Node>(&node);
  }
};

}  // namespace varve::ast
