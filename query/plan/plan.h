// query/plan/plan.h: a query as a tree of steps, which the analyzer makes, rules rewrite and build() turns into
// sources.
//
// A column is an Expression of the kind `column`, whose id is unique in the query, so moving a step never renumbers
// anything. A step gives all the columns of its inputs and those that it defines, unless it says "gives only". No step
// drops columns: build() carries only those that a later step reads.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "core/vector/chunk.h"
#include "core/vector/sort.h"
#include "expr/expression.h"
#include "query/operators/join.h"
#include "query/operators/window.h"

namespace varve {
class Table;
class TopBound;
struct QueryContext;
}  // namespace varve

namespace varve::plan {

class ShardWork;

using ColumnSet = std::set<ColumnId>;

// A column and the expression that gives it its value. The two may be the same column.
struct Definition {
  ExpressionPtr column;
  ExpressionPtr value;
};
using Definitions = std::vector<Definition>;

struct SortColumn {
  ExpressionPtr column;
  SortOrder order;
};

struct ScannedColumn {
  ExpressionPtr column;
  std::string name;
  bool length_only = false;
};

// Drops the rows whose `value` a later join will not find, if the join's other side turns out to have few rows.
struct KeyFilter {
  ExpressionPtr value;
  std::shared_ptr<KeySet> keys;
  size_t most_rows = 0;
};

struct Scan {
  std::string database;  // Empty for a table function.
  std::string name;
  std::shared_ptr<const Table> table;
  std::shared_ptr<const QueryContext> context;
  std::vector<ScannedColumn> columns;
  bool final = false;
  ExpressionPtr prewhere;  // Under FINAL, only the rows that meet it are combined.
  ExpressionPtr filter;
  std::shared_ptr<const TopBound> bound;
  ExpressionPtr bound_column;
  ExpressionPtr second_bound_column;  // May be null.
  std::vector<KeyFilter> key_filters;
};

// Rows that are known while planning.
struct Values {
  Expressions columns;
  std::vector<Chunk> chunks;
};

// The rows that the shards of a table give, each after steps of its own. See query/plan/sharding/shards.h.
struct Gather {
  Expressions columns;
  std::shared_ptr<const ShardWork> work;
};

struct Filter {
  ExpressionPtr condition;
};

// Its definitions do not read one another.
struct Compute {
  Definitions definitions;
};

struct AggregateDefinition {
  ExpressionPtr column;
  std::string name;
  std::vector<Value> parameters;
  Expressions arguments;
  AggregateFunctionPtr function;
};

// Gives only its keys and calls.
struct Aggregate {
  Definitions keys;
  std::vector<AggregateDefinition> calls;
};

// Repeats each row once for each of `copies`, which holds values for `columns`. For ROLLUP, CUBE and GROUPING SETS.
struct Repeat {
  Expressions columns;
  std::vector<Expressions> copies;
};

// Passes its input on, and merges the aggregate states of the rows that meet `condition` into the totals row.
// Each of `merges` has the column of the aggregate that it sums up.
struct Totals {
  std::vector<AggregateDefinition> merges;
  ExpressionPtr condition;
  std::shared_ptr<std::vector<Chunk>> row = std::make_shared<std::vector<Chunk>>();  // Filled when the step starts.
};

// Gives only its keys, in the order of their first appearance.
struct Distinct {
  Expressions keys;
};

// Later steps want only so many rows from the start of each group, and `key` is the first that orders a group's rows.
struct Contenders {
  Expressions group_by;
  SortColumn key;
  size_t places = 0;
};

struct Sort {
  std::vector<SortColumn> keys;
  std::optional<size_t> top;  // Only so many rows are wanted.
  std::shared_ptr<TopBound> bound;
  std::optional<Contenders> contenders;
};

struct Limit {
  size_t offset = 0;
  size_t count = SIZE_MAX;
  std::vector<SortColumn> ties;

