// Where a query asks of a String column only for its length and whether it is empty, the scan reads none of the text.
#include <map>
#include <utility>

#include "query/plan/columns.h"
#include "query/plan/rules/rules.h"
#include "query/table/table.h"

namespace varve::plan {
namespace {

using Candidates = std::map<ColumnId, ScannedColumn*>;

// The column that `part` needs only the length of, or null.
const Expression* measured_column(const Expression& part) {
  if (!part.is_call() || part.arguments().empty() || !part.arguments()[0]->is_column()) return nullptr;
  if (part.is_call("equals") || part.is_call("notEquals")) {
    const Expression& other = *part.arguments()[1];
    if (!other.is_constant() || other.value() != Value("")) return nullptr;
  } else if (!part.is_call("length") && !part.is_call("empty") && !part.is_call("notEmpty")) {
    return nullptr;
  }
  return part.arguments()[0].get();
}

ExpressionPtr from_length(const Expression& part, const ExpressionPtr& length) {
  if (part.is_call("length")) return make_cast(length, part.type());
  const bool wants_empty = part.is_call("empty") || part.is_call("equals");
  return make_cast(make_call(wants_empty ? "equals" : "notEquals", {length, make_literal(0U)}), part.type());
}

void find_candidates(Node& node, Candidates& candidates) {
  for (const NodePtr& input : node.inputs) find_candidates(*input, candidates);
  Scan* scan = node.as<Scan>();
  if (!scan || !scan->table->abilities().string_lengths) return;
  const DefinitionPtr definition = scan->table->definition(*scan->context);
  for (ScannedColumn& scanned : scan->columns) {
    if (scanned.column->type().id() == TypeId::string && definition->find_column(scanned.name)) {
      candidates.emplace(scanned.column->column_id(), &scanned);
    }
  }
}

void substitute_everywhere(Node& node, const std::function<ExpressionPtr(const ExpressionPtr&)>& replacement) {
  for_each_expression(node.step, [&](ExpressionPtr& value) { value = substitute(value, replacement); });
  for (const NodePtr& input : node.inputs) substitute_everywhere(*input, replacement);
}

}  // namespace

void read_string_lengths(Node& root, ColumnMaker& columns) {
  Candidates candidates;
  find_candidates(root, candidates);
  if (candidates.empty()) return;

  // A column that is only tested for being empty is left to the scan, which does that by itself.
  ColumnSet measured;
  substitute_everywhere(root, [&](const ExpressionPtr& part) -> ExpressionPtr {
    if (part->is_column()) candidates.erase(part->column_id());
    const Expression* column = measured_column(*part);
    if (column && part->is_call("length")) measured.insert(column->column_id());
    return column ? part : nullptr;
  });
  std::erase_if(candidates, [&](const auto& candidate) { return !measured.contains(candidate.first); });
  if (candidates.empty()) return;

  for (const auto& [id, scanned] : candidates) {
    const Type type = Type(TypeId::uint64).nullable(scanned->column->type().is_nullable());
    scanned->column = columns.make(type, "length(" + scanned->name + ")");
    scanned->length_only = true;
  }
  substitute_everywhere(root, [&](const ExpressionPtr& part) -> ExpressionPtr {
    const Expression* column = measured_column(*part);
    const auto found = column ? candidates.find(column->column_id()) : candidates.end();
    return found == candidates.end() ? nullptr : from_length(*part, found->second->column);
  });
}

}  // namespace varve::plan
