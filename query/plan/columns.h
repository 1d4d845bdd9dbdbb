// query/plan/columns.h: which columns the steps of a plan read and give.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "query/plan/plan.h"

namespace varve::plan {

// Lets std::visit take one lambda for each kind of step.
template <typename... Functions>
struct Overloaded : Functions... {
  using Functions::operator()...;
};

// Visits every expression that `step` evaluates, and every column that it reads by itself.
void for_each_expression(Step& step, const std::function<void(ExpressionPtr&)>& visit);

// What `node` needs from its inputs in order to give `needed`. It may hold columns that an input does not have.
ColumnSet needed_from_inputs(Node& node, ColumnSet needed);

ColumnSet columns_given(const Node& node);
Expressions list_columns_given(const Node& node);  // The same columns. One may be listed twice.

bool uses_only(const ExpressionPtr& expression, const ColumnSet& columns);
void add_columns_used(const ExpressionPtr& expression, ColumnSet& columns);

// `expression` with the value of each definition in place of its column.
ExpressionPtr inline_definitions(const ExpressionPtr& expression, const Definitions& definitions);

bool are_same(const Expressions& left, const Expressions& right);

Definitions pair_up(const Expressions& columns, const Expressions& values);
Expressions columns_of(const Definitions& definitions);
Expressions values_of(const Definitions& definitions);
std::vector<ColumnId> ids_of(const Expressions& columns);
ColumnSet set_of(const Expressions& columns);
std::vector<Type> types_of(const Expressions& expressions);
std::string to_string(const Expressions& expressions);  // Between commas.

}  // namespace varve::plan
