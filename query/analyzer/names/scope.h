// query/analyzer/names/scope.h: what the names in one SELECT mean.
//
// As in ClickHouse, an alias is visible in every clause, wherever it is defined. A name is looked up as
//   1. an alias of this SELECT, unless the name stands inside that alias's own definition,
//   2. a column of FROM,
//   3. an alias of an enclosing SELECT, whose definition is read as if it stood here,
//   4. a column of an enclosing SELECT, which makes this one a correlated subquery.
//
// An alias is bound once, and its uses share the result. Only inside a lambda is it bound anew, because there its names
// may mean the lambda's parameters.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "query/analyzer/analysis.h"
#include "query/analyzer/names/deferred_calls.h"
#include "query/analyzer/names/source_columns.h"

namespace varve::analyzer {

struct PreviousRound;

class Scope {
 public:
  struct Alias {
    ast::ExpressionPtr node;
    mutable bool is_open = false;  // Its definition is being bound, here or in a subquery.

    [[noreturn]] void throw_redefined(const ast::Expression& other) const;
  };

  struct CommonTable {
    const ast::WithItem* item = nullptr;
    const Scope* owner = nullptr;
    bool may_recurse = false;
    mutable bool is_open = false;                     // Inside its own query, its name means what it would without it.
    mutable PreviousRound* previous_round = nullptr;  // Unless this is set.
  };

  explicit Scope(Surroundings surroundings);
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  void declare_with(const ast::Select& select);
  void declare_all(const ast::Select& select);  // WITH, named windows, and the aliases of every clause.

  Analysis& analysis() const { return surroundings_.analysis; }
  const QueryContext& context() const { return *surroundings_.context; }
  Surroundings for_subquery() const { return {analysis(), surroundings_.context, this}; }
  DeferredCalls& deferred() { return deferred_; }

  // Each join changes the columns, and with them what an alias stands for.
  const SourceColumns& columns() const { return columns_; }
  void set_columns(SourceColumns columns);

  ExpressionPtr bind(const ast::ExpressionPtr& node);

  // Throws `code` unless `node` is constant. `role` names it in the message.
  ExpressionPtr bind_constant(const ast::ExpressionPtr& node, std::string_view role, ErrorCode code);

  // A node that prints as `name` and binds to `value`, whatever an alias of that name may say.
  ast::ExpressionPtr pin(std::string name, ExpressionPtr value);

  // The name of the result column that `node` makes.
  std::string result_name(const ast::ExpressionPtr& node);

  // Whether the SELECT itself has the name `column`, bare or after `table`.
  bool names_column(std::string_view table, std::string_view column) const;

  const CommonTable* find_common_table(const std::string& name) const;
  const ast::Window& named_window(const std::string& name) const;

  std::shared_ptr<const ShardedSource> first_table_shards;  // Null unless the first table of FROM is sharded.

 private:
  friend class ScopeBinder;

  struct OpenAlias {
    const Alias* alias = nullptr;
    bool is_in_cycle = false;  // Its meaning depends on where the cycle was entered.
  };

  void declare_aliases(const ast::ExpressionPtr& node);
  void declare_aliases(const ast::Source& source);
  const Alias* find_own_alias(const std::string& name) const;
  const Alias* find_outer_alias(const std::string& name) const;  // Not one that is open.
  void mark_cycle(const Alias& reached_again);
  ast::ExpressionPtr as_named_in_result(const ast::ExpressionPtr& node);
  [[noreturn]] void throw_unknown(const ast::Identifier& identifier) const;

  const Surroundings surroundings_;
  SourceColumns columns_;
  DeferredCalls deferred_;
  std::map<std::string, Alias, std::less<>> aliases_;
  std::map<std::string, CommonTable, std::less<>> common_tables_;
  std::map<std::string, ast::WindowPtr, std::less<>> windows_;
  std::vector<ast::ExpressionPtr> identifiers_;

  std::unordered_map<ast::ExpressionPtr, ExpressionPtr> pinned_;
  std::unordered_map<const Alias*, ExpressionPtr> bound_aliases_;
  std::vector<OpenAlias> open_aliases_;      // Innermost last.
  std::map<std::string, ValueSetPtr> sets_;  // By the type and the text of an IN subquery.
};

// Keeps a flag set until the end of the C++ scope.
class RaisedFlag {
 public:
  explicit RaisedFlag(bool& flag) : flag_(flag), before_(flag) { flag = true; }
  RaisedFlag(const RaisedFlag&) = delete;
  RaisedFlag& operator=(const RaisedFlag&) = delete;
  ~RaisedFlag() { flag_ = before_; }

 private:
  bool& flag_;
  const bool before_;
};

}  // namespace varve::analyzer
