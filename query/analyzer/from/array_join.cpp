// ARRAY JOIN a makes a stand for its element. ARRAY JOIN a AS e leaves a as it is and adds e.
#include <algorithm>
#include <utility>

#include "query/analyzer/clauses/pipeline.h"
#include "query/analyzer/from/from.h"
#include "query/analyzer/names/asterisks.h"
#include "query/analyzer/names/scope_binder.h"
#include "sql/printer.h"

namespace varve::analyzer {
namespace {

struct JoinedArray {
  std::string name;
  ExpressionPtr array;
  bool replaces_column = false;
};

// A Nested column is stored as the arrays name.a, name.b, and is joined as all of them.
std::vector<JoinedArray> nested_arrays(const ast::Expression& node, Scope& scope) {
  const auto* identifier = node.as<ast::Identifier>();
  if (!identifier || ScopeBinder(scope).find(*identifier)) return {};
  const std::string prefix = identifier->parts.back() + ".";
  std::vector<JoinedArray> arrays;
  for (const SourceColumn& column : scope.columns().columns()) {
    if (!column.name.starts_with(prefix) || column.value->type().id() != TypeId::array) continue;
    const std::string name = node.alias.empty() ? column.name : node.alias + "." + column.name.substr(prefix.size());
    arrays.push_back({name, column.value, node.alias.empty()});
  }
  return arrays;
}

std::vector<JoinedArray> bind_arrays(const ast::ExpressionPtr& node, Scope& scope) {
  if (std::vector<JoinedArray> nested = nested_arrays(*node, scope); !nested.empty()) return nested;
  if (!node->alias.empty()) return {{node->alias, scope.bind(ast::with_alias(node, ""))}};
  return {{scope.result_name(node), scope.bind(node), true}};
}

}  // namespace

Input analyze_array_join(const ast::ArrayJoin& array_join, Input input, Scope& scope) {
  scope.set_columns(input.names());
  std::vector<JoinedArray> arrays;
  for (const ast::ExpressionPtr& node : expand_lists(array_join.arrays, scope)) {
    for (JoinedArray& array : bind_arrays(node, scope)) arrays.push_back(std::move(array));
  }
  if (arrays.empty()) throw Error(ErrorCode::BAD_ARGUMENTS, "ARRAY JOIN needs at least one array.");

  Pipeline pipeline(scope, std::move(input.plan));
  std::vector<SourceColumn> added;
  const auto add_column = [&](std::string name, ExpressionPtr value) {
    added.push_back({std::move(name), std::move(value), SourceColumn::kNoTable, /*in_asterisk=*/false});
  };
  plan::ArrayJoin step{.keep_empty = array_join.left};
  for (const auto& [name, array, replaces_column] : arrays) {
    const ExpressionPtr element = pipeline.columns().make(element_type(*array, ErrorCode::TYPE_MISMATCH), name);
    step.arrays.push_back({element, pipeline.lower(array, "ARRAY JOIN")});

    if (array->type().id() == TypeId::map) {
      add_column(name + ".keys", make_call("tupleElement", {element, make_literal(1U)}));
      add_column(name + ".values", make_call("tupleElement", {element, make_literal(2U)}));
    }
    bool is_placed = false;
    for (SourceColumn& column : input.columns) {
      if (!replaces_column || column.value != array || !name.ends_with(column.name)) continue;
      column.value = element;
      is_placed = true;
    }
    if (!is_placed) add_column(name, element);
  }
  input.columns.insert(input.columns.begin(), added.begin(), added.end());
  pipeline.add(std::move(step));
  input.plan = pipeline.finish();
  if (std::ranges::any_of(added, [](const SourceColumn& each) { return each.value->is_call(); }))
    materialize_columns(input, scope);
  return input;
}

}  // namespace varve::analyzer
