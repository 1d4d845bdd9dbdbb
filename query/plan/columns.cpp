#include "query/plan/columns.h"

#include <algorithm>

#include "core/text/strings.h"

namespace varve::plan {
namespace {

class ExpressionWalk {
 public:
  explicit ExpressionWalk(const std::function<void(ExpressionPtr&)>& visit) : visit_(visit) {}

  void operator()(Scan& step) {
    walk(step.prewhere, step.filter, step.bound_column, step.second_bound_column, step.key_filters);
  }
  void operator()(Values&) {}
  void operator()(Gather&) {}
  void operator()(Filter& step) { walk(step.condition); }
  void operator()(Compute& step) { walk(step.definitions); }
  void operator()(Aggregate& step) { walk(step.keys, step.calls); }
  void operator()(Repeat& step) { walk(step.copies); }
  void operator()(Totals& step) { walk(step.merges, step.condition); }
  void operator()(Distinct& step) { walk(step.keys); }
  void operator()(Sort& step) { walk(step.keys); }
  void operator()(Limit& step) { walk(step.ties); }
  void operator()(LimitBy& step) { walk(step.keys); }
  void operator()(Union& step) { walk(step.values); }
  void operator()(ArrayJoin& step) { walk(step.arrays); }
  void operator()(Window& step) { walk(step.partition_by, step.order_by, step.calls); }
  void operator()(Output& step) { walk(step.values); }

  void operator()(Fill& step) {
    for (FillColumn& column : step.keys) walk(column.key);
    for (Definition& interpolation : step.interpolations) walk(interpolation.column, interpolation.value);
  }

  void operator()(Join& step) {
    walk(step.keys, step.conditions);
    if (step.closest) walk(step.closest->key);
  }

 private:
  template <typename... Parts>
  void walk(Parts&... parts) {
    (walk_part(parts), ...);
  }

  void walk_part(ExpressionPtr& expression) {
    if (expression) visit_(expression);
  }
  void walk_part(Definition& definition) { walk(definition.value); }
  void walk_part(SortColumn& key) { walk(key.column); }
  void walk_part(JoinKey& key) { walk(key.left, key.right); }
  void walk_part(KeyFilter& filter) { walk(filter.value); }
  void walk_part(AggregateDefinition& call) { walk(call.arguments); }
  void walk_part(WindowDefinition& call) { walk(call.arguments); }

  template <typename Part>
  void walk_part(std::vector<Part>& parts) {
    for (Part& part : parts) walk_part(part);
  }

  const std::function<void(ExpressionPtr&)>& visit_;
};

bool passes_columns_on(const Node& node) { return !node.as<Aggregate>() && !node.as<Distinct>() && !node.as<Union>(); }

template <typename Part>
Expressions columns_in(const std::vector<Part>& parts) {
  Expressions columns;
  columns.reserve(parts.size());
  for (const Part& part : parts) columns.push_back(part.column);
  return columns;
}

void add_columns_given(const Node& node, Expressions& given) {
  const auto add = [&](const Expressions& columns) { given.insert(given.end(), columns.begin(), columns.end()); };
  std::visit(Overloaded{
                 [&](const Scan& step) { add(columns_in(step.columns)); },
                 [&](const Values& step) { add(step.columns); },
                 [&](const Gather& step) { add(step.columns); },
                 [&](const Compute& step) { add(columns_in(step.definitions)); },
                 [&](const Aggregate& step) {
                   add(columns_in(step.keys));
                   add(columns_in(step.calls));
                 },
                 [&](const Repeat& step) { add(step.columns); },
                 [&](const Distinct& step) { add(step.keys); },
                 [&](const Union& step) { add(step.columns); },
                 [&](const ArrayJoin& step) { add(columns_in(step.arrays)); },
                 [&](const Window& step) { add(columns_in(step.calls)); },
                 [](const auto&) {},
             },
             node.step);
  if (!passes_columns_on(node)) return;
  for (const NodePtr& input : node.inputs) add_columns_given(*input, given);
}

}  // namespace

void for_each_expression(Step& step, const std::function<void(ExpressionPtr&)>& visit) {
  std::visit(ExpressionWalk(visit), step);
}

ColumnSet needed_from_inputs(Node& node, ColumnSet needed) {
  if (!passes_columns_on(node)) needed.clear();
  for_each_expression(node.step, [&](ExpressionPtr& expression) { add_columns_used(expression, needed); });
  return needed;
}

ColumnSet columns_given(const Node& node) { return set_of(list_columns_given(node)); }

Expressions list_columns_given(const Node& node) {
  Expressions given;
  add_columns_given(node, given);
  return given;
}

bool uses_only(const ExpressionPtr& expression, const ColumnSet& columns) {
  const std::vector<ColumnId> used = columns_used(expression);
  return std::all_of(used.begin(), used.end(), [&](ColumnId id) { return columns.contains(id); });
}

void add_columns_used(const ExpressionPtr& expression, ColumnSet& columns) {
  for (const ColumnId id : columns_used(expression)) columns.insert(id);
}

ExpressionPtr inline_definitions(const ExpressionPtr& expression, const Definitions& definitions) {
  return substitute(expression, [&](const ExpressionPtr& part) -> ExpressionPtr {
    if (!part->is_column()) return nullptr;
    for (const Definition& definition : definitions) {
      if (definition.column->column_id() == part->column_id()) return definition.value;
    }
    return nullptr;
  });
}

bool are_same(const Expressions& left, const Expressions& right) {
  return std::equal(left.begin(), left.end(), right.begin(), right.end(), SameExpression());
}

Definitions pair_up(const Expressions& columns, const Expressions& values) {
  Definitions definitions;
  definitions.reserve(columns.size());
  for (size_t i = 0; i < columns.size(); ++i) definitions.push_back({columns[i], values[i]});
  return definitions;
}

Expressions columns_of(const Definitions& definitions) { return columns_in(definitions); }

Expressions values_of(const Definitions& definitions) {
  Expressions values;
  values.reserve(definitions.size());
  for (const Definition& definition : definitions) values.push_back(definition.value);
  return values;
}

std::vector<ColumnId> ids_of(const Expressions& columns) {
  std::vector<ColumnId> ids;
  ids.reserve(columns.size());
  for (const ExpressionPtr& column : columns) ids.push_back(column->column_id());
  return ids;
}

ColumnSet set_of(const Expressions& columns) {
  const std::vector<ColumnId> ids = ids_of(columns);
  return {ids.begin(), ids.end()};
}

std::vector<Type> types_of(const Expressions& expressions) {
  std::vector<Type> types;
  types.reserve(expressions.size());
  for (const ExpressionPtr& expression : expressions) types.push_back(expression->type());
  return types;
}

std::string to_string(const Expressions& expressions) {
  std::vector<std::string> texts;
  texts.reserve(expressions.size());
  for (const ExpressionPtr& expression : expressions) texts.push_back(expression->to_string());
  return join(texts, ", ");
}

}  // namespace varve::plan
