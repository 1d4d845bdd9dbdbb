#include "core/types/value.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace varve {
namespace {

template <typename T>
int three_way(const T& left, const T& right) {
  return left < right ? -1 : right < left ? 1 : 0;
}

enum class Rank { number, nan, string, list, null };

Rank rank_of(const Value& value) {
  if (value.is_null()) return Rank::null;
  if (value.is<std::string>()) return Rank::string;
  if (value.is<Value::List>()) return Rank::list;
  return value.is<double>() && std::isnan(value.as<double>()) ? Rank::nan : Rank::number;
}

// Whether an integer is at least zero, and its two's complement, which keeps the order within a sign.
using IntegerOrder = std::pair<bool, UInt128>;

IntegerOrder order_of(const Value& integer) {
  const bool is_signed = integer.is<int64_t>() || integer.is<Int128>();
  return {!is_signed || integer.as<Int128>() >= 0, integer.as<UInt128>()};
}

int compare_float_with_integer(double number, const Value& integer) {
  const auto rounded = integer.as<double>();
  if (number != rounded) return three_way(number, rounded);
  if (number >= 0x1p128) return 1;
  const auto bits = number < 0 ? static_cast<UInt128>(static_cast<Int128>(number)) : static_cast<UInt128>(number);
  return three_way(IntegerOrder{number >= 0, bits}, order_of(integer));
}

int compare_numbers(const Value& left, const Value& right) {
  if (left.is<double>() && right.is<double>()) return three_way(left.as<double>(), right.as<double>());
  if (left.is<double>()) return compare_float_with_integer(left.as<double>(), right);
  if (right.is<double>()) return -compare_float_with_integer(right.as<double>(), left);
  return three_way(order_of(left), order_of(right));
}

int compare_lists(const Value::List& left, const Value::List& right) {
  for (size_t i = 0; i < std::min(left.size(), right.size()); ++i) {
    if (const int order = compare(left[i], right[i])) return order;
  }
  return three_way(left.size(), right.size());
}

}  // namespace

// Defined here so that the variant's machinery is compiled once.
Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value& Value::operator=(const Value& other) = default;
Value& Value::operator=(Value&& other) noexcept = default;
Value::~Value() = default;

int compare(const Value& left, const Value& right) {
  const Rank rank = rank_of(left);
  if (rank != rank_of(right)) return three_way(rank, rank_of(right));
  switch (rank) {
    case Rank::number: return compare_numbers(left, right);
    case Rank::string: return left.string().compare(right.string());
    case Rank::list: return compare_lists(left.list(), right.list());
    default: return 0;
  }
}

}  // namespace varve
