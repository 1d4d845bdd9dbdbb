// expr/cast.h: converting vectors between types, and finding one type that holds several.
#pragma once

#include <optional>
#include <span>

#include "core/error.h"
#include "core/vector/vector.h"

namespace varve {

// What happens to a value that the target cannot hold. Text that does not parse is an error, except under or_null.
enum class CastMode : uint8_t {
  wrap,     // SQL's CAST: integers wrap around. NULL needs a Nullable target.
  checked,  // INSERT: out of range is an error, extra fractional digits are cut, and NULL becomes the type's default.
  or_null,  // Whatever would change becomes NULL, so the result is Nullable. A nested target needs can_be_nullable().
};

// A value that could not be converted. The message shows the value and the target.
class CastError : public Error {
 public:
  CastError(Error error, size_t row) : Error(std::move(error)), row_(row) {}
  size_t row() const { return row_; }  // In the vector given to cast(), from 0.

 private:
  size_t row_;
};

// Throws if no value of `source` converts to `target`.
void require_castable(const Type& source, const Type& target);

// Whether every value of `source` converts, and converts back unchanged.
bool is_lossless_cast(const Type& source, const Type& target);

// `source` has any form. Throws CastError.
Vector cast(const Vector& source, const Type& target, CastMode mode = CastMode::wrap);
Value cast_value(const Value& value, const Type& source, const Type& target, CastMode mode = CastMode::wrap);

// The narrowest type that holds every value of all `types`, as for if(), arrays and UNION. Throws NO_COMMON_TYPE.
Type common_type(std::span<const Type> types);
Type common_type(const Type& left, const Type& right);
std::optional<Type> find_common_type(std::span<const Type> types);

}  // namespace varve
