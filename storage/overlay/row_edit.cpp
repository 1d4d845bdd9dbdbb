#include "storage/overlay/row_edit.h"

#include <algorithm>
#include <numeric>

#include "expr/evaluator.h"

namespace varve {
namespace {

std::vector<uint32_t> all_rows(size_t count) {
  std::vector<uint32_t> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

}  // namespace

EditedRows::EditedRows(size_t rows, std::optional<std::vector<uint32_t>> live, ReadSlot read)
    : rows_(rows), read_(std::move(read)), live_(live ? std::move(*live) : all_rows(rows)) {}

bool EditedRows::apply(const EditStep& step) {
  const std::vector<uint32_t> selected = select(step.condition);
  if (selected.empty() && step.condition) return false;
  for (const EditStep::Round& round : step.rounds) {
    std::vector<Vector> values;
    values.reserve(round.size());
    for (const auto& assignment : round) values.push_back(compute(assignment, selected, step.condition != nullptr));
    for (size_t i = 0; i < round.size(); ++i) slots_[round[i].slot] = std::move(values[i]);
  }
  if (step.deletes) {
    std::vector<uint32_t> left;
    std::set_difference(live_.begin(), live_.end(), selected.begin(), selected.end(), std::back_inserter(left));
    live_ = std::move(left);
  }
  return !selected.empty();
}

const Vector& EditedRows::slot(ColumnId slot) {
  const auto found = slots_.find(slot);
  return found != slots_.end() ? found->second : slots_.emplace(slot, read_(slot)).first->second;
}

Chunk EditedRows::gather(const std::vector<ColumnId>& slots, Rows rows) {
  Chunk chunk{.rows = rows_};
  for (const ColumnId id : slots) chunk.columns.push_back(slot(id));
  return rows.size() == rows_ ? chunk : chunk.take(rows);
}

std::vector<uint32_t> EditedRows::select(const ExpressionPtr& condition) {
  if (!condition || live_.empty()) return live_;
  const std::vector<ColumnId> inputs = columns_used(condition);
  RowFilter filter(condition, inputs);
  std::vector<uint32_t> selected;
  for (const uint32_t row : filter.select(gather(inputs, live_))) selected.push_back(live_[row]);
  return selected;
}

Vector EditedRows::compute(const EditStep::Assignment& assignment, Rows rows, bool keeps_others) {
  const Type& type = assignment.value->type();
  if (rows.empty()) return Vector::constant(type, type.default_value(), rows_);
  const std::vector<ColumnId> inputs = columns_used(assignment.value);
  const Chunk arguments = gather(inputs, rows);
  Vector values;
  try {
    values = Evaluator({assignment.value}, inputs).evaluate(arguments).columns[0].with_type(type);
  } catch (Error& error) {
    error.add_place(assignment.place);
    throw;
  }
  if (rows.size() == rows_) return values;
  // A deleted row takes a value that is there anyway, which leaves the column's bounds as narrow as they can be.
  return replace_rows(keeps_others ? slot(assignment.slot) : Vector::constant(values, 0, rows_), rows, values);
}

Vector replace_rows(const Vector& values, Rows rows, const Vector& replacements) {
  std::vector<uint32_t> picks = all_rows(values.size());
  for (size_t i = 0; i < rows.size(); ++i) picks[rows[i]] = values.size() + i;
  const Vector both[] = {values, replacements};
  return concatenate(values.type(), both).take(picks);
}

}  // namespace varve
