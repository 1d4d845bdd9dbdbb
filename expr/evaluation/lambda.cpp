#include "expr/evaluation/lambda.h"

#include <algorithm>
#include <numeric>

#include "core/vector/builder.h"

namespace varve {
namespace {

// The parameters, and then the captured columns.
std::vector<ColumnId> body_layout(const Expression& lambda, const std::vector<ColumnId>& captured) {
  std::vector<ColumnId> layout;
  for (size_t index = 0; index + 1 < lambda.arguments().size(); ++index) {
    layout.push_back(lambda.arguments()[index]->column_id());
  }
  layout.insert(layout.end(), captured.begin(), captured.end());
  return layout;
}

Buffer row_of_each_element(const Vector& arrays) {
  const std::span<const uint32_t> offsets = arrays.offsets();
  Buffer rows = Buffer::allocate_for<uint32_t>(offsets.back());
  for (uint32_t row = 0; row < arrays.size(); ++row) {
    std::fill(rows.as<uint32_t>() + offsets[row], rows.as<uint32_t>() + offsets[row + 1], row);
  }
  return rows;
}

Vector repeat_for_elements(const Vector& column, const Buffer& rows, size_t count) {
  // Copying a captured array for each element would be quadratic.
  if (column.is_flat() && column.type().is_nested()) return Vector::encoded(Dictionary::make(column), rows, count);
  return column.take({rows.as<uint32_t>(), count});
}

}  // namespace

LambdaEvaluator::LambdaEvaluator(const Expression& call)
    : call_(call),
      captured_ids_(columns_used(call.arguments()[0])),
      body_({call.arguments()[0]->arguments().back()}, body_layout(*call.arguments()[0], captured_ids_)) {}

Vector LambdaEvaluator::apply(std::span<const Vector> arguments, const std::vector<Vector>& captured) {
  const bool folds = call_.is_call("arrayFold");
  const Vector first = arguments[0].flatten();
  std::vector<Vector> elements = {first.elements()};
  for (const Vector& other : arguments.subspan(1, arguments.size() - 1 - folds)) {
    const Vector flat = other.flatten();
    require_same_lengths(first, flat, call_.name());
    elements.push_back(flat.elements());
  }
  return folds ? fold(first, elements, arguments.back(), captured) : map(first, std::move(elements), captured);
}

Vector LambdaEvaluator::map(const Vector& arrays, std::vector<Vector> elements, const std::vector<Vector>& captured) {
  const Expression& lambda = *call_.arguments()[0];
  const bool unpacks_tuples = lambda.arguments().size() - 1 > elements.size();
  Chunk input{.columns = std::move(elements), .rows = arrays.elements().size()};
  if (unpacks_tuples) input.columns = arrays.elements().fields();
  if (!captured.empty()) {
    const Buffer rows = row_of_each_element(arrays);
    for (const Vector& column : captured) input.columns.push_back(repeat_for_elements(column, rows, input.rows));
  }
  const Type type = lambda.type().low_cardinality(false);
  const Vector results = body_.evaluate(input).columns[0].flatten().with_type(type);
  return Vector::array(Type::array(type), arrays.data(), results, arrays.size());
}

// Each step takes one element from every array that has one left. With the longest arrays first, those are a prefix.
Vector LambdaEvaluator::fold(const Vector& arrays, const std::vector<Vector>& elements, const Vector& initial,
                             const std::vector<Vector>& captured) {
  const std::span<const uint32_t> offsets = arrays.offsets();
  const auto length = [&](uint32_t row) { return offsets[row + 1] - offsets[row]; };
  std::vector<uint32_t> rows(arrays.size());
  std::iota(rows.begin(), rows.end(), 0);
  std::sort(rows.begin(), rows.end(), [&](uint32_t left, uint32_t right) { return length(left) > length(right); });

  VectorBuilder results(initial.type(), rows.size());
  std::vector<uint32_t> result_of_row(rows.size());
  Vector accumulators = initial.take(rows);
  for (uint32_t step = 0;; ++step) {
    for (; !rows.empty() && length(rows.back()) == step; rows.pop_back()) {
      result_of_row[rows.back()] = results.size();
      results.append_row(accumulators, rows.size() - 1);
    }
    if (rows.empty()) return results.finish().take(result_of_row);

    std::vector<uint32_t> positions(rows.size());
    std::transform(rows.begin(), rows.end(), positions.begin(), [&](uint32_t row) { return offsets[row] + step; });
    // A copy, so that a string does not keep those of all the earlier steps alive.
    VectorBuilder unfinished(initial.type(), rows.size());
    unfinished.append_rows(accumulators, 0, rows.size());
    Chunk input{.columns = {unfinished.finish()}, .rows = rows.size()};
    for (const Vector& column : elements) input.columns.push_back(column.take(positions));
    for (const Vector& column : captured) input.columns.push_back(column.take(rows));
    accumulators = body_.evaluate(input).columns[0];
  }
}

void require_same_lengths(const Vector& left, const Vector& right, std::string_view function) {
  if (std::equal(left.offsets().begin(), left.offsets().end(), right.offsets().begin())) return;
  throw Error(ErrorCode::SIZES_OF_ARRAYS_DONT_MATCH, "The arrays given to function {} must have equal lengths.",
              function);
}

}  // namespace varve
