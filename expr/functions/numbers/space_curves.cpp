// Morton codes, which interleave the bits of several numbers so that near points sort near each other.

#include "expr/functions/families.h"
#include "expr/row_kernel.h"

namespace varve {
namespace {

constexpr size_t kMaxDimensions = 8;
constexpr size_t kCodeBits = 64;

size_t one_to_eight(const CallSite& call, const Value& number) {
  if (number.is_number() && number.as<double>() >= 1 && number.as<double>() <= kMaxDimensions)
    return number.as<size_t>();
  throw Error(ErrorCode::ARGUMENT_OUT_OF_BOUND, "Function {} takes 1 to {} dimensions, each stretched 1 to {} times.",
              call.name(), kMaxDimensions, kMaxDimensions);
}

// For each dimension, how far apart its bits are in the code.
std::vector<size_t> even_strides(const CallSite& call, const Value& dimensions) {
  const size_t count = one_to_eight(call, dimensions);
  return std::vector<size_t>(count, count);
}

// Argument 0 is a constant tuple that says how far to stretch each dimension.
std::vector<size_t> stretched_strides(const CallSite& call) {
  const Value stretches = call.constant(0);
  std::vector<size_t> strides = even_strides(call, stretches.list().size());
  for (size_t i = 0; i < strides.size(); ++i) strides[i] *= one_to_eight(call, stretches.list()[i]);
  return strides;
}

// A stretched dimension leaves its gaps below each bit.
size_t first_bit(const std::vector<size_t>& strides, size_t dimension) {
  return dimension + strides[dimension] - strides.size();
}

// Every dimension gets the same number of bits, so a few at the top may go unused.
size_t used_bits(const std::vector<size_t>& strides) { return kCodeBits - kCodeBits % strides.size(); }

void accept_unsigned(CallSite& call, size_t index) {
  call.require(index, call.type(index).is_unsigned() && call.type(index).width() <= 8,
               "an unsigned integer of up to 64 bits");
  call.convert(index, TypeId::uint64);
}

BoundFunction bind_encode(CallSite& call) {
  const size_t first = call.type(0).id() == TypeId::tuple ? 1 : 0;
  const std::vector<size_t> strides = first == 1 ? stretched_strides(call) : even_strides(call, call.size());
  call.require_count(first + strides.size());
  for (size_t index = first; index < call.size(); ++index) accept_unsigned(call, index);
  const auto kernel = [=](const Batch& batch) {
    Vector result = Vector::wrap(batch.result_type, Buffer::zeroed(batch.rows * sizeof(uint64_t)), batch.rows);
    const std::span<uint64_t> codes = result.mutable_values<uint64_t>();
    for (size_t dimension = 0; dimension < strides.size(); ++dimension) {
      const RowReader<uint64_t> numbers(batch[first + dimension]);
      for (size_t from = 0, to = first_bit(strides, dimension); to < used_bits(strides);
           ++from, to += strides[dimension]) {
        for (size_t row = 0; row < codes.size(); ++row) codes[row] |= (numbers[row] >> from & 1) << to;
      }
    }
    return result;
  };
  return {.result_type = TypeId::uint64, .kernel = kernel};
}

BoundFunction bind_decode(CallSite& call) {
  call.require_count(2);
  const bool is_stretched = call.type(0).id() == TypeId::tuple;
  const std::vector<size_t> strides = is_stretched ? stretched_strides(call) : even_strides(call, call.constant(0));
  accept_unsigned(call, 1);
  const auto kernel = [=](const Batch& batch) {
    const RowReader<uint64_t> codes(batch[1]);
    std::vector<Vector> fields;
    for (size_t dimension = 0; dimension < strides.size(); ++dimension) {
      fields.push_back(Vector::wrap(TypeId::uint64, Buffer::zeroed(batch.rows * sizeof(uint64_t)), batch.rows));
      const std::span<uint64_t> numbers = fields.back().mutable_values<uint64_t>();
      for (size_t to = 0, from = first_bit(strides, dimension); from < used_bits(strides);
           ++to, from += strides[dimension]) {
        for (size_t row = 0; row < numbers.size(); ++row) numbers[row] |= (codes[row] >> from & 1) << to;
      }
    }
    return Vector::tuple(batch.result_type, std::move(fields), batch.rows);
  };
  return {.result_type = Type::tuple(std::vector<Type>(strides.size(), TypeId::uint64)), .kernel = kernel};
}

}  // namespace

void register_space_curves(FunctionRegistry& registry) {
  registry.add({.name = "mortonEncode",
                .summary = "Interleaves the bits of up to 8 numbers. A tuple before them says how far to stretch each.",
                .example = {"mortonEncode(3, 0)", "5"},
                .bind = bind_encode});
  registry.add({.name = "mortonDecode",
                .summary = "The numbers in a Morton code, given how many there are or the tuple that stretched them.",
                .example = {"mortonDecode(2, 5)", "(3,0)"},
                .bind = bind_decode});
}

}  // namespace varve
