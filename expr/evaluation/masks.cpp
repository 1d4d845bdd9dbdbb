#include "expr/evaluation/masks.h"

#include <array>
#include <cstring>

#include "core/simd.h"
#include "core/types/dispatch.h"

namespace varve {
namespace {

template <typename T>
VARVE_SIMD void mark_nonzero(const T* values, size_t rows, uint8_t* __restrict mask) {
  for (size_t row = 0; row < rows; ++row) mask[row] = values[row] != 0;
}

VARVE_SIMD void and_flipped(uint8_t* __restrict target, const uint8_t* other, uint8_t flip, size_t rows) {
  for (size_t row = 0; row < rows; ++row) target[row] &= other[row] ^ flip;
}

VARVE_SIMD void or_into(uint8_t* __restrict target, const uint8_t* other, size_t rows) {
  for (size_t row = 0; row < rows; ++row) target[row] |= other[row];
}

VARVE_SIMD void flip_all(uint8_t* target, size_t rows) {
  for (size_t row = 0; row < rows; ++row) target[row] ^= 1;
}

}  // namespace

Buffer truth_mask(const Vector& condition, bool null_is_true) {
  const size_t rows = condition.size();
  if (condition.is_constant()) return filled_mask(*truth_mask(condition.base(), null_is_true).data() != 0, rows);
  if (condition.is_dictionary()) return truth_mask(condition.flatten(), null_is_true);

  Buffer mask = Buffer::allocate(rows);
  dispatch_number(condition.type().physical(),
                  [&]<typename T>() { mark_nonzero(condition.values<T>().data(), rows, mask.as<uint8_t>()); });
  if (condition.nulls()) (null_is_true ? mask_or : mask_and_not)(mask, condition.null_buffer(), rows);
  return mask;
}

Buffer null_mask(const Vector& values) {
  const uint8_t* nulls = values.base().nulls();
  if (!nulls || values.is_flat()) return values.base().null_buffer();
  if (values.is_constant()) return nulls[0] ? filled_mask(true, values.size()) : Buffer();
  Buffer mask = Buffer::allocate(values.size());
  const std::span<const uint32_t> codes = values.codes();
  for (size_t row = 0; row < codes.size(); ++row) mask.as<uint8_t>()[row] = nulls[codes[row]];
  return mask;
}

Buffer either_mask(const Buffer& left, const Buffer& right, size_t rows) {
  if (!left || !right) return left ? left : right;
  Buffer both = Buffer::copy_of({left.data(), rows});
  mask_or(both, right, rows);
  return both;
}

void mask_and(const Buffer& target, const Buffer& other, size_t rows) {
  and_flipped(target.as<uint8_t>(), other.as<uint8_t>(), 0, rows);
}

void mask_and_not(const Buffer& target, const Buffer& other, size_t rows) {
  and_flipped(target.as<uint8_t>(), other.as<uint8_t>(), 1, rows);
}

void mask_or(const Buffer& target, const Buffer& other, size_t rows) {
  or_into(target.as<uint8_t>(), other.as<uint8_t>(), rows);
}

void mask_not(const Buffer& target, size_t rows) { flip_all(target.as<uint8_t>(), rows); }

Buffer filled_mask(bool value, size_t rows) {
  Buffer mask = Buffer::allocate(rows);
  std::memset(mask.data(), value, rows);
  return mask;
}

size_t first_set(const Buffer& mask, size_t rows) {
  return mask ? std::min(std::string_view(mask.data(), rows).find('\1'), rows) : rows;
}

std::vector<uint32_t> rows_where(const Buffer& mask, bool value, size_t rows) {
  std::vector<uint32_t> found(rows);
  const uint8_t* bytes = mask.as<uint8_t>();
  size_t count = 0;
  for (uint32_t row = 0; row < rows; ++row) {
    found[count] = row;
    count += bytes[row] == value;
  }
  found.resize(count);
  return found;
}

Vector default_vector(const Type& type, size_t size) {
  return Vector::constant(type, type.default_value(), size).flatten();
}

Vector spread(const Vector& dense, Rows rows, size_t size) {
  std::vector<uint32_t> sources(size, rows.size());
  for (uint32_t index = 0; index < rows.size(); ++index) sources[rows[index]] = index;
  const std::array pieces = {dense, default_vector(dense.type(), 1)};
  return concatenate(dense.type(), pieces).take(sources);
}

}  // namespace varve
