// Random values, which are not fit for secrets.
//
// Equal calls in one query give equal values. An extra argument, which is otherwise unused, tells two calls apart.
#include <algorithm>
#include <chrono>
#include <random>

#include "expr/functions/arrays/access.h"
#include "expr/functions/families.h"
#include "expr/row_kernel.h"

namespace varve {
namespace {

using Generator = std::mt19937_64;

Generator& generator() {
  thread_local Generator instance = [] {
    std::random_device device;
    std::seed_seq seeds = {device(), device(), device(), device(), device(), device(), device(), device()};
    return Generator(seeds);
  }();
  return instance;
}

// `draw` is copied for each batch, because a distribution changes as it is used.
template <typename Draw>
BoundFunction drawing(const Type& type, Draw draw) {
  const auto kernel = [draw](const Batch& batch) {
    Generator& source = generator();
    Draw own = draw;
    return map_rows(batch, [&] { return own(source); });
  };
  return {.result_type = type, .kernel = kernel};
}

template <typename Draw>
Bind without_parameters(TypeId type, Draw draw) {
  return [=](CallSite& call) {
    call.require_count(0, 1);
    return drawing(type, draw);
  };
}

UInt128 draw_uuid(Generator& source) {
  const uint64_t high = (source() & ~uint64_t{0xf000}) | 0x4000;  // Version 4.
  const uint64_t low = source() >> 2 | uint64_t{1} << 63;         // The variant of RFC 9562.
  return UInt128{high} << 64 | low;
}

// The milliseconds since 1970 lead, so these sort by time down to a millisecond.
UInt128 draw_timed_uuid(Generator& source) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  const uint64_t milliseconds = std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
  const uint64_t high = milliseconds << 16 | 0x7000 | (source() & 0xfff);  // Version 7.
  return UInt128{high} << 64 | static_cast<uint64_t>(draw_uuid(source));
}

double parameter(const CallSite& call, size_t index) {
  call.require_number(index);
  call.require(index, !call.constant(index).is_null(), "a number that is not NULL");
  return cast(call.expression(index)->constant(), TypeId::float64).value(0).as<double>();
}

BoundFunction bind_uniform(CallSite& call) {
  call.require_count(2, 3);
  const double low = parameter(call, 0);
  const double high = parameter(call, 1);
  if (!(low <= high)) throw Error(ErrorCode::BAD_ARGUMENTS, "The bounds of function randUniform are out of order.");
  return drawing(TypeId::float64, std::uniform_real_distribution(low, high));
}

BoundFunction bind_normal(CallSite& call) {
  call.require_count(2, 3);
  const double deviation = parameter(call, 1);
  if (!(deviation > 0)) throw Error(ErrorCode::BAD_ARGUMENTS, "The deviation of function randNormal must be above 0.");
  return drawing(TypeId::float64, std::normal_distribution(parameter(call, 0), deviation));
}

Bind text_between(char lowest, int choices) {
  const auto fill = [=](std::string& out, uint64_t length) {
    if (length > StringRef::kMaxBytes) {
      throw Error(ErrorCode::TOO_LARGE_STRING_SIZE, "A string has at most {} bytes.", StringRef::kMaxBytes);
    }
    out.resize(length);
    Generator& source = generator();
    for (char& byte : out) byte = static_cast<char>(lowest + source() % choices);
  };
  return [fill](CallSite& call) -> BoundFunction {
    call.require_count(1, 2);
    call.require(0, !call.type(0).is_nullable(), "an integer that is not Nullable");
    accept_argument(call, 0, TypeId::uint64);
    return {.result_type = TypeId::string, .kernel = row_kernel(fill), .can_throw = true};
  };
}

BoundFunction bind_shuffle(CallSite& call) {
  call.require_count(1);
  const auto kernel = [](const Batch& batch) {
    const std::span<const uint32_t> offsets = batch[0].offsets();
    std::vector<uint32_t> positions(offsets.back());
    std::iota(positions.begin(), positions.end(), 0);
    for (size_t row = 0; row < batch.rows; ++row) {
      std::shuffle(positions.begin() + offsets[row], positions.begin() + offsets[row + 1], generator());
    }
    return with_elements(batch[0], batch.result_type, batch[0].elements().take(positions));
  };
  return {.result_type = Type::array(element_type(call, 0)), .kernel = kernel};
}

}  // namespace

void register_random(FunctionRegistry& registry) {
  const auto add = [&](ScalarFunction function) {
    function.nulls = Nulls::visible;
    function.volatility = Volatility::row;
    function.keeps_low_cardinality = false;
    registry.add(std::move(function));
  };
  add({.name = "rand",
       .aliases = {"rand32"},
       .ignores_case = true,
       .summary = "A random UInt32.",
       .example = {"toTypeName(rand())", "UInt32"},
       .bind = without_parameters(TypeId::uint32, [](Generator& source) -> uint32_t { return source(); })});
  add({.name = "rand64",
       .summary = "A random UInt64.",
       .example = {"rand64(1) = rand64(2)", "0"},
       .bind = without_parameters(TypeId::uint64, [](Generator& source) -> uint64_t { return source(); })});
  add({.name = "randCanonical",
       .summary = "A random Float64 that is at least 0 and less than 1.",
       .example = {"floor(randCanonical())", "0"},
       .bind = without_parameters(TypeId::float64, std::uniform_real_distribution())});
  add({.name = "randUniform",
       .summary = "A random Float64 between two constants.",
       .example = {"floor(randUniform(5, 6))", "5"},
       .bind = bind_uniform});
  add({.name = "randNormal",
       .summary = "A random Float64 with the given mean and standard deviation.",
       .example = {"round(randNormal(10, 0.001))", "10"},
       .bind = bind_normal});
  add({.name = "generateUUIDv4",
       .summary = "A random UUID.",
       .example = {"substring(toString(generateUUIDv4()), 15, 1)", "4"},
       .bind = without_parameters(TypeId::uuid, draw_uuid)});
  add({.name = "generateUUIDv7",
       .summary = "A UUID of the present millisecond and random bits.",
       .example = {"substring(toString(generateUUIDv7()), 15, 1)", "7"},
       .bind = without_parameters(TypeId::uuid, draw_timed_uuid)});
  add({.name = "randomString",
       .summary = "So many random bytes.",
       .example = {"length(randomString(5))", "5"},
       .bind = text_between('\0', 256)});
  add({.name = "randomPrintableASCII",
       .summary = "So many random printable characters.",
       .example = {"length(randomPrintableASCII(5))", "5"},
       .bind = text_between(' ', '~' - ' ' + 1)});
  add({.name = "arrayShuffle",
       .summary = "The elements in a random order.",
       .example = {"arraySort(arrayShuffle([1, 2, 3]))", "[1,2,3]"},
       .bind = bind_shuffle});
  registry.add({.name = "randConstant",
                .summary = "A random UInt32 that is the same in every row.",
                .example = {"isConstant(randConstant())", "1"},
                .bind = [](CallSite&) { return replace_with(make_constant(TypeId::uint32, generator()() >> 32)); },
                .volatility = Volatility::statement});
}

}  // namespace varve
