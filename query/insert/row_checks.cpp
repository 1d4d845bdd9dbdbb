#include "query/insert/row_checks.h"

#include "core/error.h"
#include "core/text/strings.h"
#include "core/text/write.h"
#include "expr/binder.h"
#include "expr/evaluator.h"
#include "query/table/definition/constraints.h"
#include "query/table/definition/nested.h"
#include "sql/printer.h"

namespace varve {
namespace {

constexpr size_t kMaxShownValueBytes = 200;

ast::ExpressionPtr length_of(const Column& column) {
  return ast::make_call("length", {ast::make_identifier(column.name)});
}

}  // namespace

RowChecks::RowChecks(const TableDefinition& definition, const FunctionContext& context)
    : columns_(definition.all_columns()) {
  for (const std::vector<size_t>& group : nested_groups(definition.columns)) {
    for (size_t i = 1; i < group.size(); ++i) {
      const auto same_size = ast::make_call("equals", {length_of(columns_[group[0]]), length_of(columns_[group[i]])});
      add(bind_to_columns(same_size, columns_, context), ErrorCode::SIZES_OF_ARRAYS_DONT_MATCH,
          "has arrays of different sizes in one Nested column");
    }
  }
  for (const ast::ConstraintDefinition& constraint : definition.constraints) {
    if (constraint.assumed) continue;
    add(bind_constraint(constraint, columns_, context), ErrorCode::VIOLATED_CONSTRAINT,
        fmt::format("violates constraint {} CHECK {}", backquote_if_needed(constraint.name),
                    to_sql(*constraint.condition)));
  }
}

void RowChecks::add(ExpressionPtr condition, ErrorCode code, std::string complaint) {
  std::vector<ColumnId> inputs = columns_used(condition);
  rules_.push_back({std::move(condition), std::move(inputs), code, std::move(complaint)});
}

std::vector<ColumnId> RowChecks::inputs() const {
  std::vector<ColumnId> all;
  for (const Rule& rule : rules_) all.insert(all.end(), rule.inputs.begin(), rule.inputs.end());
  return all;
}

void RowChecks::check(const Chunk& all, uint64_t first_row) const {
  for (const Rule& rule : rules_) {
    Chunk arguments{.rows = all.rows};
    for (const ColumnId id : rule.inputs) arguments.columns.push_back(all.columns[id]);
    RowFilter filter(rule.condition, rule.inputs);
    const Rows passed = filter.select(arguments);
    if (passed.size() == all.rows) continue;

    size_t row = 0;
    while (row < passed.size() && passed[row] == row) ++row;
    throw Error(rule.code, "Row {} {}{}. Nothing was written.", first_row + row + 1, rule.complaint,
                describe_values(rule, all, row));
  }
}

std::string RowChecks::describe_values(const Rule& rule, const Chunk& all, size_t row) const {
  std::string text;
  for (const ColumnId id : rule.inputs) {
    std::string value;
    write_text(all.columns[id], row, {.style = TextStyle::quoted}, value);
    if (value.size() > kMaxShownValueBytes) value = value.substr(0, kMaxShownValueBytes) + "...";
    text += fmt::format("{} {} = {}", text.empty() ? ":" : ",", backquote_if_needed(columns_[id].name), value);
  }
  return text;
}

}  // namespace varve
