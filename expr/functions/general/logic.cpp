// AND, OR, XOR and NOT, in three-valued logic. Any number that is not zero is true.
#include "expr/evaluation/masks.h"
#include "expr/functions/families.h"
#include "expr/functions/typing.h"

namespace varve {
namespace {

// Bool if an argument is. For AND and OR, which see Nullable types, a Nullable(Bool) does not count, as in ClickHouse.
Type logical_type(const CallSite& call) {
  bool is_bool = false;
  bool is_nullable = false;
  for (size_t index = 0; index < call.size(); ++index) {
    const Type type = call.type(index);
    call.require(index, is_plain_number(type) || type.id() == TypeId::nothing, "a number");
    is_bool |= type.id() == TypeId::boolean && !type.is_nullable();
    is_nullable |= type.is_nullable();
  }
  return Type(is_bool ? TypeId::boolean : TypeId::uint8).nullable(is_nullable);
}

// `decisive` is the value that settles the result at once: false for AND, true for OR. A NULL settles nothing, so it
// is folded in as the other value, and makes the result NULL in the rows that nothing settled.
Vector connect(const Batch& batch, bool decisive) {
  const size_t rows = batch.rows;
  const Buffer values = truth_mask(batch[0], !decisive);
  Buffer nulls = null_mask(batch[0]);
  for (const Vector& argument : batch.arguments.subspan(1)) {
    (decisive ? mask_or : mask_and)(values, truth_mask(argument, !decisive), rows);
    nulls = either_mask(nulls, null_mask(argument), rows);
  }
  Vector result = Vector::wrap(batch.result_type, values, rows);
  if (!nulls) return result;
  const Buffer unsettled = Buffer::copy_of({nulls.data(), rows});
  (decisive ? mask_and_not : mask_and)(unsettled, values, rows);
  result.set_nulls(unsettled);
  return result;
}

template <bool kDecisive>
BoundFunction bind_connective(CallSite& call) {
  call.require_count(2, CallSite::kAnyCount);
  const Type type = logical_type(call);
  for (const ExpressionPtr& argument : call.expressions()) {
    if (argument->is_constant() && (*truth_mask(argument->constant(), !kDecisive).data() != 0) == kDecisive) {
      return replace_with(make_constant(make_constant(type, kDecisive)->constant(), 0, argument->volatility()));
    }
  }
  return {.result_type = type, .kernel = [](const Batch& batch) { return connect(batch, kDecisive); }};
}

BoundFunction bind_xor(CallSite& call) {
  call.require_count(2, CallSite::kAnyCount);
  const auto kernel = [](const Batch& batch) {
    const Buffer odd = Buffer::zeroed(batch.rows);
    for (const Vector& argument : batch.arguments) {
      const Buffer truth = truth_mask(argument);
      for (size_t row = 0; row < batch.rows; ++row) odd.as<uint8_t>()[row] ^= truth.as<uint8_t>()[row];
    }
    return Vector::wrap(batch.result_type, odd, batch.rows);
  };
  return {.result_type = logical_type(call), .kernel = kernel};
}

BoundFunction bind_not(CallSite& call) {
  call.require_count(1);
  const auto kernel = [](const Batch& batch) {
    const Buffer values = truth_mask(batch[0]);
    mask_not(values, batch.rows);
    return Vector::wrap(batch.result_type, values, batch.rows);
  };
  return {.result_type = logical_type(call), .kernel = kernel};
}

}  // namespace

void register_logic(FunctionRegistry& registry) {
  registry.add({.name = "and",
                .ignores_case = true,
                .summary = "0 if any argument is 0; otherwise NULL if any is NULL; otherwise 1.",
                .example = {"and(1, NULL, 0)", "0"},
                .bind = bind_connective<false>,
                .nulls = Nulls::visible,
                .keeps_low_cardinality = false});
  registry.add({.name = "or",
                .ignores_case = true,
                .summary = "1 if any argument is true; otherwise NULL if any is NULL; otherwise 0.",
                .example = {"or(0, NULL, 5)", "1"},
                .bind = bind_connective<true>,
                .nulls = Nulls::visible,
                .keeps_low_cardinality = false});
  registry.add({.name = "xor",
                .summary = "1 if an odd number of the arguments are true.",
                .example = {"xor(1, 1, 1)", "1"},
                .bind = bind_xor});
  registry.add({.name = "not",
                .ignores_case = true,
                .summary = "1 for 0, and 0 for any other number.",
                .example = {"not(7)", "0"},
                .bind = bind_not});
}

}  // namespace varve
