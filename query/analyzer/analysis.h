// query/analyzer/analysis.h: what all the SELECTs of one statement share while they are analyzed.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "query/plan/plan.h"
#include "query/select.h"
#include "sql/ast/select.h"

namespace varve {
class ShardedSource;
}

namespace varve::analyzer {

class Scope;
using ContextPtr = std::shared_ptr<const QueryContext>;

struct NamedValue {
  std::string name;
  ExpressionPtr value;  // A constant, or a column of the plan.
};

// An analyzed query.
struct Relation {
  plan::NodePtr plan;
  std::vector<NamedValue> columns;
  ContextPtr context;          // With the query's own SETTINGS.
  std::set<size_t> redefined;  // Positions of the columns whose name an alias takes, as the x in SELECT *, 1 AS x.

  Columns header() const;
  Expressions values() const;
};

class Analysis {
 public:
  enum class Purpose { run, describe, explain };

  // Counts one level of recursion for as long as it lives. Throws TOO_DEEP_AST.
  class Level {
   public:
    Level(Analysis& analysis, size_t weight);
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { depth_ -= weight_; }

   private:
    size_t& depth_;
    const size_t weight_;
  };

  // For as long as it lives, queries are analyzed once more, over other rows. Their size counts for one round only.
  class Round {
   public:
    explicit Round(Analysis& analysis) : analysis_(analysis), work_(analysis.work_) {}
    Round(const Round&) = delete;
    Round& operator=(const Round&) = delete;
    ~Round() {
      analysis_.work_ = work_;
      analysis_.scalars = std::move(scalars_);
    }

   private:
    Analysis& analysis_;
    const size_t work_;
    std::map<ast::QueryPtr, ExpressionPtr> scalars_ = analysis_.scalars;
  };

  explicit Analysis(Purpose purpose) : purpose(purpose), columns(purpose == Purpose::explain) {}

  // Aliases, CTEs, views and asterisks can double a query's size at every level. Throws TOO_BIG_AST.
  void count_work(size_t steps);

  // Optimizes a query and adds its Output.
  plan::NodePtr finish(Relation relation);
  SelectResult run(Relation relation);

  const Purpose purpose;
  plan::ColumnMaker columns;
  size_t subqueries_named = 0;
  std::map<ast::QueryPtr, ExpressionPtr> scalars;  // Each scalar subquery runs once, however often an alias repeats it.

  // A table that waits before it is read, as a replica may, takes a newer snapshot than the query's.
  std::vector<std::shared_ptr<Table>> tables_read;  // Once for each mention.
  bool has_newer_snapshot = false;
  std::set<std::shared_ptr<Table>> awaited_tables;  // An earlier analysis has waited for these, so this one does not.

  std::shared_ptr<const ShardedSource> beside_shards;  // See from/beside_shards.h.

 private:
  size_t depth_ = 0;
  size_t work_ = 0;
};

// Where a query stands: `outer` has the aliases and CTEs that it can see, and is null at the top and in a view.
struct Surroundings {
  Analysis& analysis;
  ContextPtr context;
  const Scope* outer = nullptr;
  bool sees_outer_row = false;  // It stands in an expression of `outer`, and may read its columns.
};

Relation analyze_query(const ast::Query& query, const Surroundings& surroundings);

// Does nothing if there are no `names`. Throws BAD_ARGUMENTS for too few or too many.
void rename_columns(Relation& relation, const std::vector<std::string>& names);
void require_name_for_each(size_t columns, const std::vector<std::string>& names);

void apply_settings(const ast::Settings& changes, Settings& settings);

// `context` itself if there are no changes.
ContextPtr with_settings(ContextPtr context, const ast::Settings& changes);

[[noreturn]] void refuse(std::string_view feature, std::string_view remedy = {});

}  // namespace varve::analyzer
