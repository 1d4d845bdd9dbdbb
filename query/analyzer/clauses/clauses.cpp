#include "query/analyzer/clauses/clauses.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "query/analyzer/names/asterisks.h"
#include "query/analyzer/names/special_calls.h"
#include "query/table/context.h"
#include "sql/printer.h"

namespace varve::analyzer {
namespace {

constexpr size_t kMostCubeKeys = 12;

std::vector<Expressions> rollup_sets(Expressions keys) {
  std::vector<Expressions> sets = {keys};
  while (!keys.empty()) {
    keys.pop_back();
    sets.push_back(keys);
  }
  return sets;
}

std::vector<Expressions> cube_sets(const Expressions& keys) {
  if (keys.size() > kMostCubeKeys) {
    throw Error(ErrorCode::TOO_MANY_COLUMNS, "CUBE takes at most {} keys, but it has {}. Use GROUPING SETS.",
                kMostCubeKeys, keys.size());
  }
  std::vector<Expressions> sets(size_t{1} << keys.size());
  for (size_t left_out = 0; left_out < sets.size(); ++left_out) {
    for (size_t i = 0; i < keys.size(); ++i) {
      if ((left_out >> (keys.size() - 1 - i) & 1) == 0) sets[left_out].push_back(keys[i]);
    }
  }
  return sets;
}

// Constants do not divide rows into groups. But one stays if all are, so that no rows still make no groups.
Expressions without_constants(Expressions keys) {
  const auto is_constant = [](const ExpressionPtr& key) { return key->is_constant(); };
  if (std::all_of(keys.begin(), keys.end(), is_constant)) {
    keys.resize(std::min<size_t>(keys.size(), 1));
  } else {
    std::erase_if(keys, is_constant);
  }
  return keys;
}

class ClauseBinder {
 public:
  ClauseBinder(const ast::Select& select, Scope& scope) : select_(select), scope_(scope) {}

  Clauses bind() {
    bind_columns();
    clauses_.where = bind_optional(select_.where);
    clauses_.grouping_sets = bind_grouping_sets();
    clauses_.having = bind_optional(select_.having);
    clauses_.qualify = bind_optional(select_.qualify);
    bind_order();
    if (select_.limit_by_count) {
      clauses_.limit_by = {bind_keys(select_.limit_by, "LIMIT BY"), bind_count(select_.limit_by_offset, 0),
                           bind_count(select_.limit_by_count, SIZE_MAX)};
    }
    if (select_.limit || select_.offset)
      clauses_.limit = {bind_count(select_.offset, 0), bind_count(select_.limit, SIZE_MAX)};

    const bool has_keys =
        !select_.group_by.empty() || !clauses_.grouping_sets[0].empty() || select_.grouping == ast::Grouping::sets;
    clauses_.is_aggregated = has_keys || !scope_.deferred().aggregates().empty();
    if (!clauses_.is_aggregated && (select_.with_totals || clauses_.grouping_sets.size() > 1)) {
      refuse("WITH TOTALS, ROLLUP or CUBE without GROUP BY or an aggregate function");
    }
    return std::move(clauses_);
  }

 private:
  ExpressionPtr bind_optional(const ast::ExpressionPtr& node) { return node ? scope_.bind(node) : nullptr; }

  void bind_columns() {
    for (const ast::ExpressionPtr& node : expand_lists(select_.columns, scope_)) {
      clauses_.columns.push_back({scope_.result_name(node), scope_.bind(node)});
    }
    if (clauses_.columns.empty()) {
      throw Error(ErrorCode::EMPTY_LIST_OF_COLUMNS_QUERIED, "The SELECT has no columns. Check its EXCEPT or COLUMNS.");
    }
  }

