#include "query/analyzer/subquery.h"

#include <mutex>
#include <set>
#include <utility>

#include "core/text/strings.h"
#include "expr/value_set.h"
#include "query/access/rights.h"
#include "query/analyzer/from/beside_shards.h"
#include "query/operators/shapes/materialize.h"
#include "query/plan/columns.h"
#include "query/plan/correlation.h"
#include "query/plan/totals.h"
#include "query/table/context.h"

namespace varve::analyzer {
namespace {

std::optional<Chunk> read_first_rows(Relation relation, size_t count, const Scope& scope) {
  plan::add_step(relation.plan, plan::Limit{.count = count});
  return materialize(*scope.analysis().run(std::move(relation)).rows, scope.context().execution);
}

Type scalar_type(const Columns& columns) {
  if (columns.size() == 1) {
    const Type& type = columns[0].type;
    return type.can_be_nullable() && !type.is_low_cardinality() && type.id() != TypeId::tuple ? type.nullable() : type;
  }
  std::vector<Type> types;
  std::vector<std::string> names;
  for (const auto& [name, type] : columns) {
    types.push_back(type);
    names.push_back(name);
  }
  if (std::set(names.begin(), names.end()).size() < names.size()) names.clear();
  return Type::tuple(std::move(types), std::move(names));
}

Vector empty_scalar(const Type& type) {
  if (type.can_be_nullable()) return Vector::constant(type.nullable(), Value(), 1);
  throw Error(ErrorCode::INCORRECT_RESULT_OF_SCALAR_SUBQUERY,
              "A scalar subquery gave no row, and its type {} cannot be NULL. Aggregate in it, so that it has one row.",
              type.name());
}

struct Subquery {
  Subquery(const ast::Query& query, const Scope& scope) : first_inner(scope.analysis().columns.next_id()) {
    Surroundings surroundings = scope.for_subquery();
    surroundings.sees_outer_row = true;
    relation = analyze_query(query, surroundings);
    // A correlated one is the right side of a join, which only its analysis reveals.
    if (!scope.first_table_shards || scope.analysis().beside_shards || outer_columns().empty()) return;
    const BesideShards beside(scope, /*is_global=*/false);
    relation = analyze_query(query, surroundings);
  }

  Expressions outer_columns() const { return plan::outer_columns(*relation.plan, relation.values(), first_inner); }

