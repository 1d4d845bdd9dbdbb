// Making tuples and taking them apart.
#include <algorithm>
#include <charconv>

#include "core/text/strings.h"
#include "expr/functions/arrays/members.h"
#include "expr/functions/families.h"

namespace varve {
namespace {

// The tuple inside any number of arrays, if there is one.
const Type* innermost_tuple(const Type& type) {
  if (type.id() == TypeId::array) return innermost_tuple(type.element());
  return type.id() == TypeId::tuple ? &type : nullptr;
}

Type field_type(const Type& type, size_t position) {
  return type.id() == TypeId::array ? Type::array(field_type(type.element(), position)) : type.fields()[position];
}

Vector field_values(const Vector& values, const Type& type, size_t position) {
  if (values.type().id() == TypeId::tuple) return values.fields()[position];
  return Vector::array(type, values.data(), field_values(values.elements(), type.element(), position), values.size());
}

// From 0. A key is a field's name, or its number from 1.
std::optional<size_t> find_field(const Type& tuple, const Value& key) {
  uint64_t number = key.is_number() ? key.as<uint64_t>() : 0;
  if (key.is<std::string>()) {
    const std::string& name = key.string();
    const std::vector<std::string>& names = tuple.field_names();
    if (const auto found = std::find(names.begin(), names.end(), name); found != names.end())
      return found - names.begin();
    if (std::from_chars(name.data(), name.data() + name.size(), number).ptr != name.data() + name.size()) number = 0;
  }
  return number >= 1 && number <= tuple.fields().size() ? std::optional(number - 1) : std::nullopt;
}

BoundFunction bind_tuple(CallSite& call) {
  std::vector<Type> types;
  for (const ExpressionPtr& argument : call.expressions()) types.push_back(argument->type());
  const auto kernel = [](const Batch& batch) {
    std::vector<Vector> fields;
    for (const Type& type : batch.result_type.fields())
      fields.push_back(batch[fields.size()].flatten().with_type(type));
    return Vector::tuple(batch.result_type, std::move(fields), batch.rows);
  };
  return {.result_type = Type::tuple(std::move(types)), .kernel = kernel};
}

BoundFunction bind_tuple_element(CallSite& call) {
  call.require_count(2, 3);
  const Type type = call.type(0);
  if (type.id() == TypeId::nothing) return replace_with(call.expression(0));
  const Type* tuple = innermost_tuple(type);
  call.require(0, tuple != nullptr, "a tuple");
  call.require(1, call.is_constant(1) && (call.type(1).is_integer() || call.type(1).is_string()),
               "a constant number or name");
  const std::optional<size_t> position = find_field(*tuple, call.constant(1));
  if (!position) {
    if (call.size() == 3) return replace_with(call.expression(2));
    throw Error(call.type(1).is_string() ? ErrorCode::NOT_FOUND_COLUMN_IN_BLOCK : ErrorCode::ARGUMENT_OUT_OF_BOUND,
                "{} has no field {}.", tuple->name(), call.expression(1)->to_string());
  }
  if (call.expression(0)->is_call("tuple")) return replace_with(call.expression(0)->arguments()[*position]);
  const auto kernel = [position](const Batch& batch) {
    return field_values(batch[0].flatten(), batch.result_type, *position);
  };
  return {.result_type = field_type(type, *position), .kernel = kernel};
}

BoundFunction bind_tuple_concat(CallSite& call) {
  call.require_count(1, CallSite::kAnyCount);
  Expressions fields;
  for (size_t index = 0; index < call.size(); ++index) {
    call.require(index, call.type(index).id() == TypeId::tuple, "a tuple");
    for (ExpressionPtr& field : fields_of(call.expression(index))) fields.push_back(std::move(field));
  }
  return replace_with(call.call("tuple", std::move(fields)));
}

BoundFunction bind_tuple_names(CallSite& call) {
  call.require_count(1);
  const Type type = call.type(0);
  call.require(0, type.id() == TypeId::tuple, "a tuple");
  Value::List names(type.field_names().begin(), type.field_names().end());
  while (names.size() < type.fields().size()) names.emplace_back(std::to_string(names.size() + 1));
  return replace_with(make_constant(Type::array(TypeId::string), names));
}

BoundFunction bind_name_value_pairs(CallSite& call) {
  const ExpressionPtr names = call.call("tupleNames", call.expressions());
  return replace_with(call.call("arrayZip", {names, call.call("array", fields_of(call.expression(0)))}));
}

BoundFunction bind_get_subcolumn(CallSite& call) {
  call.require_count(2);
  const std::string path = call.constant_string(1);
  ExpressionPtr member = call.expression(0);
  for (const std::string_view name : split(path, '.')) {
    member = make_member(member, name);
    if (!member) throw Error(ErrorCode::ILLEGAL_COLUMN, "{} has no part {}.", call.type(0).name(), backquote(path));
  }
  return replace_with(member);
}

// The member of each element. Sizes are numbered by their depth, so size1 of an array is size0 of its elements.
ExpressionPtr member_of_elements(const ExpressionPtr& array, std::string_view name) {
  std::string inner(name);
  if (inner.size() == 5 && inner.starts_with("size") && inner[4] > '0' && inner[4] <= '9') --inner[4];
  // The lambda reads nothing else, so any id will do that no written lambda has.
  const ExpressionPtr element = make_column(UINT32_MAX, array->type().element(), "element");
  const ExpressionPtr member = make_member(element, inner);
  return member ? make_call("arrayMap", {make_lambda({element}, member), array}) : nullptr;
}

}  // namespace

ExpressionPtr make_member(const ExpressionPtr& base, std::string_view name) {
  const Type& type = base->type();
  if (const Type* tuple = innermost_tuple(type); tuple && find_field(*tuple, name)) {
    return make_call("tupleElement", {base, make_literal(name)});
  }
  if (type.id() == TypeId::map && name == "keys") return make_call("mapKeys", {base});
  if (type.id() == TypeId::map && name == "values") return make_call("mapValues", {base});
  if ((type.physical() == Physical::array && name == "size0") || (type.id() == TypeId::string && name == "size")) {
    return make_call("length", {base});
  }
  if (type.is_nullable() && name == "null") return make_call("isNull", {base});
  return type.id() == TypeId::array ? member_of_elements(base, name) : nullptr;
}

Expressions fields_of(const ExpressionPtr& tuple) {
  Expressions fields;
  for (size_t position = 1; position <= tuple->type().fields().size(); ++position) {
    fields.push_back(make_call("tupleElement", {tuple, make_literal(position)}));
  }
  return fields;
}

ExpressionPtr reversed_tuple(const ExpressionPtr& tuple) {
  const Expressions fields = fields_of(tuple);
  const std::vector<std::string>& names = tuple->type().field_names();
  const ExpressionPtr reversed = make_call("tuple", {fields.rbegin(), fields.rend()});
  return make_cast(reversed, Type::tuple(reversed->type().fields(), {names.rbegin(), names.rend()}));
}

void register_tuples(FunctionRegistry& registry) {
  registry.add({.name = "tuple",
                .summary = "(a, b, ...): a tuple of the arguments.",
                .example = {"tuple(1, 'a')", "(1,'a')"},
                .bind = bind_tuple,
                .nulls = Nulls::visible});
  registry.add({.name = "tupleElement",
                .summary = "t.1 or t.name: a field by its number or name, or else the third argument.",
                .example = {"tupleElement((1, 'a'), 2)", "a"},
                .bind = bind_tuple_element,
                .nulls = Nulls::visible});
  registry.add({.name = "tupleConcat",
                .summary = "One tuple with the fields of all the arguments.",
                .example = {"tupleConcat((1, 2), tuple('a'))", "(1,2,'a')"},
                .bind = bind_tuple_concat});
  registry.add({.name = "tupleNames",
                .summary = "The names of a tuple's fields.",
                .example = {"tupleNames(CAST((1, 2) AS Tuple(x UInt8, y UInt8)))", "['x','y']"},
                .bind = bind_tuple_names});
  registry.add({.name = "getSubcolumn",
                .summary = "The part of a value that a dot would name.",
                .example = {"getSubcolumn([4, 5], 'size0')", "2"},
                .bind = bind_get_subcolumn,
                .nulls = Nulls::visible});
  registry.add({.name = "tupleToNameValuePairs",
                .summary = "An array with the name and the value of each of a tuple's fields.",
                .example = {"tupleToNameValuePairs((5, 6))", "[('1',5),('2',6)]"},
                .bind = bind_name_value_pairs});
}

}  // namespace varve