  // A whole number stands for the result column at that position, counted from the end if it is negative.
  ExpressionPtr bind_key(const ast::ExpressionPtr& node, std::string_view clause) {
    const auto* literal = node->as<ast::Literal>();
    const bool is_position = literal && !literal->is_bool && node->alias.empty() &&
                             (literal->value.is<uint64_t>() || literal->value.is<int64_t>());
    if (!is_position || !scope_.context().settings.enable_positional_arguments) return scope_.bind(node);

    const auto count = static_cast<Int128>(clauses_.columns.size());
    const auto position = literal->value.as<Int128>();
    if (position == 0 || position > count || position < -count) {
      throw Error(ErrorCode::BAD_ARGUMENTS, "{} names position {}, but the SELECT has columns 1 to {}.", clause,
                  to_sql(*node), clauses_.columns.size());
    }
    return clauses_.columns[position > 0 ? position - 1 : count + position].value;
  }

  // (a, b) as a key is the same as a, b.
  Expressions bind_keys(const ast::Expressions& nodes, std::string_view clause) {
    Expressions keys;
    for (const ast::ExpressionPtr& node : expand_lists(nodes, scope_)) {
      const ExpressionPtr key = bind_key(node, clause);
      for (const ExpressionPtr& part : key->is_call("tuple") ? key->arguments() : Expressions{key})
        keys.push_back(part);
    }
    return keys;
  }

  // GROUP BY ALL: the largest parts of `value` that hold no aggregate.
  void add_implied_keys(const ExpressionPtr& value, Expressions& keys) {
    substitute(value, [&](const ExpressionPtr& part) -> ExpressionPtr {
      for (const ColumnId id : columns_used(part)) {
        const DeferredCalls::Placeholder* call = scope_.deferred().find(id);
        if (id >= kFirstLambdaParameter || (call && call->kind != DeferredCalls::Kind::array_join)) return nullptr;
      }
      if (part == value || !part->is_constant()) keys.push_back(part);
      return part;
    });
  }

  std::vector<Expressions> bind_grouping_sets() {
    if (select_.grouping == ast::Grouping::sets) {
      std::vector<Expressions> sets;
      sets.reserve(select_.grouping_sets.size());
      for (const ast::Expressions& set : select_.grouping_sets) sets.push_back(bind_keys(set, "GROUP BY"));
      return sets;
    }
    Expressions keys = bind_keys(select_.group_by, "GROUP BY");
    if (select_.grouping == ast::Grouping::all) {
      for (const NamedValue& column : clauses_.columns) add_implied_keys(column.value, keys);
    }
    keys = without_constants(std::move(keys));
    if (select_.grouping == ast::Grouping::rollup) {
      scope_.analysis().count_work(keys.size() * keys.size());
      return rollup_sets(std::move(keys));
    }
    return select_.grouping == ast::Grouping::cube ? cube_sets(keys) : std::vector<Expressions>{keys};
  }

  void bind_order() {
    for (const ast::OrderItem& item : select_.order_by) {
      Expressions keys;
      if (select_.order_by_all) {
        for (const NamedValue& column : clauses_.columns) keys.push_back(column.value);
      } else {
        keys = bind_keys({item.expression}, "ORDER BY");
      }
      for (ExpressionPtr& key : keys) clauses_.order_by.push_back({std::move(key), sort_order(item), &item});
    }
  }

  size_t bind_count(const ast::ExpressionPtr& node, size_t if_absent) {
    if (!node) return if_absent;
    const ExpressionPtr count = scope_.bind_constant(node, "A LIMIT or OFFSET", ErrorCode::INVALID_LIMIT_EXPRESSION);
    const Value value = count->value();
    const bool is_number = (count->type().is_integer() || count->type().is_float()) && !value.is_null();
    if (!is_number || compare(value, UINT64_MAX) > 0) {
      throw Error(ErrorCode::INVALID_LIMIT_EXPRESSION, "A LIMIT or OFFSET must be a number of rows, but it is {}.",
                  to_sql(*node));
    }
    if (compare(value, 0) < 0 || std::trunc(value.as<double>()) != value.as<double>())
      refuse("A negative or fractional LIMIT or OFFSET");
    return value.as<size_t>();
  }

  const ast::Select& select_;
  Scope& scope_;
  Clauses clauses_;
};

}  // namespace

Clauses bind_clauses(const ast::Select& select, Scope& scope) { return ClauseBinder(select, scope).bind(); }

}  // namespace varve::analyzer