  ColumnId first_inner;
  Relation relation;
};

// Gives the subquery's column in the first row that matches, or if it has no column whether one matches.
ExpressionPtr bind_as_join(Subquery subquery, Scope& scope) {
  Relation& relation = subquery.relation;
  if (relation.columns.size() > 1) refuse("A correlated subquery with several columns", "Put them in a tuple.");
  if (plan::has_totals(*relation.plan)) refuse("A correlated subquery with WITH TOTALS");
  plan::ColumnMaker& columns = scope.analysis().columns;
  Expressions outer = subquery.outer_columns();
  plan::Correlation lifted = plan::decorrelate(relation.plan, subquery.first_inner, columns);
  if (lifted.drops_empty_group && relation.columns.empty())
    refuse("A correlated EXISTS of an aggregate without GROUP BY", "Compare the aggregate as a scalar subquery.");

  const plan::Definition matches = columns.define(make_literal(1U));
  plan::add_step(relation.plan, plan::Compute{{matches}});
  ExpressionPtr result = matches.column;
  if (!relation.columns.empty()) {
    const Type type = scalar_type(relation.header());
    const ExpressionPtr value = make_cast(plan::inline_definitions(relation.columns[0].value, lifted.values), type);
    const Type either = type.can_be_nullable() && type.id() != TypeId::tuple ? type.nullable() : type;
    result = make_call("if", {matches.column, value, make_constant(either, either.default_value())});
  }
  return scope.deferred().add_subquery({std::move(relation.plan), std::move(lifted), matches.column, std::move(result)},
                                       std::move(outer));
}

// Removes the last steps, as far as they cannot change whether there is a row.
void drop_final_steps(plan::NodePtr& node) {
  const auto* limit = node->as<plan::Limit>();
  const bool keeps_a_row = limit && limit->offset == 0 && limit->count > 0;
  if (!keeps_a_row && !node->as<plan::Sort>() && !node->as<plan::Distinct>() && !node->as<plan::Compute>()) return;
  node = plan::NodePtr(std::move(node->inputs[0]));
  drop_final_steps(node);
}

}  // namespace

ExpressionPtr bind_scalar_subquery(const ast::QueryPtr& query, Scope& scope) {
  std::map<ast::QueryPtr, ExpressionPtr>& known = scope.analysis().scalars;
  if (const auto found = known.find(query); found != known.end()) return found->second;
  Subquery subquery(*query, scope);
  if (!subquery.outer_columns().empty()) return bind_as_join(std::move(subquery), scope);
  Relation& relation = subquery.relation;
  const Type type = scalar_type(relation.header());
  const std::optional<Chunk> rows = read_first_rows(std::move(relation), 2, scope);
  if (rows && rows->rows > 1) {
    throw Error(ErrorCode::INCORRECT_RESULT_OF_SCALAR_SUBQUERY,
                "A scalar subquery gave more than one row. Add LIMIT 1, aggregate in it, or use it with IN.");
  }
  const Vector value = !rows                       ? empty_scalar(type)
                       : rows->columns.size() == 1 ? cast(rows->columns[0], type)
                                                   : Vector::tuple(type, rows->columns, 1);
  return known[query] = make_constant(value, 0, Volatility::statement);
}

ExpressionPtr bind_exists_subquery(const ast::Query& query, Scope& scope) {
  Subquery subquery(query, scope);
  subquery.relation.columns.clear();
  drop_final_steps(subquery.relation.plan);
  if (!subquery.outer_columns().empty()) return bind_as_join(std::move(subquery), scope);
  const bool exists = read_first_rows(std::move(subquery.relation), 1, scope).has_value();
  return make_constant(Vector::constant(TypeId::uint8, exists, 1), 0, Volatility::statement);
}

ValueSetPtr run_set_subquery(const ast::Query& query, const Type& left_type, const Scope& scope) {
  Subquery subquery(query, scope);
  Relation& relation = subquery.relation;
  refuse_if_correlated(relation, subquery.first_inner, "IN");
  const size_t given = relation.columns.size();
  const size_t wanted = left_type.id() == TypeId::tuple ? left_type.fields().size() : 1;
  if (given != wanted && (given != 1 || relation.columns[0].value->type().id() != TypeId::tuple)) {
    throw Error(ErrorCode::NUMBER_OF_COLUMNS_DOESNT_MATCH,
                "The left side of IN has {} values, but its subquery has {} columns.", wanted, given);
  }

  auto set = std::make_shared<ValueSet>(left_type);
  if (scope.analysis().purpose == Analysis::Purpose::describe) return set;
  std::mutex mutex;
  consume_in_parallel(*scope.analysis().run(std::move(relation)).rows, scope.context().execution,
                      [&](size_t, size_t, const Chunk& chunk) {
                        const std::lock_guard lock(mutex);
                        set->add(chunk);
                      });
  return set;
}

void refuse_if_correlated(const Relation& relation, ColumnId first_inner, std::string_view place) {
  const Expressions outer = plan::outer_columns(*relation.plan, relation.values(), first_inner);
  if (outer.empty()) return;
  refuse(fmt::format("A correlated subquery in {}, which reads {} from the query around it,", place,
                     backquote(outer[0]->name())),
         "Write it as a JOIN or with EXISTS.");
}

ast::QueryPtr select_all_from(const ast::Identifier& identifier, const Scope& scope) {
  const std::vector<std::string>& parts = identifier.parts;
  if (parts.size() > 2) return nullptr;
  const ast::TableName name{parts.size() == 2 ? parts[0] : "", parts.back()};
  if (parts.size() == 2 && !has_right(scope.context(), Right::read, name.database))
    return select_all_from({.name = name});
  const bool exists = (parts.size() == 1 && scope.find_common_table(name.table)) || scope.context().find_table(name);
  return exists ? select_all_from({.name = name}) : nullptr;
}

ast::QueryPtr select_all_from(ast::TableSource source) {
  return std::make_shared<ast::Query>(ast::Select{.columns = {ast::make_expression({ast::Asterisk{}})},
                                                  .from = std::make_shared<ast::Source>(std::move(source))});
}

}  // namespace varve::analyzer
