// Elements and pieces of arrays by position. Positions count from 1, or back from -1.
#include <algorithm>

#include "core/text/write.h"
#include "expr/functions/arrays/access.h"
#include "expr/functions/families.h"
#include "expr/functions/typing.h"
#include "expr/row_kernel.h"

namespace varve {
namespace {

// Past the end of every array, and far from overflowing.
constexpr int64_t kFar = int64_t{1} << 40;

// Converts an integer argument to Int64, with `if_null` for NULL and with huge values stopped at kFar.
void accept_count(CallSite& call, size_t index, int64_t if_null) {
  call.require(index, call.type(index).is_integer() || call.type(index).id() == TypeId::nothing, "an integer");
  ExpressionPtr count = call.call("ifNull", {call.expression(index), make_literal(if_null)});
  if (count->type().width() >= 8) count = call.call("clamp", {count, make_literal(-kFar), make_literal(kFar)});
  call.replace(index, make_cast(count, TypeId::int64));
}

BoundFunction bind_length(CallSite& call) {
  call.require_count(1);
  call.require(0, call.type(0).physical() == Physical::array, "an array or a map");
  const auto kernel = [](const Batch& batch) {
    const ArrayReader arrays(batch[0]);
    size_t row = 0;
    return map_rows(batch, [&]() -> uint64_t { return arrays.length(row++); });
  };
  return {.result_type = TypeId::uint64, .kernel = kernel, .takes_dictionaries = true};
}

Vector elements_at(const Batch& batch, bool counts_back) {
  const ArrayReader arrays(batch[0]);
  const Vector indexes = batch[1].flatten();
  std::vector<uint32_t> positions(batch.rows);
  for (size_t row = 0; row < batch.rows; ++row) {
    const int64_t index = indexes.values<int64_t>()[row];
    const uint64_t offset = index < 0 && counts_back ? arrays.length(row) + index : index - 1;
    positions[row] = offset < arrays.length(row) ? arrays.begin(row) + offset : kNoPosition;
  }
  return take_or_default(arrays.elements().with_type(batch.result_type), positions);
}

template <bool kOrNull>
BoundFunction bind_element(CallSite& call) {
  call.require_count(2);
  if (call.type(0).id() == TypeId::map) {
    const ExpressionPtr& map = call.expression(0);
    const ExpressionPtr index = call.call("indexOf", {call.call("mapKeys", {map}), call.expression(1)});
    return replace_with(call.call(call.name(), {call.call("mapValues", {map}), index}));
  }
  const Type element = element_type(call, 0).low_cardinality(false);
  const bool counts_back = call.type(1).is_signed();
  accept_argument(call, 1, TypeId::int64);
  return {.result_type = kOrNull ? nullable_if_possible(element) : element,
          .kernel = [counts_back](const Batch& batch) { return elements_at(batch, counts_back); },
          .takes_dictionaries = true};
}

Vector slice(const Batch& batch) {
  const ArrayReader arrays(batch[0]);
  const Vector offsets = batch[1].flatten();
  const Vector lengths = batch[2].flatten();
  ArrayPicker picker(arrays.elements());
  for (size_t row = 0; row < batch.rows; ++row) {
    const int64_t size = arrays.length(row);
    const int64_t offset = offsets.values<int64_t>()[row];
    const int64_t length = lengths.values<int64_t>()[row];
    const int64_t begin = offset > 0 ? offset - 1 : size + offset;
    const int64_t end = length >= 0 ? begin + length : size + length;
    picker.add_range(arrays.begin(row) + std::clamp<int64_t>(begin, 0, size),
                     arrays.begin(row) + std::clamp<int64_t>(end, 0, size));
    picker.end_row();
  }
  return picker.finish(batch.result_type);
}

BoundFunction bind_slice(CallSite& call) {
  call.require_count(2, 3);
  if (call.type(0).id() == TypeId::nothing) return replace_with(call.expression(0));
  element_type(call, 0);
  if (call.size() == 2) call.append(make_literal({}));
  accept_count(call, 1, 1);
  accept_count(call, 2, kFar);
  return {.result_type = call.type(0), .kernel = slice, .takes_dictionaries = true};
}

Bind fixed_slice(int64_t offset, int64_t length) {
  return [=](CallSite& call) {
    call.require_count(1);
    return replace_with(call.call("arraySlice", {call.expression(0), make_literal(offset), make_literal(length)}));
  };
}

// Fills each new array with `arrange(picker, begin, end, count, filler)`, for f(array, count [, filler]).
template <typename Arrange>
Bind rearrange(size_t most_arguments, Arrange arrange) {
  return [=](CallSite& call) -> BoundFunction {
    call.require_count(2, most_arguments);
    if (call.type(0).id() == TypeId::nothing) return replace_with(call.expression(0));
    const Type given = element_type(call, 0);
    if (call.size() == 2) call.append(make_constant(given, given.default_value()));
    accept_count(call, 1, 0);
    const auto kernel = [arrange](const Batch& batch) {
      const ArrayReader arrays(batch[0]);
      const RowReader<int64_t> counts(batch[1]);
      ArrayPicker picker(arrays.elements());
      const uint32_t fillers = picker.add_source(batch[2].base());
      for (size_t row = 0; row < batch.rows; ++row) {
        arrange(picker, arrays.begin(row), arrays.end(row), counts[row], fillers + batch[2].base_row(row));
        picker.end_row();
      }
      return picker.finish(batch.result_type);
    };
    return {.result_type = Type::array(unify_elements(call, {0}, {2})), .kernel = kernel, .can_throw = true};
  };
}

void resize(ArrayPicker& picker, uint32_t begin, uint32_t end, int64_t size, uint32_t filler) {
  const int64_t kept = std::min<int64_t>(std::abs(size), end - begin);
  if (size >= 0) picker.add_range(begin, begin + kept);
  picker.add_repeated(filler, std::abs(size) - kept);
  if (size < 0) picker.add_range(end - kept, end);
}

template <int kDirection>
void shift(ArrayPicker& picker, uint32_t begin, uint32_t end, int64_t count, uint32_t filler) {
  for (int64_t position = begin; position < end; ++position) {
    const int64_t source = position + kDirection * count;
    picker.add(source >= begin && source < end ? source : filler);
  }
}

template <int kDirection>
void rotate(ArrayPicker& picker, uint32_t begin, uint32_t end, int64_t count, uint32_t) {
  const int64_t size = end - begin;
  const int64_t moved = size == 0 ? 0 : (kDirection * count % size + size) % size;
  picker.add_range(begin + moved, end);
  picker.add_range(begin, begin + moved);
}

BoundFunction bind_reverse(CallSite& call) {
  call.require_count(1);
  const auto kernel = [](const Batch& batch) {
    const ArrayReader arrays(batch[0]);
    ArrayPicker picker(arrays.elements());
    for (size_t row = 0; row < batch.rows; ++row) {
      for (uint32_t position = arrays.end(row); position > arrays.begin(row); --position) picker.add(position - 1);
      picker.end_row();
    }
    return picker.finish(batch.result_type);
  };
  return {.result_type = Type::array(element_type(call, 0)), .kernel = kernel};
}

BoundFunction bind_enumerate(CallSite& call) {
  call.require_count(1);
  const ExpressionPtr end = call.call("plus", {call.call("arrayLength", call.expressions()), make_literal(1)});
  return replace_with(call.call("range", {make_literal(1), make_cast(end, TypeId::uint32)}));
}

Vector join_texts(const Batch& batch) {
  const ArrayReader arrays(batch[0]);
  const Vector& given = arrays.elements();
  const Vector texts = given.type().is_string() ? given : to_text(given);
  const RowReader<std::string_view> separators(batch[1]);
  size_t row = 0;
  return map_rows(batch, [&](std::string& out) {
    std::string_view separator;
    for (uint32_t position = arrays.begin(row); position < arrays.end(row); ++position) {
      if (texts.is_null(position)) continue;
      out.append(separator).append(texts.values<StringRef>()[position].view());
      separator = separators[row];
      if (out.size() > StringRef::kMaxBytes) break;  // Too long to store, which is reported then.
    }
    ++row;
  });
}

BoundFunction bind_string_concat(CallSite& call) {
  call.require_count(1, 2);
  element_type(call, 0);
  if (call.size() == 1) call.append(make_literal(""));
  call.require_string(1);
  return {.result_type = TypeId::string, .kernel = join_texts, .is_costly = true};
}

void register_rearranging(FunctionRegistry& registry) {
  const auto add = [&](ScalarFunction function) {
    function.nulls = Nulls::visible;
    registry.add(std::move(function));
  };
  add({.name = "arraySlice",
       .summary = "arraySlice(a, offset [, length]). A negative length leaves that many off the end.",
       .example = {"arraySlice([1, 2, 3, 4], 2, 2)", "[2,3]"},
       .bind = bind_slice});
  add({.name = "arrayResize",
       .summary = "arrayResize(a, size [, filler]) cuts or fills at the end, or at the start if size is negative.",
       .example = {"arrayResize([1], 3, 9)", "[1,9,9]"},
       .bind = rearrange(3, resize)});
  add({.name = "arrayShiftLeft",
       .summary = "arrayShiftLeft(a, n [, filler]) moves the elements toward the start, and keeps the length.",
       .example = {"arrayShiftLeft([1, 2, 3], 1)", "[2,3,0]"},
       .bind = rearrange(3, shift<1>)});
  add({.name = "arrayShiftRight",
       .summary = "arrayShiftRight(a, n [, filler]) moves the elements toward the end, and keeps the length.",
       .example = {"arrayShiftRight([1, 2, 3], 1)", "[0,1,2]"},
       .bind = rearrange(3, shift<-1>)});
  add({.name = "arrayRotateLeft",
       .summary = "Moves so many elements from the start of an array to its end.",
       .example = {"arrayRotateLeft([1, 2, 3], 1)", "[2,3,1]"},
       .bind = rearrange(2, rotate<1>)});
  add({.name = "arrayRotateRight",
       .summary = "Moves so many elements from the end of an array to its start.",
       .example = {"arrayRotateRight([1, 2, 3], 1)", "[3,1,2]"},
       .bind = rearrange(2, rotate<-1>)});
}

}  // namespace

void register_array_positions(FunctionRegistry& registry) {
  registry.add({.name = "arrayLength",
                .summary = "The number of elements in an array or a map, as length() gives it.",
                .example = {"arrayLength([4, 5])", "2"},
                .bind = bind_length});
  registry.add({.name = "arrayElement",
                .summary = "a[i]: an element by position, or a map's value by key; the default if there is none.",
                .example = {"[4, 5, 6][-1]", "6"},
                .bind = bind_element<false>,
                .keeps_low_cardinality = false});
  registry.add({.name = "arrayElementOrNull",
                .summary = "Like a[i], but NULL if there is no such element.",
                .example = {"arrayElementOrNull([4], 2)", "NULL"},
                .bind = bind_element<true>,
                .keeps_low_cardinality = false});
  registry.add({.name = "arrayPopFront",
                .summary = "An array without its first element.",
                .example = {"arrayPopFront([1, 2, 3])", "[2,3]"},
                .bind = fixed_slice(2, kFar)});
  registry.add({.name = "arrayPopBack",
                .summary = "An array without its last element.",
                .example = {"arrayPopBack([1, 2, 3])", "[1,2]"},
                .bind = fixed_slice(1, -1)});
  registry.add({.name = "arrayReverse",
                .summary = "The elements from last to first.",
                .example = {"arrayReverse([1, 2, 3])", "[3,2,1]"},
                .bind = bind_reverse});
  registry.add({.name = "arrayEnumerate",
                .summary = "The positions of an array's elements.",
                .example = {"arrayEnumerate(['a', 'b'])", "[1,2]"},
                .bind = bind_enumerate});
  registry.add({.name = "arrayStringConcat",
                .aliases = {"array_to_string"},
                .summary = "Joins the elements that are not NULL, with an optional separator.",
                .example = {"arrayStringConcat([1, NULL, 3], '-')", "1-3"},
                .bind = bind_string_concat});
  register_rearranging(registry);
}

}  // namespace varve
