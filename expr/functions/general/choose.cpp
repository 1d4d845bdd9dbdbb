#include "expr/functions/general/choose.h"

#include <array>

#include "core/simd.h"
#include "core/types/dispatch.h"

namespace varve {
namespace {

// Selects with bits, because a condition that follows the data defeats the branch predictor.
template <typename T>
VARVE_SIMD void blend(const uint8_t* mask, const T* if_set, const T* otherwise, size_t rows, T* __restrict out) {
  for (size_t row = 0; row < rows; ++row) {
    const auto selector = static_cast<T>(-static_cast<T>(mask[row]));
    out[row] = (if_set[row] & selector) | (otherwise[row] & ~selector);
  }
}

Buffer blended(size_t width, const Buffer& mask, const Buffer& if_set, const Buffer& otherwise, size_t rows) {
  Buffer out = Buffer::allocate(width * rows);
  dispatch_width(
      width, [&]<typename T>() { blend(mask.as<uint8_t>(), if_set.as<T>(), otherwise.as<T>(), rows, out.as<T>()); });
  return out;
}

Vector choose_nested(const Type& type, const Buffer& mask, const Vector& if_set, const Vector& otherwise) {
  std::vector<uint32_t> sources(if_set.size());
  for (size_t row = 0; row < sources.size(); ++row) {
    sources[row] = mask.as<bool>()[row] ? if_set.base_row(row) : if_set.base().size() + otherwise.base_row(row);
  }
  return concatenate(type, std::array{if_set.base(), otherwise.base()}).take(sources);
}

Buffer nulls_or_zeros(const Vector& values) {
  return values.nulls() ? values.null_buffer() : Buffer::zeroed(values.size());
}

}  // namespace

Vector choose(const Type& type, const Buffer& mask, const Vector& if_set, const Vector& otherwise) {
  if (type.is_nested()) return choose_nested(type, mask, if_set, otherwise);
  const size_t rows = if_set.size();
  const Vector first = if_set.flatten();
  const Vector second = otherwise.flatten();
  Vector result = Vector::wrap(type, blended(type.width(), mask, first.data(), second.data(), rows), rows);
  if (type.is_nullable() && (first.nulls() || second.nulls())) {
    result.set_nulls(blended(1, mask, nulls_or_zeros(first), nulls_or_zeros(second), rows));
  }
  result.keep_alive(first.string_owner());
  result.keep_alive(second.string_owner());
  return result;
}

}  // namespace varve
