#include "expr/functions/arrays/access.h"

#include <numeric>

#include "expr/evaluation/masks.h"
#include "expr/functions/typing.h"

namespace varve {
namespace {

constexpr uint32_t kMaxElements = 500'000'000;

}  // namespace

ArrayPicker::ArrayPicker() : positions_(TypeId::uint32), offsets_(TypeId::uint32) { offsets_.append(uint32_t{0}); }

uint32_t ArrayPicker::add_source(const Vector& values) {
  sources_.push_back(values);
  source_rows_ += values.size();
  require_element_count(source_rows_);
  return source_rows_ - values.size();
}

void ArrayPicker::add_range(uint32_t begin, uint32_t end) {
  for (uint32_t position = begin; position < end; ++position) add(position);
}

void ArrayPicker::add_repeated(uint32_t position, uint64_t count) {
  require_element_count(UInt128{positions_.size()} + count);
  for (uint64_t copy = 0; copy < count; ++copy) add(position);
}

void ArrayPicker::end_row() {
  require_element_count(positions_.size());
  offsets_.append(static_cast<uint32_t>(positions_.size()));
}

Vector ArrayPicker::finish(const Type& type) {
  const Vector offsets = offsets_.finish();
  const Vector positions = positions_.finish();
  const Vector elements = concatenate(type.element(), sources_).take(positions.values<uint32_t>());
  return Vector::array(type, offsets.data(), elements, offsets.size() - 1);
}

void require_element_count(UInt128 count) {
  if (count <= kMaxElements) return;
  throw Error(ErrorCode::TOO_LARGE_ARRAY_SIZE, "The arrays of one block of rows would have more than {} elements.",
              kMaxElements);
}

Vector take_or_default(const Vector& values, const std::vector<uint32_t>& positions) {
  if (std::find(positions.begin(), positions.end(), kNoPosition) == positions.end()) return values.take(positions);
  std::vector<uint32_t> rows;
  std::vector<uint32_t> present;
  for (uint32_t row = 0; row < positions.size(); ++row) {
    if (positions[row] == kNoPosition) continue;
    rows.push_back(row);
    present.push_back(positions[row]);
  }
  return spread(values.take(present), rows, positions.size());
}

Vector with_elements(const Vector& arrays, const Type& type, const Vector& elements) {
  return Vector::array(type, arrays.data(), elements.with_type(type.element()), arrays.size());
}

Type element_type(const CallSite& call, size_t index) {
  call.require(index, call.type(index).id() == TypeId::array, "an array");
  return call.type(index).element();
}

Type unify_elements(CallSite& call, const std::vector<size_t>& arrays, const std::vector<size_t>& values) {
  Expressions members;
  for (const size_t index : arrays) members.push_back(make_column(0, element_type(call, index)));
  for (const size_t index : values) members.push_back(call.expression(index));
  Type type = unify(members).low_cardinality(false);
  for (const size_t index : arrays) call.convert(index, Type::array(type));
  for (const size_t index : values) call.convert(index, type);
  return type;
}

Type unify_elements(CallSite& call) {
  call.require_count(1, CallSite::kAnyCount);
  std::vector<size_t> indexes(call.size());
  std::iota(indexes.begin(), indexes.end(), 0);
  return unify_elements(call, indexes);
}

size_t subject_index(const CallSite& call) {
  const bool has_lambda = call.expression(0)->is_lambda();
  if (!has_lambda) call.require_count(1);
  for (size_t index = 0; index < call.size(); ++index) element_type(call, index);
  return has_lambda ? 1 : 0;
}

}  // namespace varve
