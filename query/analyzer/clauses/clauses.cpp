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

bool is_relative(const Value& count) { return count.as<double>() < 1 && count.as<double>() != 0; }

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
    if (select_.limit_by_count) bind_limit_by();
    if (select_.limit || select_.offset) bind_limit();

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
    std::set<std::string> aliases;
    const ast::Expressions nodes = expand_lists(select_.columns, scope_);
    for (const ast::ExpressionPtr& node : nodes) aliases.insert(node->alias);
    for (const ast::ExpressionPtr& node : nodes) {
      clauses_.columns.push_back({scope_.result_name(node), scope_.bind(node)});
      if (node->alias.empty() && aliases.contains(clauses_.columns.back().name))
        clauses_.redefined.insert(clauses_.columns.size() - 1);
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

  // GROUP BY ALL and LIMIT BY ALL: the largest parts of `value` that hold no aggregate.
  void add_implied_keys(const ExpressionPtr& value, Expressions& keys) {
    substitute(value, [&](const ExpressionPtr& part) -> ExpressionPtr {
      for (const ColumnId id : columns_used(part)) {
        const DeferredCalls::Placeholder* call = scope_.deferred().find(id);
        if (id >= kFirstLambdaParameter || (call && !call->is_per_row())) return nullptr;
      }
      if (!part->is_constant()) keys.push_back(part);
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

  void bind_limit_by() {
    Expressions keys = bind_keys(select_.limit_by, "LIMIT BY");
    if (select_.limit_by.empty()) {
      for (const NamedValue& column : clauses_.columns) {
        if (column.value->is_constant()) keys.push_back(column.value);
        add_implied_keys(column.value, keys);
      }
      if (keys.empty())
        throw Error(ErrorCode::SYNTAX_ERROR, "LIMIT BY ALL needs a result column that is no aggregate.");
    }
    const Value offset = bind_count(select_.limit_by_offset, 0);
    const Value count = bind_count(select_.limit_by_count, SIZE_MAX);
    if (is_relative(offset) || is_relative(count)) refuse("A negative or fractional LIMIT BY");
    clauses_.limit_by = {std::move(keys), offset.as<size_t>(), count.as<size_t>()};
  }

  void bind_limit() {
    const Value offset = bind_count(select_.offset, 0);
    const Value count = bind_count(select_.limit, SIZE_MAX);
    if (!is_relative(offset) && !is_relative(count)) {
      clauses_.limit = {offset.as<size_t>(), count.as<size_t>()};
      return;
    }
    if (select_.with_ties) refuse("WITH TIES with a negative or fractional LIMIT or OFFSET");
    clauses_.relative_limit = {offset.as<double>(), count.as<double>()};
  }

  Value bind_count(const ast::ExpressionPtr& node, size_t if_absent) {
    if (!node) return if_absent;
    const ExpressionPtr count = scope_.bind_constant(node, "A LIMIT or OFFSET", ErrorCode::INVALID_LIMIT_EXPRESSION);
    Value value = count->value();
    const bool is_number = (count->type().is_integer() || count->type().is_float()) && !value.is_null();
    if (is_number && compare(value, UINT64_MAX) <= 0 && compare(value, INT64_MIN) >= 0) {
      const auto amount = value.as<double>();
      if (std::trunc(amount) == amount || (amount > 0 && amount < 1)) return value;
    }
    throw Error(ErrorCode::INVALID_LIMIT_EXPRESSION,
                "A LIMIT or OFFSET must be a whole number or a share between 0 and 1, but it is {}.", to_sql(*node));
  }

  const ast::Select& select_;
  Scope& scope_;
  Clauses clauses_;
};

}  // namespace

Clauses bind_clauses(const ast::Select& select, Scope& scope) { return ClauseBinder(select, scope).bind(); }

}  // namespace varve::analyzer
