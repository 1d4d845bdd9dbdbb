// core/types/value.h: one value outside a vector, for literals, settings and statistics. Never for per-row work.
//
// A Value holds the stored form and its Type gives the meaning: a Date is its day number, a Decimal its scaled
// integer. Integers of up to 64 bits widen to uint64_t or int64_t, and Float32 to double. Arrays and tuples are
// lists, and a map is a list of two-element lists.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

namespace varve {

using Int128 = __int128_t;
using UInt128 = __uint128_t;

class Value {
 public:
  using List = std::vector<Value>;

  Value() = default;  // NULL.
  template <typename T>
    requires std::is_arithmetic_v<T>
  Value(T number) : data_(static_cast<Widened<T>>(number)) {}
  Value(std::string text) : data_(std::move(text)) {}
  Value(std::string_view text) : data_(std::string(text)) {}
  Value(const char* text) : data_(std::string(text)) {}
  Value(List elements) : data_(std::move(elements)) {}

  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value();

  bool is_null() const { return is<std::monostate>(); }
  bool is_number() const { return !is_null() && !is<std::string>() && !is<List>(); }

  // T is uint64_t, int64_t, UInt128, Int128, double, std::string or List.
  template <typename T>
  bool is() const {
    return std::holds_alternative<T>(data_);
  }
  const std::string& string() const { return std::get<std::string>(data_); }
  const List& list() const { return std::get<List>(data_); }

  // Any number, converted as static_cast does.
  template <typename T>
  T as() const {
    if (is<uint64_t>()) return static_cast<T>(std::get<uint64_t>(data_));
    if (is<int64_t>()) return static_cast<T>(std::get<int64_t>(data_));
    if (is<UInt128>()) return static_cast<T>(std::get<UInt128>(data_));
    if (is<Int128>()) return static_cast<T>(std::get<Int128>(data_));
    return static_cast<T>(std::get<double>(data_));
  }

  // Negative, zero or positive. Numbers of different kinds compare exactly; NaN comes after them and NULL last.
  friend int compare(const Value& left, const Value& right);
  bool operator==(const Value& other) const { return compare(*this, other) == 0; }

 private:
  template <typename T>
  using Widened = std::conditional_t<
      std::is_floating_point_v<T>, double,
      std::conditional_t<sizeof(T) == 16, T, std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>>>;

  std::variant<std::monostate, uint64_t, int64_t, UInt128, Int128, double, std::string, List> data_;
};

}  // namespace varve
