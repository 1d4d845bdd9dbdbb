#include "query/analyzer/analysis.h"

#include <utility>

#include "core/text/strings.h"
#include "query/analyzer/select.h"
#include "query/analyzer/set_operation.h"
#include "query/plan/build.h"
#include "query/plan/optimizer.h"
#include "query/table/context.h"

namespace varve::analyzer {
namespace {

constexpr size_t kMaxDepth = 2000;
constexpr size_t kMaxWork = 1'000'000;

// A query takes about as much stack and time as this many parts of an expression.
constexpr size_t kQueryWeight = 15;

}  // namespace

Columns Relation::header() const {
  Columns header;
  for (const auto& [name, value] : columns) header.push_back({name, value->type()});
  return header;
}

Expressions Relation::values() const {
  Expressions values;
  values.reserve(columns.size());
  for (const NamedValue& column : columns) values.push_back(column.value);
  return values;
}

Analysis::Level::Level(Analysis& analysis, size_t weight) : depth_(analysis.depth_), weight_(weight) {
  analysis.count_work(weight);
  if (depth_ + weight > kMaxDepth) {
    throw Error(weight == kQueryWeight ? ErrorCode::TOO_DEEP_SUBQUERIES : ErrorCode::TOO_DEEP_AST,
                "The query is nested too deeply once its aliases, CTEs and views are expanded. Simplify it, and check "
                "that no view reads itself.");
  }
  depth_ += weight;
}

void Analysis::count_work(size_t steps) {
  work_ += steps;
  if (work_ <= kMaxWork) return;
  throw Error(ErrorCode::TOO_BIG_AST,
              "The query has more than {} parts once its aliases, CTEs, views and asterisks are expanded. Simplify it.",
              kMaxWork);
}

plan::NodePtr Analysis::finish(Relation relation) {
  plan::add_step(relation.plan, plan::Output{relation.values()});
  if (relation.context->settings.query_plan_enable_optimizations) {
    plan::optimize(relation.plan, columns);
  } else {
    plan::distribute(relation.plan, columns);
  }
  return std::move(relation.plan);
}

SelectResult Analysis::run(Relation relation) {
  Columns header = relation.header();
  const Execution& execution = relation.context->execution;
  SelectResult result = plan::build(finish(std::move(relation)), execution);
  result.columns = std::move(header);
  return result;
}

Relation analyze_query(const ast::Query& query, const Surroundings& surroundings) {
  const Analysis::Level level(surroundings.analysis, kQueryWeight);
  surroundings.context->execution.check();
  if (const auto* select = query.as<ast::Select>()) return analyze_select(*select, surroundings);
  return analyze_set_operation(*query.as<ast::SetOperation>(), surroundings);
}

void rename_columns(Relation& relation, const std::vector<std::string>& names) {
  if (names.empty()) return;
  require_name_for_each(relation.columns.size(), names);
  for (size_t i = 0; i < names.size(); ++i) relation.columns[i].name = names[i];
  relation.redefined.clear();
}

void require_name_for_each(size_t columns, const std::vector<std::string>& names) {
  if (names.size() == columns) return;
  throw Error(ErrorCode::BAD_ARGUMENTS, "There are {} names for {} columns: {}.", names.size(), columns,
              join(names, ", "));
}

void apply_settings(const ast::Settings& changes, Settings& settings) {
  for (const auto& [name, value] : changes) {
    if (value.is_null()) {
      settings.reset(name);
    } else {
      settings.set(name, value);
    }
  }
}

ContextPtr with_settings(ContextPtr context, const ast::Settings& changes) {
  if (changes.empty()) return context;
  auto changed = std::make_shared<QueryContext>(*context);
  apply_settings(changes, changed->settings);
  if (changed->settings.limit != context->settings.limit || changed->settings.offset != context->settings.offset ||
      changed->settings.max_result_rows != context->settings.max_result_rows) {
    throw Error(ErrorCode::NOT_IMPLEMENTED,
                "The settings limit, offset and max_result_rows are not implemented in a subquery. Write LIMIT.");
  }
  changed->functions.adopt(changed->settings);
  return changed;
}

void refuse(std::string_view feature, std::string_view remedy) {
  throw Error(ErrorCode::NOT_IMPLEMENTED, "{} is not implemented.{}{}", feature, remedy.empty() ? "" : " ", remedy);
}

}  // namespace varve::analyzer
