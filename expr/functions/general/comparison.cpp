// =, !=, <, <=, > and >=: exact for any two numbers, whatever their types.
#include "expr/functions/general/comparison.h"

#include <array>
#include <cmath>

#include "core/text/parse.h"
#include "core/text/strings.h"
#include "core/time/calendar.h"
#include "core/types/dispatch.h"
#include "core/vector/sort.h"
#include "expr/cast/conversion.h"
#include "expr/evaluation/masks.h"
#include "expr/functions/arrays/members.h"
#include "expr/functions/families.h"
#include "expr/functions/numbers/elementwise.h"
#include "expr/functions/typing.h"
#include "expr/row_kernel.h"

namespace varve {
namespace {

// A comparison is the set of orders for which it holds.
struct Comparison {
  std::string_view name;
  bool if_less;
  bool if_equal;
  bool if_greater;
  std::string_view mirrored;  // The same test with its sides swapped.
  std::string_view meaning;

  bool is_ordering() const { return if_less != if_greater; }
  bool holds(int order) const { return order < 0 ? if_less : order > 0 ? if_greater : if_equal; }
};

constexpr std::array<Comparison, 6> kComparisons = {{
    {"equals", false, true, false, "equals", "a = b"},
    {"notEquals", true, false, true, "notEquals", "a != b"},
    {"less", true, false, false, "greater", "a < b"},
    {"lessOrEquals", true, true, false, "greaterOrEquals", "a <= b"},
    {"greater", false, false, true, "less", "a > b"},
    {"greaterOrEquals", false, true, true, "lessOrEquals", "a >= b"},
}};

template <typename T, typename Test>
Vector test_numbers(const Vector& left, const Vector& right, Test test) {
  return combine<T, uint8_t>(left, right, TypeId::uint8, test);
}

Vector negated_if(bool negate, Vector mask) {
  if (negate) mask_not(mask.data(), mask.size());
  return mask;
}

// Most strings differ in their length or first bytes, which a loop without branches can tell.
Vector equal_strings(const Batch& batch) {
  if (!batch[1].is_constant() || !batch[1].base().values<StringRef>()[0].is_inline()) {
    return map_rows(batch, [](const StringRef& left, const StringRef& right) { return left == right; });
  }
  return test_numbers<StringRef>(batch[0], batch[1], [](const StringRef& left, const StringRef& right) {
    return ((left.head() ^ right.head()) | (left.tail() ^ right.tail())) == 0;
  });
}

Vector equal_values(const Batch& batch) {
  const Type& type = batch[0].type();
  if (type.physical() == Physical::string) return equal_strings(batch);
  if (type.id() == TypeId::float32) return test_numbers<float>(batch[0], batch[1], std::equal_to());
  if (type.id() == TypeId::float64) return test_numbers<double>(batch[0], batch[1], std::equal_to());
  return dispatch_width(type.width(),
                        [&]<typename T>() { return test_numbers<T>(batch[0], batch[1], std::equal_to()); });
}

// Every ordering is < with its sides swapped or its result negated; but NaN makes <= a test of its own.
Vector order_numbers(const Batch& batch, const Comparison& comparison) {
  const Vector& lower = batch[comparison.if_less ? 0 : 1];
  const Vector& upper = batch[comparison.if_less ? 1 : 0];
  return dispatch_number(lower.type().physical(), [&]<typename T>() {
    if (!comparison.if_equal) return test_numbers<T>(lower, upper, std::less());
    if constexpr (std::is_floating_point_v<T>) {
      return test_numbers<T>(lower, upper, std::less_equal());
    } else {
      return negated_if(true, test_numbers<T>(upper, lower, std::less()));
    }
  });
}

template <typename Holds>
Vector test_rows(size_t rows, const Holds& holds) {
  Vector result = Vector::allocate(TypeId::uint8, rows);
  for (size_t row = 0; row < rows; ++row) result.mutable_values<uint8_t>()[row] = holds(row);
  return result;
}

Vector compare_same_layout(const Batch& batch, const Comparison& comparison) {
  const Type& type = batch[0].type();
  if (type.is_nested()) {
    return test_rows(batch.rows,
                     [&](size_t row) { return comparison.holds(compare_rows(batch[0], row, batch[1], row)); });
  }
  if (!comparison.is_ordering()) return negated_if(!comparison.if_equal, equal_values(batch));
  if (type.is_fixed_width()) return order_numbers(batch, comparison);
  return map_rows(batch,
                  [&](const StringRef& left, const StringRef& right) { return comparison.holds(left.compare(right)); });
}

// For numbers that no one type holds. Rounding to Float64 keeps their order, so only its ties need a closer look.
Vector compare_mixed_numbers(const Batch& batch, const Comparison& comparison) {
  const Vector left_doubles = cast(batch[0], TypeId::float64);
  const Vector right_doubles = cast(batch[1], TypeId::float64);
  const RowReader<double> lefts(left_doubles);
  const RowReader<double> rights(right_doubles);
  return test_rows(batch.rows, [&](size_t row) {
    constexpr double kExactBelow = 0x1p53;
    const double left = lefts[row];
    const double right = rights[row];
    if (std::isunordered(left, right)) return comparison.if_less && comparison.if_greater;
    if (left != right) return left < right ? comparison.if_less : comparison.if_greater;
    if (std::abs(left) < kExactBelow) return comparison.if_equal;
    return comparison.holds(compare(batch[0].value(row), batch[1].value(row)));
  });
}

// Field by field, from the last: (a, b) < (c, d) is a < c OR (a = c AND b < d).
ExpressionPtr compare_tuples(CallSite& call, const Comparison& comparison) {
  const size_t size = call.type(0).fields().size();
  call.require(1, call.type(1).fields().size() == size, fmt::format("a tuple of {} fields", size));
  if (size == 0) return make_literal(comparison.if_equal);
  const Expressions left = fields_of(call.expression(0));
  const Expressions right = fields_of(call.expression(1));
  const auto compare_field = [&](std::string_view function, size_t position) {
    return call.call(function, {left[position], right[position]});
  };
  if (!comparison.is_ordering() && size > 1) {
    Expressions tests;
    for (size_t position = 0; position < size; ++position) tests.push_back(compare_field(comparison.name, position));
    return call.call(comparison.if_equal ? "and" : "or", std::move(tests));
  }
  ExpressionPtr result = compare_field(comparison.name, size - 1);
  for (size_t position = size - 1; position-- > 0;) {
    result = call.call("or", {compare_field(comparison.if_less ? "less" : "greater", position),
                              call.call("and", {compare_field("equals", position), result})});
  }
  return result;
}

// What a value is beside a number: a time is its seconds, and an enum or an address is its number.
std::optional<Type> as_number(const Type& type) {
  if (type.is_number()) return type;
  if (type.id() == TypeId::datetime || type.id() == TypeId::ipv4) return TypeId::uint32;
  if (type.id() == TypeId::datetime64) return decimal_of_width(16, type.scale());
  if (type.is_enum() || type.id() == TypeId::interval) return Type::integer(true, type.width());
  return std::nullopt;
}

// Gives a constant the type of the other side if that changes nothing, so that the column needs no cast.
bool adopt_type_of_column(CallSite& call) {
  const Type column = call.type(0);
  const Type own = call.type(1);
  if (!call.is_constant(1) || call.constant(1).is_null() || column.id() == TypeId::boolean) return false;
  if (own.id() == TypeId::string && column.id() == TypeId::fixed_string) {
    const std::string text = call.constant(1).string();
    const std::string unpadded = text.substr(0, text.find_last_not_of('\0') + 1);
    if (unpadded.size() <= column.fixed_length()) call.replace(1, make_cast(make_literal(unpadded), column));
    return call.type(1) == column;
  }
  const bool are_alike = (own.is_number() && column.is_number()) || (own.is_temporal() && column.is_temporal()) ||
                         (own.is_integer() && column.id() == TypeId::datetime);
  if (!are_alike) return false;
  const Vector& constant = call.expression(1)->constant();
  const Conversion there = try_cast(constant, column, Strictness::exact);
  if (there.failed || try_cast(there.values, own, Strictness::exact).values.value(0) != constant.value(0)) return false;
  call.replace(1, make_constant(there.values, 0, call.expression(1)->volatility()));
  return true;
}

std::optional<Type> common_number_type(const Type& left, const Type& right) {
  const std::array types = {left, right};
  if (left.id() == TypeId::decimal || right.id() == TypeId::decimal) {
    if (left.is_float() || right.is_float()) return TypeId::float64;
    const unsigned scale = std::max(left.scale(), right.scale());
    const Type narrow = decimal_of_width(8, std::min(scale, 18U));
    return is_lossless_cast(left, narrow) && is_lossless_cast(right, narrow) ? narrow : decimal_of_width(16, scale);
  }
  if (const std::optional<Type> common = find_common_type(types)) {
    return common->id() == TypeId::boolean ? TypeId::uint8 : *common;
  }
  const bool fit_int128 = is_lossless_cast(left, TypeId::int128) && is_lossless_cast(right, TypeId::int128);
  return fit_int128 ? std::optional<Type>(TypeId::int128) : std::nullopt;
}

// Brings both sides to one layout. False if they are numbers that no one type holds.
bool align_operands(CallSite& call) {
  if (call.type(0) == call.type(1) || adopt_type_of_column(call)) return true;
  const Type left = call.type(0);
  const Type right = call.type(1);
  if (left.width() == 1 && right.width() == 1 && left.is_unsigned() && right.is_unsigned()) return true;

  std::optional<Type> common;
  if ((left.is_number() || right.is_number()) && as_number(left) && as_number(right)) {
    common = common_number_type(*as_number(left), *as_number(right));
    if (!common) return false;
  } else {
    const bool has_text = left.is_string() || right.is_string();
    common = has_text ? common_type(left, right) : find_common_type(std::array{left, right});
    call.require(1, common.has_value(), "comparable with " + left.name());
  }
  call.convert(0, *common);
  call.convert(1, *common);
  return true;
}

BoundFunction bind_comparison(CallSite& call, const Comparison& comparison) {
  call.require_count(2);
  if (call.is_constant(0) && !call.is_constant(1)) {
    return replace_with(call.call(comparison.mirrored, {call.expression(1), call.expression(0)}));
  }
  for (const size_t side : {0, 1}) {
    if (call.is_constant(side) && call.type(side).is_string() && !call.type(1 - side).is_string()) {
      if (call.constant(side).is_null()) return replace_with(make_constant(Type(TypeId::uint8).nullable(), {}));
      call.replace(side, read_operand(call.expression(side), call.type(1 - side)));
    }
  }
  if (call.type(0).id() == TypeId::tuple && call.type(1).id() == TypeId::tuple) {
    return replace_with(compare_tuples(call, comparison));
  }
  call.require(0, call.type(0).id() != TypeId::aggregate_function, "a comparable value");
  const auto kernel = align_operands(call) ? compare_same_layout : compare_mixed_numbers;
  return {.result_type = TypeId::uint8,
          .kernel = [kernel, &comparison](const Batch& batch) { return kernel(batch, comparison); }};
}

template <bool kWantsEqual>
BoundFunction bind_null_safe(CallSite& call) {
  call.require_count(2);
  if (!call.type(0).is_nullable() && !call.type(1).is_nullable() && !call.type(0).is_nested()) {
    return replace_with(call.call(kWantsEqual ? "equals" : "notEquals", call.expressions()));
  }
  unify_arguments(call);
  const auto kernel = [](const Batch& batch) {
    return test_rows(batch.rows,
                     [&](size_t row) { return (compare_rows(batch[0], row, batch[1], row) == 0) == kWantsEqual; });
  };
  return {.result_type = TypeId::uint8, .kernel = kernel};
}

Type widest_of_kind(const Type& type) {
  if (type.is_integer()) return TypeId::int128;
  if (type.id() == TypeId::decimal) return decimal_of_width(16, type.scale());
  if (type.id() == TypeId::date) return TypeId::date32;
  return type.id() == TypeId::datetime ? Type::datetime64(0, type.zone_name()) : type;
}

// Also outside the years of Date32, since a column that came from MySQL may hold 9999-12-31.
std::optional<int32_t> read_any_day(std::string_view spelling) {
  const Type seconds = Type::datetime64(0, "UTC");
  VectorBuilder value(seconds, 1);
  if (TextParser(seconds, TextRules()).parse(spelling, value) != ParseStatus::ok) return std::nullopt;
  return day_of_seconds(value.finish().values<int64_t>()[0]);
}

}  // namespace

ExpressionPtr read_operand(const ExpressionPtr& text, const Type& type) {
  const std::string spelling = cast(text->constant(), TypeId::string).value(0).string();
  constexpr size_t kDateLength = sizeof("2020-08-07") - 1;
  const bool is_date = type.id() == TypeId::date || type.id() == TypeId::date32;
  const bool drops_time = is_date && spelling.size() > kDateLength;
  TextRules rules = TextRules::for_cast();
  rules.check_range = true;
  for (const Type& target : {type, widest_of_kind(type)}) {
    VectorBuilder value(target, 1);
    const ParseStatus status = TextParser(target, rules).parse(spelling, value);
    if (status == ParseStatus::ok && !drops_time) return make_constant(value.finish(), 0, text->volatility());
    if (type.is_enum()) return text;
    if (status != ParseStatus::out_of_range) break;
    if (const std::optional<int32_t> day = is_date && !drops_time ? read_any_day(spelling) : std::nullopt)
      return make_constant(make_vector(TypeId::date32, {*day}), 0, text->volatility());
    rules.check_range = !type.is_temporal();  // A date past every type's range still has an order.
  }
  throw Error(ErrorCode::TYPE_MISMATCH, "Cannot compare {} with the string {}, which is not a value of that type.",
              type.name(), quote_string(spelling));
}

void register_comparisons(FunctionRegistry& registry) {
  for (const Comparison& comparison : kComparisons) {
    registry.add({.name = std::string(comparison.name),
                  .summary = fmt::format("1 if {}, and otherwise 0.", comparison.meaning),
                  .example = {fmt::format("{}(-1, 1)", comparison.name), comparison.if_less ? "1" : "0"},
                  .bind = [&comparison](CallSite& call) { return bind_comparison(call, comparison); }});
  }
  registry.add({.name = "isNotDistinctFrom",
                .summary = "a <=> b: like a = b, except that NULL equals NULL.",
                .example = {"isNotDistinctFrom(NULL, NULL)", "1"},
                .bind = bind_null_safe<true>,
                .nulls = Nulls::visible});
  registry.add({.name = "isDistinctFrom",
                .summary = "Like a != b, except that NULL differs from every value but NULL.",
                .example = {"isDistinctFrom(1, NULL)", "1"},
                .bind = bind_null_safe<false>,
                .nulls = Nulls::visible});
}

}  // namespace varve
