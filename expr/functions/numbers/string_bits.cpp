#include "expr/functions/numbers/string_bits.h"

#include <bit>

#include "expr/row_kernel.h"

namespace varve {
namespace {

// Appends the lowest `size` bytes of `text` times 2 to the power of `bits`.
void append_shifted(std::string_view text, int64_t bits, int64_t size, std::string& out) {
  const auto byte_from_end = [&](int64_t place) -> unsigned {
    return place >= 0 && place < std::ssize(text) ? static_cast<uint8_t>(text[text.size() - 1 - place]) : 0;
  };
  for (int64_t place = size - 1; place >= 0; --place) {
    const int64_t source = place - (bits >> 3);
    out += static_cast<char>((byte_from_end(source) << 8 | byte_from_end(source - 1)) >> (8 - (bits & 7)));
  }
}

void flip_bits(std::string& out, std::string_view text) {
  for (const char byte : text) out += static_cast<char>(~byte);
}

uint64_t count_ones(std::string_view text) noexcept {
  uint64_t count = 0;
  for (const char byte : text) count += std::popcount(static_cast<uint8_t>(byte));
  return count;
}

}  // namespace

BoundFunction bind_bytewise(CallSite& call, char (*combine)(char, char)) {
  call.require_count(2);
  call.require(0, call.type(0).id() == TypeId::fixed_string, "an integer or a FixedString");
  call.require(1, call.type(1) == call.type(0), "of the same type as argument 1");
  return {call.type(0), row_kernel([combine](std::string& out, std::string_view left, std::string_view right) {
            for (size_t i = 0; i < std::min(left.size(), right.size()); ++i) out += combine(left[i], right[i]);
          })};
}

BoundFunction bind_string_not(CallSite& call) {
  call.require_count(1);
  return {call.type(0), row_kernel(&flip_bits)};
}

BoundFunction bind_string_bit_count(CallSite& call) { return row_function<count_ones>()(call); }

BoundFunction bind_string_shift(CallSite& call, bool to_left) {
  call.require_count(2);
  accept_argument(call, 1, TypeId::int64);
  const bool is_fixed = call.type(0).id() == TypeId::fixed_string;
  const auto shift = [=](std::string& out, std::string_view text, int64_t bits) {
    if (bits < 0) throw Error(ErrorCode::ARGUMENT_OUT_OF_BOUND, "Bits cannot be shifted by {} places.", bits);
    const int64_t size = std::ssize(text);
    if (bits >= 8 * size) return out.resize(is_fixed ? size : 0);
    const int64_t growth = to_left ? (bits + 7) / 8 : -(bits / 8);
    append_shifted(text, to_left ? bits : -bits, is_fixed ? size : size + growth, out);
  };
  return {.result_type = call.type(0), .kernel = row_kernel(shift), .can_throw = true};
}

}  // namespace varve
