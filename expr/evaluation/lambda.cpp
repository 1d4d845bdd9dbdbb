#include "expr/evaluation/lambda.h"

#include <algorithm>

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

Vector LambdaEvaluator::map(std::span<const Vector> arrays, const std::vector<Vector>& captured) {
  const Expression& lambda = *call_.arguments()[0];
  const Vector first = arrays[0].flatten();
  Chunk elements{.columns = {first.elements()}, .rows = first.elements().size()};
  for (const Vector& other : arrays.subspan(1)) {
    const Vector flat = other.flatten();
    require_same_lengths(first, flat, call_.name());
    elements.columns.push_back(flat.elements());
  }
  const bool unpacks_tuples = lambda.arguments().size() - 1 > arrays.size();
  if (unpacks_tuples) elements.columns = first.elements().fields();

  if (!captured.empty()) {
    const Buffer rows = row_of_each_element(first);
    for (const Vector& column : captured) elements.columns.push_back(repeat_for_elements(column, rows, elements.rows));
  }
  const Type type = lambda.type().low_cardinality(false);
  const Vector results = body_.evaluate(elements).columns[0].flatten().with_type(type);
  return Vector::array(Type::array(type), first.data(), results, first.size());
}

void require_same_lengths(const Vector& left, const Vector& right, std::string_view function) {
  if (std::equal(left.offsets().begin(), left.offsets().end(), right.offsets().begin())) return;
  throw Error(ErrorCode::SIZES_OF_ARRAYS_DONT_MATCH, "The arrays given to function {} must have equal lengths.",
              function);
}

}  // namespace varve
