// Arrays made of values, of numbers and of other arrays.
#include "expr/cast/conversion.h"
#include "expr/evaluation/lambda.h"
#include "expr/functions/arrays/access.h"
#include "expr/functions/families.h"
#include "expr/functions/typing.h"
#include "expr/row_kernel.h"

namespace varve {
namespace {

Vector gather_arguments(const Batch& batch) {
  const size_t length = batch.size();
  require_element_count(UInt128{length} * batch.rows);
  const Buffer offsets = Buffer::allocate_for<uint32_t>(batch.rows + 1);
  for (size_t row = 0; row <= batch.rows; ++row) offsets.as<uint32_t>()[row] = row * length;

  const Buffer positions = Buffer::allocate_for<uint32_t>(length * batch.rows);
  std::vector<Vector> sources;
  for (size_t index = 0, start = 0; index < length; start += sources.back().size(), ++index) {
    sources.push_back(batch[index].base());
    const size_t step = batch[index].is_constant() ? 0 : 1;
    for (size_t row = 0; row < batch.rows; ++row) positions.as<uint32_t>()[row * length + index] = start + row * step;
  }
  const Vector elements =
      concatenate(batch.result_type.element(), sources).take({positions.as<uint32_t>(), length * batch.rows});
  return Vector::array(batch.result_type, offsets, elements, batch.rows);
}

ExpressionPtr empty_array(const Type& element) { return make_constant(Type::array(element), Value::List()); }

BoundFunction bind_array(CallSite& call) {
  if (call.size() == 0) return replace_with(empty_array(TypeId::nothing));
  const Type element = unify(call.expressions());
  unify_arguments(call);
  return {.result_type = Type::array(element), .kernel = gather_arguments};
}

Vector count_ranges(const Batch& batch) {
  const RowReader<Int128> starts(batch[0]);
  const RowReader<Int128> ends(batch[1]);
  const RowReader<Int128> steps(batch[2]);
  const Buffer offsets = Buffer::zeroed((batch.rows + 1) * sizeof(uint32_t));
  UInt128 total = 0;
  for (size_t row = 0; row < batch.rows; ++row) {
    const Int128 step = steps[row];
    if (step == 0) throw Error(ErrorCode::ARGUMENT_OUT_OF_BOUND, "The step of function range must not be 0.");
    total += std::max<Int128>((ends[row] - starts[row] + step - (step > 0 ? 1 : -1)) / step, 0);
    require_element_count(total);
    offsets.as<uint32_t>()[row + 1] = total;
  }
  Vector numbers = Vector::allocate(TypeId::uint64, total);
  const std::span<uint64_t> values = numbers.mutable_values<uint64_t>();
  for (size_t row = 0, position = 0; row < batch.rows; ++row) {
    const auto step = static_cast<uint64_t>(steps[row]);
    for (auto value = static_cast<uint64_t>(starts[row]); position < offsets.as<uint32_t>()[row + 1]; value += step) {
      values[position++] = value;
    }
  }
  return Vector::array(batch.result_type, offsets, wrap_numbers(numbers, batch.result_type.element()), batch.rows);
}

BoundFunction bind_range(CallSite& call) {
  call.require_count(1, 3);
  for (size_t index = 0; index < call.size(); ++index) {
    call.require(index, call.type(index).is_integer() && call.type(index).width() <= 8, "an integer of up to 64 bits");
  }
  Type element = unify(call.expressions()).plain();
  if (element.width() > 8) element = TypeId::int64;
  if (call.size() == 1) {
    call.append(call.expression(0));
    call.replace(0, make_literal(0));
  }
  if (call.size() == 2) call.append(make_literal(1));
  for (const size_t index : {0, 1, 2}) call.convert(index, TypeId::int128);
  return {.result_type = Type::array(element), .kernel = count_ranges, .can_throw = true};
}

BoundFunction bind_with_constant(CallSite& call) {
  call.require_count(2);
  call.require(0, !call.type(0).is_nullable(), "an integer that is not Nullable");
  accept_argument(call, 0, TypeId::uint64);
  const auto kernel = [](const Batch& batch) {
    const RowReader<uint64_t> counts(batch[0]);
    ArrayPicker picker(batch[1].base());
    for (size_t row = 0; row < batch.rows; ++row) {
      picker.add_repeated(batch[1].base_row(row), counts[row]);
      picker.end_row();
    }
    return picker.finish(batch.result_type);
  };
  return {.result_type = Type::array(call.type(1)), .kernel = kernel, .can_throw = true};
}

Vector concatenate_rows(const Batch& batch) {
  ArrayPicker picker;
  std::vector<uint32_t> starts;
  for (const Vector& arrays : batch.arguments) starts.push_back(picker.add_source(arrays.base().elements()));
  for (size_t row = 0; row < batch.rows; ++row) {
    for (size_t index = 0; index < batch.size(); ++index) {
      const ArrayReader arrays(batch[index]);
      picker.add_range(starts[index] + arrays.begin(row), starts[index] + arrays.end(row));
    }
    picker.end_row();
  }
  return picker.finish(batch.result_type);
}

BoundFunction bind_concat(CallSite& call) {
  if (call.type(0).id() == TypeId::map) return replace_with(call.call("mapConcat", call.expressions()));
  return {.result_type = Type::array(unify_elements(call)), .kernel = concatenate_rows};
}

template <bool kAtFront>
BoundFunction bind_push(CallSite& call) {
  call.require_count(2);
  const ExpressionPtr added = call.call("array", {call.expression(1)});
  const ExpressionPtr& array = call.expression(0);
  return replace_with(call.call("arrayConcat", kAtFront ? Expressions{added, array} : Expressions{array, added}));
}

BoundFunction bind_zip(CallSite& call) {
  if (call.size() == 0) return replace_with(empty_array(Type::tuple({})));
  std::vector<Type> fields;
  fields.reserve(call.size());
  for (size_t index = 0; index < call.size(); ++index) fields.push_back(element_type(call, index));
  const auto kernel = [](const Batch& batch) {
    const Vector first = batch[0].flatten();
    std::vector<Vector> columns;
    for (const Vector& arrays : batch.arguments) {
      const Vector flat = arrays.flatten();
      require_same_lengths(first, flat, "arrayZip");
      columns.push_back(flat.elements());
    }
    const Type& type = batch.result_type;
    return with_elements(first, type, Vector::tuple(type.element(), std::move(columns), first.elements().size()));
  };
  return {.result_type = Type::array(Type::tuple(std::move(fields))), .kernel = kernel, .can_throw = true};
}

Vector flatten_nesting(const Batch& batch) {
  Vector arrays = batch[0];
  while (arrays.elements().type().id() == TypeId::array) {
    const Vector inner = arrays.elements();
    const Buffer offsets = Buffer::allocate_for<uint32_t>(batch.rows + 1);
    for (size_t row = 0; row <= batch.rows; ++row) offsets.as<uint32_t>()[row] = inner.offsets()[arrays.offsets()[row]];
    arrays = Vector::array(inner.type(), offsets, inner.elements(), batch.rows);
  }
  return arrays;
}

BoundFunction bind_flatten(CallSite& call) {
  call.require_count(1);
  Type element = element_type(call, 0);
  while (element.id() == TypeId::array) element = Type(element.element());
  return {.result_type = Type::array(element), .kernel = flatten_nesting};
}

BoundFunction bind_empty_to_single(CallSite& call) {
  call.require_count(1);
  const ExpressionPtr length = call.call("greatest", {call.call("arrayLength", call.expressions()), make_literal(1)});
  return replace_with(call.call("arrayResize", {call.expression(0), length}));
}

BoundFunction bind_zip_unaligned(CallSite& call) {
  if (call.size() == 0) return bind_zip(call);
  Expressions lengths;
  Expressions arrays;
  for (size_t index = 0; index < call.size(); ++index) {
    call.convert(index, Type::array(nullable_if_possible(element_type(call, index))));
    lengths.push_back(call.call("arrayLength", {call.expression(index)}));
  }
  const ExpressionPtr longest = call.call("greatest", lengths);
  for (const ExpressionPtr& array : call.expressions()) arrays.push_back(call.call("arrayResize", {array, longest}));
  return replace_with(call.call("arrayZip", std::move(arrays)));
}

BoundFunction bind_replicate(CallSite& call) {
  call.require_count(2);
  return replace_with(
      call.call("arrayWithConstant", {call.call("arrayLength", {call.expression(1)}), call.expression(0)}));
}

Vector list_shingles(const Batch& batch) {
  const ArrayReader arrays(batch[0]);
  const RowReader<int64_t> lengths(batch[1]);
  ArrayPicker shingles(arrays.elements());
  const Buffer offsets = Buffer::zeroed((batch.rows + 1) * sizeof(uint32_t));
  for (size_t row = 0; row < batch.rows; ++row) {
    if (lengths[row] < 1 || lengths[row] > arrays.length(row)) {
      throw Error(ErrorCode::BAD_ARGUMENTS, "A shingle must be 1 to {} elements long, not {}.", arrays.length(row),
                  lengths[row]);
    }
    const auto length = static_cast<uint32_t>(lengths[row]);
    for (uint32_t start = arrays.begin(row); start + length <= arrays.end(row); ++start, shingles.end_row()) {
      shingles.add_range(start, start + length);
    }
    offsets.as<uint32_t>()[row + 1] = offsets.as<uint32_t>()[row] + arrays.length(row) - length + 1;
  }
  return Vector::array(batch.result_type, offsets, shingles.finish(batch.result_type.element()), batch.rows);
}

BoundFunction bind_shingles(CallSite& call) {
  call.require_count(2);
  accept_argument(call, 1, TypeId::int64);
  return {.result_type = Type::array(Type::array(element_type(call, 0))), .kernel = list_shingles, .can_throw = true};
}

void register_empty_arrays(FunctionRegistry& registry) {
  for (const Type element :
       {TypeId::uint8, TypeId::uint16, TypeId::uint32, TypeId::uint64, TypeId::int8, TypeId::int16, TypeId::int32,
        TypeId::int64, TypeId::float32, TypeId::float64, TypeId::date, TypeId::datetime, TypeId::string}) {
    const std::string name = "emptyArray" + element.name();
    registry.add({.name = name,
                  .summary = fmt::format("An empty Array({}).", element.name()),
                  .example = {name + "()", "[]"},
                  .bind = [element](CallSite& call) {
                    call.require_count(0);
                    return replace_with(empty_array(element));
                  }});
  }
}

}  // namespace

void register_array_making(FunctionRegistry& registry) {
  registry.add({.name = "array",
                .summary = "[a, b, ...]: an array of the arguments, in their common type.",
                .example = {"array(1, NULL, 2.5)", "[1,NULL,2.5]"},
                .bind = bind_array,
                .nulls = Nulls::visible});
  registry.add({.name = "range",
                .summary = "range([start,] end [, step]): the integers from start, or 0, up to but not including end.",
                .example = {"range(1, 10, 4)", "[1,5,9]"},
                .bind = bind_range});
  registry.add({.name = "arrayWithConstant",
                .summary = "An array of so many copies of a value.",
                .example = {"arrayWithConstant(2, 'a')", "['a','a']"},
                .bind = bind_with_constant,
                .nulls = Nulls::visible});
  registry.add({.name = "arrayConcat",
                .summary = "The elements of all the arrays, in order.",
                .example = {"arrayConcat([1], [2, 3])", "[1,2,3]"},
                .bind = bind_concat});
  registry.add({.name = "arrayPushBack",
                .summary = "An array with one more element at its end.",
                .example = {"arrayPushBack([1], 2)", "[1,2]"},
                .bind = bind_push<false>,
                .nulls = Nulls::visible});
  registry.add({.name = "arrayPushFront",
                .summary = "An array with one more element at its start.",
                .example = {"arrayPushFront([1], 2)", "[2,1]"},
                .bind = bind_push<true>,
                .nulls = Nulls::visible});
  registry.add({.name = "arrayZip",
                .summary = "An array of tuples, from arrays of equal length.",
                .example = {"arrayZip([1, 2], ['a', 'b'])", "[(1,'a'),(2,'b')]"},
                .bind = bind_zip});
  registry.add({.name = "arrayFlatten",
                .aliases = {"flatten"},
                .summary = "The innermost elements of nested arrays.",
                .example = {"arrayFlatten([[1], [2, 3]])", "[1,2,3]"},
                .bind = bind_flatten});
  registry.add({.name = "emptyArrayToSingle",
                .summary = "Gives an empty array one default element.",
                .example = {"emptyArrayToSingle(emptyArrayUInt8())", "[0]"},
                .bind = bind_empty_to_single});
  registry.add({.name = "arrayZipUnaligned",
                .summary = "Like arrayZip, with NULL past the end of a shorter array.",
                .example = {"arrayZipUnaligned([1, 2], ['a'])", "[(1,'a'),(2,NULL)]"},
                .bind = bind_zip_unaligned});
  registry.add({.name = "replicate",
                .summary = "A copy of a value for each element of an array.",
                .example = {"replicate('a', [5, 6])", "['a','a']"},
                .bind = bind_replicate,
                .nulls = Nulls::visible});
  registry.add({.name = "arrayShingles",
                .summary = "Every run of so many neighbouring elements.",
                .example = {"arrayShingles([1, 2, 3], 2)", "[[1,2],[2,3]]"},
                .bind = bind_shingles});
  register_empty_arrays(registry);
}

}  // namespace varve
