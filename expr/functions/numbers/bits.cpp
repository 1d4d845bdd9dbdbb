// Integers as bits. Bit 0 is the lowest.
#include <bit>
#include <boost/endian/conversion.hpp>

#include "core/types/dispatch.h"
#include "expr/cast/conversion.h"
#include "expr/evaluation/masks.h"
#include "expr/functions/families.h"
#include "expr/functions/numbers/elementwise.h"
#include "expr/functions/numbers/string_bits.h"
#include "expr/row_kernel.h"

namespace varve {
namespace {

template <typename T>
constexpr unsigned kBits = 8 * sizeof(T);

// Converts both arguments to the wider of their types, which is signed if either is.
Type accept_pair(CallSite& call) {
  call.require_count(2);
  for (const size_t index : {0, 1}) {
    const TypeId id = call.type(index).id();
    if (id != TypeId::ipv4 && id != TypeId::ipv6) call.require_integer(index);
  }
  Type type = Type::integer(call.type(0).is_signed() || call.type(1).is_signed(),
                            std::max(call.type(0).width(), call.type(1).width()));
  call.convert(0, type);
  call.convert(1, type);
  return type;
}

// `operation` gets the bits of both operands as unsigned integers.
template <typename Operation>
Bind bitwise(Operation operation) {
  const auto kernel = [operation](const Batch& batch) {
    return dispatch_width(batch.result_type.width(),
                          [&]<typename T>() { return combine<T>(batch[0], batch[1], batch.result_type, operation); });
  };
  return [kernel](CallSite& call) { return BoundFunction{.result_type = accept_pair(call), .kernel = kernel}; };
}

// Binds with `of_strings` if the first argument is a string.
Bind or_strings(Bind of_integers, Bind of_strings) {
  return [of_integers = std::move(of_integers), of_strings = std::move(of_strings)](CallSite& call) {
    return call.type(0).is_string() ? of_strings(call) : of_integers(call);
  };
}

template <typename Operation>
Bind logical() {
  return or_strings(bitwise(Operation()), [](CallSite& call) {
    return bind_bytewise(call, [](char left, char right) { return static_cast<char>(Operation()(left, right)); });
  });
}

// Throws `code` unless every bit position is from 0 to `last`.
void check_positions(const Vector& positions, Int128 last, ErrorCode code) {
  const Vector& values = positions.base();
  if (first_set(outside_range(values, 0, last), values.size()) == values.size()) return;
  throw Error(code, "A bit position is negative, or past the end of its number.");
}

template <bool kLeft>
BoundFunction bind_shift(CallSite& call) {
  if (call.type(0).is_string()) return bind_string_shift(call, kLeft);
  const bool may_be_negative = call.type(1).is_signed();
  const auto kernel = [may_be_negative](const Batch& batch) {
    if (may_be_negative)
      check_positions(batch[1], std::numeric_limits<Int128>::max(), ErrorCode::ARGUMENT_OUT_OF_BOUND);
    return dispatch_integer(batch.result_type.physical(), [&]<typename T>() {
      return map_rows(batch, [](T value, T count) -> T {
        if (static_cast<std::make_unsigned_t<T>>(count) >= kBits<T>) return 0;
        return kLeft ? value << count : value >> count;
      });
    });
  };
  return {.result_type = accept_pair(call), .kernel = kernel, .can_throw = may_be_negative};
}

template <typename T>
T rotate_left(T value, T count) {
  return value << (count % kBits<T>) | value >> ((kBits<T> - count) % kBits<T>);
}

// `change` gets the bits of the argument as an unsigned integer.
template <typename Change>
Bind of_bits(std::optional<TypeId> result, Change change) {
  const auto kernel = [change](const Batch& batch) {
    return dispatch_width(batch[0].type().width(),
                          [&]<typename T>() { return map_rows(batch, [&](T bits) { return change(bits); }); });
  };
  return [=](CallSite& call) -> BoundFunction {
    call.require_count(1);
    const Type type = call.type(0);
    call.require(0, type.is_integer() || (result && type.is_float()), "an integer");
    return {.result_type = result ? *result : Type::integer(type.is_signed(), type.width()), .kernel = kernel};
  };
}

uint8_t count_ones(UInt128 bits) {
  return std::popcount(static_cast<uint64_t>(bits)) + std::popcount(static_cast<uint64_t>(bits >> 64));
}

BoundFunction bind_test(CallSite& call) {
  call.require_count(2);
  const size_t bits = 8 * call.type(0).width();
  accept_argument(call, 0, TypeId::int128);
  accept_argument(call, 1, TypeId::int64);
  const auto kernel = [bits](const Batch& batch) {
    check_positions(batch[1], bits - 1, ErrorCode::PARAMETER_OUT_OF_BOUND);
    return map_rows(batch, [](Int128 value, int64_t position) -> bool { return value >> position & 1; });
  };
  return {.result_type = TypeId::uint8, .kernel = kernel, .can_throw = true};
}

Bind test_several(std::string_view connective) {
  return [connective](CallSite& call) {
    call.require_count(2, CallSite::kAnyCount);
    Expressions tests;
    for (size_t index = 1; index < call.size(); ++index) {
      tests.push_back(call.call("bitTest", {call.expression(0), call.expression(index)}));
    }
    return replace_with(tests.size() == 1 ? tests[0] : call.call(connective, std::move(tests)));
  };
}

BoundFunction bind_hamming_distance(CallSite& call) {
  return replace_with(call.call("bitCount", {call.call("bitXor", call.expressions())}));
}

template <bool kPositions>
BoundFunction bind_set_bits(CallSite& call) {
  call.require_count(1);
  call.require_integer(0);
  const Type type = call.type(0);
  call.convert(0, Type::integer(false, type.width()));
  call.convert(0, TypeId::uint128);
  const auto kernel = [](const Batch& batch) {
    VectorBuilder arrays(Type::array(TypeId::uint128), batch.rows);
    for (const UInt128 bits : batch[0].values<UInt128>()) {
      for (UInt128 rest = bits; rest != 0; rest &= rest - 1) {
        const UInt128 lowest = rest & -rest;
        arrays.elements().append<UInt128>(kPositions ? count_ones(lowest - 1) : lowest);
      }
      arrays.end_row();
    }
    return cast(arrays.finish(), batch.result_type);
  };
  return {.result_type = Type::array(kPositions ? TypeId::uint64 : type), .kernel = kernel};
}

void register_bit_tests(FunctionRegistry& registry) {
  registry.add(
      {.name = "bitTest", .summary = "The bit at a position.", .example = {"bitTest(5, 2)", "1"}, .bind = bind_test});
  registry.add({.name = "bitTestAll",
                .summary = "1 if the bits at all the positions are set.",
                .example = {"bitTestAll(5, 0, 1)", "0"},
                .bind = test_several("and")});
  registry.add({.name = "bitTestAny",
                .summary = "1 if the bit at any of the positions is set.",
                .example = {"bitTestAny(5, 0, 1)", "1"},
                .bind = test_several("or")});
  registry.add(
      {.name = "bitCount",
       .summary = "The number of bits that are set.",
       .example = {"bitCount(7)", "3"},
       .bind = or_strings(of_bits(TypeId::uint8, [](auto bits) { return count_ones(bits); }), bind_string_bit_count)});
  registry.add({.name = "bitHammingDistance",
                .summary = "The number of bits in which two integers differ.",
                .example = {"bitHammingDistance(1, 2)", "2"},
                .bind = bind_hamming_distance});
  registry.add({.name = "bitmaskToArray",
                .summary = "The powers of two that add up to a number.",
                .example = {"bitmaskToArray(10)", "[2,8]"},
                .bind = bind_set_bits<false>});
  registry.add({.name = "bitPositionsToArray",
                .summary = "The positions of the bits that are set.",
                .example = {"bitPositionsToArray(10)", "[1,3]"},
                .bind = bind_set_bits<true>});
}

}  // namespace

void register_bits(FunctionRegistry& registry) {
  registry.add({.name = "bitAnd",
                .summary = "The bits that are set in both integers.",
                .example = {"bitAnd(6, 3)", "2"},
                .bind = logical<std::bit_and<>>()});
  registry.add({.name = "bitOr",
                .summary = "The bits that are set in either integer.",
                .example = {"bitOr(6, 3)", "7"},
                .bind = logical<std::bit_or<>>()});
  registry.add({.name = "bitXor",
                .summary = "The bits in which two integers differ.",
                .example = {"bitXor(6, 3)", "5"},
                .bind = logical<std::bit_xor<>>()});
  registry.add({.name = "bitNot",
                .summary = "Flips every bit.",
                .example = {"bitNot(1)", "254"},
                .bind = or_strings(of_bits({}, []<typename T>(T bits) -> T { return ~bits; }), bind_string_not)});
  registry.add({.name = "bitShiftLeft",
                .summary = "Moves the bits up, within the type of the wider argument.",
                .example = {"bitShiftLeft(3, 2)", "12"},
                .bind = bind_shift<true>});
  registry.add({.name = "bitShiftRight",
                .summary = "Moves the bits down, and keeps the sign.",
                .example = {"bitShiftRight(-8, 1)", "-4"},
                .bind = bind_shift<false>});
  registry.add({.name = "bitRotateLeft",
                .summary = "Moves the bits up, and the highest round to the bottom.",
                .example = {"bitRotateLeft(129, 1)", "3"},
                .bind = bitwise([]<typename T>(T value, T count) { return rotate_left<T>(value, count); })});
  registry.add({.name = "bitRotateRight",
                .summary = "Moves the bits down, and the lowest round to the top.",
                .example = {"bitRotateRight(3, 1)", "129"},
                .bind = bitwise([]<typename T>(T value, T count) { return rotate_left<T>(value, -count); })});
  registry.add({.name = "byteSwap",
                .summary = "Reverses the order of an integer's bytes.",
                .example = {"byteSwap(258)", "513"},
                .bind = of_bits({}, [](auto bits) { return boost::endian::endian_reverse(bits); })});
  register_bit_tests(registry);
}

}  // namespace varve
