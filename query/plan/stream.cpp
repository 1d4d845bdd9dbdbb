#include "query/plan/stream.h"

#include <unordered_map>
#include <utility>

#include "core/error.h"
#include "expr/evaluator.h"
#include "query/operators/shapes/transform.h"
#include "query/plan/columns.h"

namespace varve::plan {
namespace {

Chunk pick_columns(const Chunk& chunk, const std::vector<size_t>& positions) {
  Chunk picked{.rows = chunk.rows};
  picked.columns.reserve(positions.size());
  for (const size_t position : positions) picked.columns.push_back(chunk.columns[position]);
  return picked;
}

SourcePtr evaluate(Stream stream, const Expressions& values) {
  if (are_same(values, stream.columns)) return std::move(stream.source);
  return make_transform(std::move(stream.source), [values, layout = ids_of(stream.columns)]() -> ChunkFunction {
    return [evaluator = std::make_shared<Evaluator>(values, layout)](const Chunk& chunk) {
      return evaluator->evaluate(chunk);
    };
  });
}

}  // namespace

std::vector<size_t> Stream::positions(const Expressions& wanted) const {
  std::unordered_map<ColumnId, size_t> position_of;
  for (size_t i = 0; i < columns.size(); ++i) position_of.emplace(columns[i]->column_id(), i);
  std::vector<size_t> found;
  for (const ExpressionPtr& column : wanted) {
    VARVE_ASSERT(column->is_column() && position_of.contains(column->column_id()));
    found.push_back(position_of[column->column_id()]);
  }
  return found;
}

std::vector<SortKey> Stream::sort_keys(const std::vector<SortColumn>& keys) const {
  Expressions wanted;
  wanted.reserve(keys.size());
  for (const SortColumn& key : keys) wanted.push_back(key.column);
  std::vector<SortKey> found;
  for (const size_t position : positions(wanted)) found.push_back({position, keys[found.size()].order});
  return found;
}

Definitions Stream::carried(const ColumnSet& needed) const {
  Definitions definitions;
  for (const ExpressionPtr& column : columns) {
    if (needed.contains(column->column_id())) definitions.push_back({column, column});
  }
  return definitions;
}

void Stream::project(const Definitions& definitions) {
  source = evaluate({std::move(source), std::move(columns)}, values_of(definitions));
  columns = columns_of(definitions);
}

void Stream::filter(const ExpressionPtr& condition, const ColumnSet& needed) {
  Expressions kept = columns_of(carried(needed));
  auto make_function = [condition, layout = ids_of(columns), picked = positions(kept)]() -> ChunkFunction {
    return [picked, filter = std::make_shared<RowFilter>(condition, layout)](const Chunk& chunk) {
      const Rows selected = filter->select(chunk);
      if (selected.empty()) return Chunk{};
      Chunk result = pick_columns(chunk, picked);
      return selected.size() == chunk.rows ? result : result.take(selected);
    };
  };
  source = make_transform(std::move(source), std::move(make_function));
  columns = std::move(kept);
}

size_t OperatorInput::position(const ExpressionPtr& value) {
  for (size_t i = 0; i < values_.size(); ++i) {
    if (*values_[i] == *value) return i;
  }
  values_.push_back(value);
  return values_.size() - 1;
}

std::vector<size_t> OperatorInput::positions(const Expressions& values) {
  std::vector<size_t> found;
  found.reserve(values.size());
  for (const ExpressionPtr& value : values) found.push_back(position(value));
  return found;
}

SourcePtr OperatorInput::read(Stream stream) const { return evaluate(std::move(stream), values_); }

}  // namespace varve::plan
