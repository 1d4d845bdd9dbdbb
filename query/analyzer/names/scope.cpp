#include "query/analyzer/names/scope.h"

#include <algorithm>
#include <utility>

#include "core/text/strings.h"
#include "query/analyzer/names/scope_binder.h"
#include "query/table/context.h"
#include "sql/printer.h"

namespace varve::analyzer {

void Scope::Alias::throw_redefined(const ast::Expression& other) const {
  throw Error(ErrorCode::MULTIPLE_EXPRESSIONS_FOR_ALIAS,
              "One alias has two definitions: {} and {}. Rename one of them.", to_sql(*node), to_sql(other));
}

Scope::Scope(Surroundings surroundings) : surroundings_(std::move(surroundings)), deferred_(analysis().columns) {}

void Scope::declare_with(const ast::Select& select) {
  for (const ast::WithItem& item : select.with) {
    declare_aliases(item.expression);
    if (item.query && !common_tables_.emplace(item.name, CommonTable{&item, this, select.recursive}).second) {
      throw Error(ErrorCode::MULTIPLE_EXPRESSIONS_FOR_ALIAS, "WITH defines {} twice. Rename one of them.",
                  backquote(item.name));
    }
  }
}

void Scope::declare_all(const ast::Select& select) {
  declare_with(select);
  for (const ast::Expressions* list : {&select.columns, &select.group_by, &select.limit_by}) {
    for (const ast::ExpressionPtr& node : *list) declare_aliases(node);
  }
  for (const ast::Expressions& set : select.grouping_sets) {
    for (const ast::ExpressionPtr& node : set) declare_aliases(node);
  }
  for (const auto& node : {select.prewhere, select.where, select.having, select.qualify, select.limit, select.offset}) {
    declare_aliases(node);
  }
  for (const ast::OrderItem& item : select.order_by) declare_aliases(item.expression);
  if (select.from) declare_aliases(*select.from);
  for (const auto& [name, window] : select.windows) {
    if (windows_.emplace(name, window).second) continue;
    throw Error(ErrorCode::BAD_ARGUMENTS, "WINDOW defines {} twice. Rename one of them.", backquote(name));
  }
}

// The first definition of a name stands; the binder checks any others against it, except for lambdas.
void Scope::declare_aliases(const ast::ExpressionPtr& node) {
  if (!node) return;
  if (node->as<ast::Identifier>()) identifiers_.push_back(node);
  if (!node->alias.empty()) {
    const Alias& first = aliases_.emplace(node->alias, Alias{node}).first->second;
    if (node->as<ast::Lambda>() && to_sql(*node) != to_sql(*first.node)) first.throw_redefined(*node);
  }
  ast::for_each_child(*node, [&](const ast::ExpressionPtr& child) { declare_aliases(child); });
}

void Scope::declare_aliases(const ast::Source& source) {
  const auto declare_inside = [&](const ast::ExpressionPtr& node) {
    ast::for_each_child(*node, [&](const ast::ExpressionPtr& child) { declare_aliases(child); });
  };
  if (const auto* join = source.as<ast::Join>()) {
    declare_aliases(*join->left);
    declare_aliases(join->on);
  } else if (const auto* array_join = source.as<ast::ArrayJoin>()) {
    declare_aliases(*array_join->input);
    for (const ast::ExpressionPtr& array : array_join->arrays) declare_inside(array);  // Its own alias is a column.
  }
}

bool Scope::names_column(std::string_view table, std::string_view column) const {
  return std::ranges::any_of(identifiers_, [&](const ast::ExpressionPtr& node) {
    const std::vector<std::string>& parts = node->as<ast::Identifier>()->parts;
    return parts.back() == column && (parts.size() == 1 || parts[parts.size() - 2] == table);
  });
}

void Scope::set_columns(SourceColumns columns) {
  analysis().count_work(columns.columns().size());
  columns_ = std::move(columns);
  bound_aliases_.clear();
}

ExpressionPtr Scope::bind(const ast::ExpressionPtr& node) { return ScopeBinder(*this).bind(node); }

ExpressionPtr Scope::bind_constant(const ast::ExpressionPtr& node, std::string_view role, ErrorCode code) {
  ExpressionPtr value = bind(node);
  if (!value->is_constant()) throw Error(code, "{} must be a constant, but it is {}.", role, to_sql(*node));
  return value;
}

ast::ExpressionPtr Scope::pin(std::string name, ExpressionPtr value) {
  analysis().count_work(1);
  return pinned_.emplace(ast::make_identifier(std::move(name)), std::move(value)).first->first;
}

std::string Scope::result_name(const ast::ExpressionPtr& node) { return column_name(*as_named_in_result(node)); }

ast::ExpressionPtr Scope::as_named_in_result(const ast::ExpressionPtr& node) {
  if (!node->alias.empty()) return node;
  if (node->as<ast::Subquery>())
    return ast::make_identifier(fmt::format("_subquery_{}", ++analysis().subqueries_named));

  const auto* identifier = node->as<ast::Identifier>();
  if (!identifier)
    return ast::map_children(node, [&](const ast::ExpressionPtr& child) { return as_named_in_result(child); });
  if (identifier->parts.size() == 1) return node;

  const std::vector<SourceColumns::Match> matches = columns_.find(identifier->parts);
  if (matches.empty() || !matches[0].is_qualified || find_own_alias(matches[0].column->name)) return node;
  ast::Identifier shortened{{columns_.result_name(*matches[0].column)}};
  if (shortened.parts[0] != matches[0].column->name && identifier->parts.size() == 2) return node;
  shortened.parts.insert(shortened.parts.end(), matches[0].rest.begin(), matches[0].rest.end());
  return ast::make_identifier(shortened.full_name());
}

const Scope::Alias* Scope::find_own_alias(const std::string& name) const {
  const auto found = aliases_.find(name);
  return found == aliases_.end() ? nullptr : &found->second;
}

const Scope::Alias* Scope::find_outer_alias(const std::string& name) const {
  for (const Scope* outer = surroundings_.outer; outer; outer = outer->surroundings_.outer) {
    const Alias* alias = outer->find_own_alias(name);
    if (alias && !alias->is_open) return alias;
  }
  return nullptr;
}

// An alias that names only itself, as in x + 1 AS x, means the same everywhere.
void Scope::mark_cycle(const Alias& reached_again) {
  if (open_aliases_.empty() || open_aliases_.back().alias == &reached_again) return;
  for (auto open = open_aliases_.rbegin(); open != open_aliases_.rend(); ++open) {
    open->is_in_cycle = true;
    if (open->alias == &reached_again) break;
  }
}

const Scope::CommonTable* Scope::find_common_table(const std::string& name) const {
  for (const Scope* scope = this; scope; scope = scope->surroundings_.outer) {
    const auto found = scope->common_tables_.find(name);
    if (found != scope->common_tables_.end() && (!found->second.is_open || found->second.previous_round))
      return &found->second;
  }
  return nullptr;
}

const ast::Window& Scope::named_window(const std::string& name) const {
  if (const auto found = windows_.find(name); found != windows_.end()) return *found->second;
  throw Error(ErrorCode::BAD_ARGUMENTS, "There is no window {}. Define it in a WINDOW clause.", backquote(name));
}

void Scope::throw_unknown(const ast::Identifier& identifier) const {
  const std::string name = identifier.full_name();
  if (find_own_alias(name)) {
    throw Error(ErrorCode::UNKNOWN_IDENTIFIER,
                "The alias {} is defined in terms of itself, and there is no column of that name.", backquote(name));
  }
  std::vector<std::string> names;
  for (const SourceColumn& column : columns_.columns()) names.push_back(column.name);
  for (const auto& [alias, definition] : aliases_) {
    if (!definition.is_open) names.push_back(alias);
  }
  throw Error(ErrorCode::UNKNOWN_IDENTIFIER, "There is no column or alias {}.{}", backquote(name),
              did_you_mean(identifier.parts.back(), names));
}

}  // namespace varve::analyzer