  size_t end() const { return count > SIZE_MAX - offset ? SIZE_MAX : offset + count; }
};

struct LimitBy {
  Expressions keys;
  size_t offset = 0;
  size_t count = 1;
};

struct FillColumn {
  SortColumn key;
  ExpressionPtr next;  // Of the key's column. Null without WITH FILL.
  std::optional<Value> from;
  std::optional<Value> to;
};

struct Fill {
  std::vector<FillColumn> keys;
  Definitions interpolations;  // Each sets a column of an added row from the row before.
  size_t rows_wanted = SIZE_MAX;
};

// Gives only `columns`. `values` holds their values for each input.
struct Union {
  Expressions columns;
  std::vector<Expressions> values;
};

// Each definition's column is the element of its value, which is an array or a map.
struct ArrayJoin {
  Definitions arrays;
  bool keep_empty = false;
};

// The two sides have the same type.
struct JoinKey {
  ExpressionPtr left;
  ExpressionPtr right;
};

// The inequality of an ASOF join, as in AsofCondition.
struct ClosestKey {
  JoinKey key;
  bool right_is_later = false;
  bool strict = false;
};

// A side without a match is padded with its types' defaults. A cross join is an inner one without keys.
struct Join {
  JoinKind kind = JoinKind::inner;
  JoinStrictness strictness = JoinStrictness::all;
  std::vector<JoinKey> keys;
  std::optional<ClosestKey> closest;
  Expressions conditions;  // What else a pair of rows must meet to match.
  KeySets left_key_sets;   // For the key filters of the scans on the other side.
  KeySets right_key_sets;

  bool pads_left() const { return kind == JoinKind::right || kind == JoinKind::full; }
  bool pads_right() const { return kind == JoinKind::left || kind == JoinKind::full; }

  // Whether what it gives for one left row is the same whatever other left rows there are, and it gives nothing else.
  bool treats_left_rows_apart() const {
    return !pads_left() && (kind != JoinKind::inner || strictness != JoinStrictness::any);
  }
};

struct WindowDefinition {
  ExpressionPtr column;
  Expressions arguments;
  WindowFunctionPtr function;
  WindowFrame frame;
};

// Its keys and arguments are columns.
struct Window {
  Expressions partition_by;
  std::vector<SortColumn> order_by;
  std::vector<WindowDefinition> calls;
  std::optional<Contenders> contenders;
};

// The root of every plan. Gives the query's result.
struct Output {
  Expressions values;
};

using Step = std::variant<Scan, Values, Gather, Filter, Compute, Aggregate, Repeat, Totals, Distinct, Sort, Limit,
                          LimitBy, Fill, Union, ArrayJoin, Join, Window, Output>;

struct Node;
using NodePtr = std::unique_ptr<Node>;

struct Node {
  Node(Step step, std::vector<NodePtr> inputs);  // Throws TOO_DEEP_SUBQUERIES, so that a pass over a plan may recurse.
  ~Node();

  template <typename Kind>
  Kind* as() {
    return std::get_if<Kind>(&step);
  }
  template <typename Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&step);
  }
  Node& input() const { return *inputs[0]; }

  Step step;
  std::vector<NodePtr> inputs;
  size_t depth = 1;  // When it was made.
};

NodePtr make_node(Step step, NodePtr input = nullptr, NodePtr second_input = nullptr);

// Puts `step` on top of `node`.
void add_step(NodePtr& node, Step step);

// Makes the new columns of one query.
class ColumnMaker {
 public:
  // Spelling out what each computed column holds takes time, and only EXPLAIN shows it.
  explicit ColumnMaker(bool describes_values) : describes_values_(describes_values) {}

  ExpressionPtr make(Type type, std::string label) {
    return make_column(next_id_++, std::move(type), std::move(label));
  }

  ColumnId next_id() const { return next_id_; }  // Ids ascend.
  // A column for `value`, which is `value` itself if that is a column.
  Definition define(ExpressionPtr value);

  // Throws if there is no such function for these arguments. Without a label, its column is given one.
  AggregateDefinition aggregate(std::string name, std::vector<Value> parameters, Expressions arguments,
                                std::string label = {});

 private:
  const bool describes_values_;
  ColumnId next_id_ = 0;
};

}  // namespace varve::plan
