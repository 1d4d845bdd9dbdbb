#include "query/analyzer/subquery.h"

#include <mutex>
#include <set>
#include <utility>

#include "expr/value_set.h"
#include "query/operators/materialize.h"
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

}  // namespace

ExpressionPtr run_scalar_subquery(const ast::QueryPtr& query, const Scope& scope) {
  ExpressionPtr& result = scope.analysis().scalars[query];
  if (result) return result;

  Relation relation = analyze_query(*query, scope.for_subquery());
  const Type type = scalar_type(relation.header());
  const std::optional<Chunk> rows = read_first_rows(std::move(relation), 2, scope);
  if (rows && rows->rows > 1) {
    throw Error(ErrorCode::INCORRECT_RESULT_OF_SCALAR_SUBQUERY,
                "A scalar subquery gave more than one row. Add LIMIT 1, aggregate in it, or use it with IN.");
  }
  const Vector value = !rows                       ? empty_scalar(type)
                       : rows->columns.size() == 1 ? cast(rows->columns[0], type)
                                                   : Vector::tuple(type, rows->columns, 1);
  result = make_constant(value, 0, Volatility::statement);
  return result;
}

ExpressionPtr run_exists_subquery(const ast::Query& query, const Scope& scope) {
  Relation relation = analyze_query(query, scope.for_subquery());
  relation.columns.clear();
  const bool exists = read_first_rows(std::move(relation), 1, scope).has_value();
  return make_constant(Vector::constant(TypeId::uint8, exists, 1), 0, Volatility::statement);
}

ValueSetPtr run_set_subquery(const ast::Query& query, const Type& left_type, const Scope& scope) {
  Relation relation = analyze_query(query, scope.for_subquery());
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

ast::QueryPtr select_all_from(const ast::Identifier& identifier, const Scope& scope) {
  const std::vector<std::string>& parts = identifier.parts;
  if (parts.size() > 2) return nullptr;
  const ast::TableName name{parts.size() == 2 ? parts[0] : "", parts.back()};
  const bool exists = (parts.size() == 1 && scope.find_common_table(name.table)) || scope.context().find_table(name);
  return exists ? select_all_from({.name = name}) : nullptr;
}

ast::QueryPtr select_all_from(ast::TableSource source) {
  return std::make_shared<ast::Query>(ast::Select{.columns = {ast::make_expression({ast::Asterisk{}})},
                                                  .from = std::make_shared<ast::Source>(std::move(source))});
}

}  // namespace varve::analyzer
