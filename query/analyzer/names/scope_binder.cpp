#include "query/analyzer/names/scope_binder.h"

#include <algorithm>
#include <boost/scope_exit.hpp>
#include <utility>

#include "core/text/strings.h"
#include "query/analyzer/from/beside_shards.h"
#include "query/analyzer/names/asterisks.h"
#include "query/analyzer/names/special_calls.h"
#include "query/analyzer/subquery.h"
#include "query/table/context.h"
#include "sql/printer.h"

namespace varve::analyzer {
namespace {

bool has_lambda(const Expression& expression) {
  const Expressions& arguments = expression.arguments();
  return expression.is_lambda() ||
         std::any_of(arguments.begin(), arguments.end(), [](const auto& each) { return has_lambda(*each); });
}

}  // namespace

bool reads_lambda_parameter(const Expressions& values) {
  const std::vector<ColumnId> used = columns_used(values);
  return !used.empty() && used.back() >= kFirstLambdaParameter;
}

ScopeBinder::ScopeBinder(Scope& scope) : Binder(scope.context().functions), scope_(scope) {}

ExpressionPtr ScopeBinder::intercept(const ast::ExpressionPtr& node) {
  if (node->as<ast::Literal>() && node->alias.empty()) return nullptr;
  if (const auto pinned = scope_.pinned_.find(node); pinned != scope_.pinned_.end()) return pinned->second;

  const Analysis::Level level(scope_.analysis(), 1);
  const Alias* alias = node->alias.empty() ? nullptr : scope_.find_own_alias(node->alias);
  if (!alias || alias->is_open) return bind_ignoring_alias(node);
  return alias->node == node ? bind_alias(*alias) : bind_redefinition(*alias, node);
}

ExpressionPtr ScopeBinder::bind_ignoring_alias(const ast::ExpressionPtr& node) {
  if (node->as<ast::Asterisk>()) {
    const ast::Expressions columns = expand_lists({node}, scope_);
    if (columns.size() == 1) return bind(columns[0]);
  }
  if (!node->as<ast::Function>()) return bind_node(node);
  const ast::ExpressionPtr call = expand_arguments(node, *this);
  ExpressionPtr special = bind_special_call(call, *this);
  if (special) return special;
  const bool is_local_in = call->as_call("in") || call->as_call("notIn");
  if (!is_local_in) return bind_node(call);
  const BesideShards beside(scope_, /*is_global=*/false);
  return bind_node(call);
}

ExpressionPtr ScopeBinder::bind_alias(const Alias& alias) {
  if (is_inside_lambda()) {
    // A lambda's parameters are numbered by its depth. Bound outside, a lambda in the alias equals its other uses.
    ExpressionPtr bound = bind_definition(alias, alias.node);
    return reads_lambda_parameter({bound}) || !has_lambda(*bound) ? bound : ScopeBinder(scope_).bind_alias(alias);
  }
  const auto known = scope_.bound_aliases_.find(&alias);
  return known != scope_.bound_aliases_.end() ? known->second : bind_definition(alias, alias.node);
}

ExpressionPtr ScopeBinder::bind_definition(const Alias& alias, const ast::ExpressionPtr& node) {
  std::vector<Scope::OpenAlias>& open = scope_.open_aliases_;
  const RaisedFlag is_open(alias.is_open);
  open.push_back({&alias});
  BOOST_SCOPE_EXIT_ALL(&open) { open.pop_back(); };

  ExpressionPtr bound = bind_ignoring_alias(node);
  const bool holds_everywhere = node == alias.node && !open.back().is_in_cycle && !is_inside_lambda();
  if (holds_everywhere) scope_.bound_aliases_.emplace(&alias, bound);
  return bound;
}

ExpressionPtr ScopeBinder::bind_redefinition(const Alias& alias, const ast::ExpressionPtr& node) {
  ExpressionPtr first = bind_alias(alias);
  if (to_sql(*node) == to_sql(*alias.node) || *bind_definition(alias, node) == *first) return first;
  alias.throw_redefined(*node);
}

ExpressionPtr ScopeBinder::bind_identifier(const ast::Identifier& identifier) {
  ExpressionPtr found = find(identifier);
  if (!found) found = find_in_outer_rows(identifier);
  if (!found) found = bind_bare_call(identifier);
  if (!found) scope_.throw_unknown(identifier);
  return found;
}

ExpressionPtr ScopeBinder::find(const ast::Identifier& identifier) {
  ExpressionPtr found =
      scope_.context().settings.prefer_column_name_to_alias ? find_in_columns(scope_, identifier) : nullptr;
  if (!found && identifier.parts.size() > 1) found = find_in_columns(scope_, identifier, /*qualified=*/true);
  if (!found) found = find_in_aliases(identifier, /*outer=*/false);
  if (!found) found = find_in_columns(scope_, identifier);
  return found ? found : find_in_aliases(identifier, /*outer=*/true);
}

ExpressionPtr ScopeBinder::find_in_aliases(const ast::Identifier& identifier, bool outer) {
  const std::span<const std::string> parts = identifier.parts;
  for (size_t count = parts.size(); count > 0; --count) {
    const std::string name = join(parts.first(count), ".");
    const Alias* alias = outer ? scope_.find_outer_alias(name) : scope_.find_own_alias(name);
    if (!alias || alias->node->as<ast::Lambda>()) continue;
    if (alias->is_open) {
      scope_.mark_cycle(*alias);
    } else if (ExpressionPtr found = bind_members(bind_alias(*alias), parts.subspan(count))) {
      return found;
    }
  }
  return nullptr;
}

ExpressionPtr ScopeBinder::find_in_columns(const Scope& scope, const ast::Identifier& identifier,
                                           bool qualified) const {
  for (const SourceColumns::Match& match : scope.columns().find(identifier.parts)) {
    if (qualified && !match.is_qualified) continue;
    if (ExpressionPtr found = bind_members(match.column->value, match.rest)) return found;
  }
  return nullptr;
}

ExpressionPtr ScopeBinder::find_in_outer_rows(const ast::Identifier& identifier) const {
  bool is_in_expression = false;
  for (const Scope* inner = &scope_; inner->surroundings_.outer; inner = inner->surroundings_.outer) {
    is_in_expression |= inner->surroundings_.sees_outer_row;
    if (!is_in_expression) continue;
    if (ExpressionPtr found = find_in_columns(*inner->surroundings_.outer, identifier)) return found;
  }
  return nullptr;
}

const Scope::Alias* ScopeBinder::find_visible_alias(const std::string& name) const {
  const Alias* own = scope_.find_own_alias(name);
  return own && !own->is_open ? own : scope_.find_outer_alias(name);
}

const ast::Lambda* ScopeBinder::find_lambda(const std::string& name) {
  const Alias* alias = find_visible_alias(name);
  if (!alias) return nullptr;
  const auto* other_name = alias->node->as<ast::Identifier>();
  if (!other_name) return alias->node->as<ast::Lambda>();
  const Analysis::Level level(scope_.analysis(), 1);
  const RaisedFlag is_open(alias->is_open);
  return find_lambda(other_name->full_name());
}

ExpressionPtr ScopeBinder::bind_subquery(const ast::Subquery& subquery) {
  return bind_scalar_subquery(subquery.query, scope_);
}

// Null if `right` is an ordinary value, such as an array column.
ast::QueryPtr ScopeBinder::as_set_query(const ast::ExpressionPtr& right) {
  if (const auto* subquery = right->as<ast::Subquery>()) return subquery->query;
  const auto& identifier = *right->as<ast::Identifier>();
  if (const Alias* alias = find_visible_alias(identifier.full_name())) {
    const auto* subquery = alias->node->as<ast::Subquery>();
    return subquery ? subquery->query : nullptr;
  }
  return find(identifier) ? nullptr : select_all_from(identifier, scope_);
}

ValueSetPtr ScopeBinder::bind_set(const Type& left_type, const ast::ExpressionPtr& right) {
  const ast::QueryPtr query = as_set_query(right);
  if (!query) return nullptr;
  ValueSetPtr& set = scope_.sets_[left_type.name() + " IN " + to_sql(*query)];
  if (!set) set = run_set_subquery(*query, left_type, scope_);
  return set;
}

}  // namespace varve::analyzer
