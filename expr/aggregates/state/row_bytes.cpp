#include "expr/aggregates/state/row_bytes.h"

#include <algorithm>
#include <cmath>

#include "core/types/dispatch.h"
#include "core/vector/binary.h"

namespace varve {
namespace {

bool is_bare(const Type& type) { return !type.is_nullable() && !type.is_nested(); }

template <typename T>
int compare_present(const T& left, const T& right, SortOrder order) {
  const int result = static_cast<int>(left > right) - static_cast<int>(left < right);
  return order.descending ? -result : result;
}

int compare_missing(bool left, bool right, SortOrder order) {
  return compare_present(left, right, {.descending = order.nulls_first});
}

// Reads both binary forms as far as they are equal.
int compare_binary(const Type& type, ByteReader& left, ByteReader& right, SortOrder order) {
  if (type.is_nullable()) {
    const bool left_is_null = left.fixed<uint8_t>() != 0;
    const bool right_is_null = right.fixed<uint8_t>() != 0;
    if (left_is_null || right_is_null) return compare_missing(left_is_null, right_is_null, order);
  }
  switch (type.physical()) {
    case Physical::string: {
      const auto read = [&](ByteReader& in) {
        return type.id() == TypeId::fixed_string ? in.bytes(type.fixed_length()) : in.string();
      };
      return compare_present(read(left).compare(read(right)), 0, order);
    }
    case Physical::array: {
      const size_t left_size = left.count();
      const size_t right_size = right.count();
      for (size_t i = 0; i < std::min(left_size, right_size); ++i) {
        if (const int result = compare_binary(type.element(), left, right, order)) return result;
      }
      return compare_present(left_size, right_size, order);
    }
    case Physical::tuple:
      if (type.fields().empty()) return left.bytes(1).compare(right.bytes(1));
      for (const Type& field : type.fields()) {
        if (const int result = compare_binary(field, left, right, order)) return result;
      }
      return 0;
    default:
      return dispatch_number(type.physical(), [&]<typename T>() {
        const T first = left.fixed<T>();
        const T second = right.fixed<T>();
        if constexpr (std::is_floating_point_v<T>) {
          if (std::isunordered(first, second)) return compare_missing(std::isnan(first), std::isnan(second), order);
        }
        return compare_present(first, second, order);
      });
  }
}

}  // namespace

RowBytes::RowBytes(std::span<const Vector> columns) : columns_(columns) {
  if (columns.size() != 1 || !is_bare(columns[0].type())) return;
  width_ = columns[0].type().width();
  if (columns[0].type().is_fixed_width()) {
    numbers_ = columns[0].data().data();
  } else {
    strings_ = columns[0].values<StringRef>().data();
  }
}

std::string_view RowBytes::serialize(size_t row) {
  scratch_.clear();
  ByteWriter out(scratch_);
  for (const Vector& column : columns_) write_binary(column, row, out);
  return scratch_;
}

void RowBytes::append(std::string_view bytes, std::span<VectorBuilder> columns) {
  const Type& first = columns[0].type();
  if (columns.size() == 1 && is_bare(first) && !first.is_fixed_width()) return columns[0].append_string(bytes);
  ByteReader in(bytes);
  for (VectorBuilder& column : columns) read_binary(in, column);
}

int RowBytes::compare(const Type& type, std::string_view left, std::string_view right, SortOrder order) {
  if (is_bare(type) && !type.is_fixed_width()) return compare_present(left.compare(right), 0, order);
  ByteReader first(left);
  ByteReader second(right);
  return compare_binary(type, first, second, order);
}

void HeldBytes::assign(std::string_view bytes, Arena& arena) {
  if (bytes.size() > std::max<size_t>(capacity_, sizeof(near_))) {
    if (bytes.size() > StringRef::kMaxBytes) {
      throw Error(ErrorCode::TOO_LARGE_STRING_SIZE, "A value of {} bytes is too large for a state", bytes.size());
    }
    const size_t capacity = std::max<size_t>(bytes.size(), 2 * size_t{capacity_});
    far_ = arena.allocate(capacity);
    capacity_ = capacity;
  }
  bytes.copy(capacity_ == 0 ? near_ : far_, bytes.size());
  size_plus_one_ = bytes.size() + 1;
}

void HeldBytes::append_to(VectorBuilder& column) const {
  has_value() ? RowBytes::append(view(), column) : column.append_default();
}

void HeldBytes::save(ByteWriter& out) const {
  out.varint(size_plus_one_);
  if (has_value()) out.bytes(view());
}

std::optional<std::string_view> HeldBytes::read_saved(ByteReader& in) {
  const uint64_t size_plus_one = in.varint();
  if (size_plus_one == 0) return std::nullopt;
  return in.bytes(size_plus_one - 1);
}

Vector to_doubles(const Vector& numbers) {
  if (numbers.type().id() == TypeId::float64) return numbers;
  Vector doubles = Vector::allocate(TypeId::float64, numbers.size());
  const auto to = doubles.mutable_values<double>();
  dispatch_number(numbers.type().physical(), [&]<typename T>() { std::ranges::copy(numbers.values<T>(), to.begin()); });
  if (numbers.type().id() == TypeId::decimal) {
    const double unit = std::pow(10.0, numbers.type().scale());
    for (double& value : to) value /= unit;
  }
  return doubles;
}

}  // namespace varve
