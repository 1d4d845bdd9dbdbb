// Functions whose result is one of their arguments: if, CASE, least and their kin.
#include <cmath>

#include "core/types/dispatch.h"
#include "core/vector/sort.h"
#include "expr/cast/conversion.h"
#include "expr/evaluation/masks.h"
#include "expr/functions/families.h"
#include "expr/functions/general/choose.h"
#include "expr/functions/typing.h"
#include "expr/row_kernel.h"
#include "expr/value_index.h"

namespace varve {
namespace {

Vector first_true_branch(const Batch& batch) {
  Vector result = batch[batch.size() - 1];
  for (size_t end = batch.size() - 1; end > 0; end -= 2) {
    result = choose(batch.result_type, truth_mask(batch[end - 2]), batch[end - 1], result);
  }
  return result;
}

BoundFunction bind_multi_if(CallSite& call) {
  if (call.size() < 3 || call.size() % 2 == 0) {
    throw Error(ErrorCode::NUMBER_OF_ARGUMENTS_DOESNT_MATCH,
                "Function {} takes pairs of a condition and a result, and then the result for all other rows.",
                call.name());
  }
  std::vector<size_t> branches;
  for (size_t index = 0; index + 1 < call.size(); index += 2) {
    call.require(index, is_plain_number(call.type(index)) || call.type(index).id() == TypeId::nothing, "a number");
    branches.push_back(index + 1);
  }
  branches.push_back(call.size() - 1);
  const Type type = unify_arguments(call, branches);

  // Conditions that are constant from the start pick the branch now, unless they differ between statements.
  for (size_t index = 0; call.is_constant(index) || index + 1 == call.size(); index += 2) {
    const ExpressionPtr& argument = call.expression(index);
    if (index + 1 == call.size()) return replace_with(make_cast(argument, type));
    if (argument->volatility() != Volatility::none) break;
    if (*truth_mask(argument->constant()).data() != 0) return replace_with(make_cast(call.expression(index + 1), type));
  }
  return {.result_type = type, .kernel = first_true_branch};
}

BoundFunction bind_if(CallSite& call) {
  call.require_count(3);
  // Beside a String, a FixedString keeps the zeros at its end, which a cast would drop.
  for (const size_t index : {1, 2}) {
    if (call.is_constant(0) || call.type(index).id() != TypeId::fixed_string ||
        call.type(3 - index).id() != TypeId::string)
      continue;
    call.replace(index, call.call("reinterpretAsString", {call.expression(index)}));
  }
  return bind_multi_if(call);
}

BoundFunction bind_case(CallSite& call) {
  call.require_count(4, CallSite::kAnyCount);
  Expressions arguments(call.expressions().begin() + 1, call.expressions().end());
  for (size_t index = 0; index + 1 < arguments.size(); index += 2) {
    const bool may_pair_nulls = call.type(0).is_nullable() && arguments[index]->type().is_nullable();
    arguments[index] =
        call.call(may_pair_nulls ? "isNotDistinctFrom" : "equals", {call.expression(0), arguments[index]});
  }
  return replace_with(call.call("multiIf", std::move(arguments)));
}

// The rows where `candidate` comes before `best` in `order`, which puts NaN and NULL last.
Buffer comes_first(const Vector& candidate, const Vector& best, SortOrder order) {
  const size_t rows = best.size();
  Buffer mask = Buffer::allocate(rows);
  if (!best.type().is_fixed_width() || best.type().is_nullable()) {
    for (size_t row = 0; row < rows; ++row) mask.as<bool>()[row] = compare_rows(candidate, row, best, row, order) < 0;
    return mask;
  }
  dispatch_number(best.type().physical(), [&]<typename T>() {
    const RowReader<T> lower(order.descending ? best : candidate);
    const RowReader<T> upper(order.descending ? candidate : best);
    const RowReader<T> present(best);
    for (size_t row = 0; row < rows; ++row) {
      mask.as<bool>()[row] = lower[row] < upper[row];
      if constexpr (std::is_floating_point_v<T>) mask.as<bool>()[row] |= std::isnan(present[row]);
    }
  });
  return mask;
}

bool is_64_bit(const Type& type) { return type == TypeId::int64 || type == TypeId::uint64; }

template <bool kGreatest>
BoundFunction bind_extreme(CallSite& call) {
  call.require_count(1, CallSite::kAnyCount);
  // The smaller of an Int64 and a UInt64 always fits the first, and the larger the second.
  const bool is_mixed_pair =
      call.size() == 2 && call.type(0) != call.type(1) && is_64_bit(call.type(0)) && is_64_bit(call.type(1));
  const auto kernel = [](const Batch& batch) {
    Vector best = batch[0];
    for (const Vector& candidate : batch.arguments.subspan(1)) {
      best = choose(best.type(), comes_first(candidate, best, {.descending = kGreatest}), candidate, best);
    }
    return cast(best, batch.result_type);
  };
  const Type common = unify_arguments(call);
  return {.result_type = is_mixed_pair ? Type::integer(!kGreatest, 8) : common, .kernel = kernel};
}

BoundFunction bind_clamp(CallSite& call) {
  call.require_count(3);
  const auto kernel = [](const Batch& batch) {
    if (first_set(comes_first(batch[2], batch[1], {}), batch.rows) < batch.rows) {
      throw Error(ErrorCode::BAD_ARGUMENTS, "The lower bound of function clamp is above the upper one.");
    }
    const Vector raised = choose(batch.result_type, comes_first(batch[0], batch[1], {}), batch[1], batch[0]);
    return choose(batch.result_type, comes_first(batch[2], raised, {}), batch[2], raised);
  };
  return {.result_type = unify_arguments(call), .kernel = kernel, .can_throw = true};
}

// The results of transform(), by the number that `keys` gives to what they replace.
struct Replacements {
  explicit Replacements(const Type& key_type) : keys(key_type) {}
  ValueIndex keys;
  Vector results;
};

std::shared_ptr<const Replacements> make_replacements(const Vector& from, const Vector& to, const Type& key_type) {
  if (from.size() != to.size() && from.size() > 0) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "The two arrays of function transform must have equal lengths.");
  }
  auto replacements = std::make_shared<Replacements>(key_type);
  const Conversion keys = try_cast(from, key_type, Strictness::exact);
  std::vector<uint32_t> usable =
      rows_where(keys.failed ? keys.failed : Buffer::zeroed(from.size()), false, from.size());
  std::vector<uint32_t> first_rows;
  const std::vector<uint32_t> numbers = replacements->keys.insert(keys.values.take(usable));
  for (size_t index = 0; index < usable.size(); ++index) {
    if (numbers[index] == first_rows.size()) first_rows.push_back(usable[index]);
  }
  replacements->results = to.take(first_rows);
  return replacements;
}

Vector replace_listed(const Batch& batch, const Replacements& replacements) {
  if (replacements.keys.size() == 0) return batch[3];
  std::vector<uint32_t> numbers = replacements.keys.find(batch[0].flatten());
  const Buffer is_listed = Buffer::allocate(batch.rows);
  for (size_t row = 0; row < batch.rows; ++row) {
    is_listed.as<bool>()[row] = numbers[row] != ValueIndex::kAbsent;
    if (numbers[row] == ValueIndex::kAbsent) numbers[row] = 0;
  }
  return choose(batch.result_type, is_listed, replacements.results.take(numbers), batch[3]);
}

BoundFunction bind_transform(CallSite& call) {
  call.require_count(3, 4);
  for (const size_t index : {1, 2}) {
    call.require(index, call.type(index).id() == TypeId::array && call.is_constant(index), "a constant array");
  }
  if (call.size() == 3) call.append(call.expression(0));
  const Vector from = call.expression(1)->constant().elements();
  const Vector to = call.expression(2)->constant().elements();
  if (call.type(0).id() == TypeId::nothing) call.convert(0, from.type().nullable());
  const Type type = unify({make_column(0, to.type()), call.expression(3)}).low_cardinality(false);
  call.convert(3, type);
  const auto replacements = make_replacements(from, cast(to, type), call.type(0));
  return {.result_type = type,
          .kernel = [replacements](const Batch& batch) { return replace_listed(batch, *replacements); }};
}

}  // namespace

void register_conditionals(FunctionRegistry& registry) {
  registry.add({.name = "if",
                .ignores_case = true,
                .summary = "if(c, a, b) is a where c is true, and b where it is 0 or NULL.",
                .example = {"if(2 > 1, 'yes', 'no')", "yes"},
                .bind = bind_if,
                .nulls = Nulls::visible,
                .keeps_low_cardinality = false});
  registry.add({.name = "multiIf",
                .aliases = {"caseWithoutExpression"},
                .summary = "CASE WHEN: the result after the first true condition, or else the last argument.",
                .example = {"multiIf(0, 'a', 1, 'b', 'c')", "b"},
                .bind = bind_multi_if,
                .nulls = Nulls::visible,
                .keeps_low_cardinality = false});
  registry.add({.name = "caseWithExpression",
                .summary = "CASE x WHEN: the result after the first value that equals x, or else the last argument.",
                .example = {"CASE 2 WHEN 1 THEN 'one' WHEN 2 THEN 'two' ELSE 'many' END", "two"},
                .bind = bind_case,
                .nulls = Nulls::visible});
  registry.add({.name = "transform",
                .summary = "transform(x, from, to, default) looks x up in one array and answers from the other.",
                .example = {"transform(2, [1, 2], ['one', 'two'], 'many')", "two"},
                .bind = bind_transform,
                .nulls = Nulls::visible});
  registry.add({.name = "least",
                .ignores_case = true,
                .summary = "The smallest argument that is not NULL.",
                .example = {"least(3, NULL, -2)", "-2"},
                .bind = bind_extreme<false>,
                .nulls = Nulls::visible});
  registry.add({.name = "greatest",
                .ignores_case = true,
                .summary = "The largest argument that is not NULL.",
                .example = {"greatest('a', 'c', 'b')", "c"},
                .bind = bind_extreme<true>,
                .nulls = Nulls::visible});
  registry.add({.name = "clamp",
                .summary = "clamp(x, low, high) is the value nearest to x between the two bounds.",
                .example = {"clamp(15, 0, 10)", "10"},
                .bind = bind_clamp});
}

}  // namespace varve
