// Reading the bytes of a value as another type.
#include <algorithm>

#include "core/vector/binary.h"
#include "expr/functions/families.h"
#include "sql/parser.h"

namespace varve {
namespace {

// ClickHouse keeps an IPv6 address in network order, and a UUID with its first half first. It undoes itself.
void reorder(TypeId type, std::string& bytes) {
  if (type == TypeId::ipv6) std::ranges::reverse(bytes);
  if (type == TypeId::uuid) std::ranges::rotate(bytes, bytes.begin() + sizeof(uint64_t));
}

// The bytes of a value as they lie in memory, cut or padded with zeros to fit the target.
Vector reinterpret_bytes(const Batch& batch) {
  const Vector source = batch[0].flatten();
  const Type& target = batch.result_type;
  const size_t width = source.type().width();
  const bool is_text = source.type().is_string();
  VectorBuilder result(target, batch.rows);
  std::string bytes;
  for (size_t row = 0; row < batch.rows; ++row) {
    bytes = is_text ? source.values<StringRef>()[row].view() : source.data().view().substr(row * width, width);
    reorder(source.type().id(), bytes);
    if (target.id() == TypeId::string) {
      bytes.resize(is_text ? bytes.size() : bytes.find_last_not_of('\0') + 1);
      result.append_string(bytes);
      continue;
    }
    bytes.resize(target.is_string() ? target.fixed_length() : target.width());
    reorder(target.id(), bytes);
    ByteReader reader(bytes);
    read_binary(reader, result);
  }
  return result.finish();
}

BoundFunction bind_reinterpret_as(const CallSite& call, const Type& target) {
  call.require(0, call.type(0).is_fixed_width() || call.type(0).is_string(), "a number, a date or a string");
  if (target.is_nested() || target.is_enum() || target != target.plain() || target.id() == TypeId::aggregate_function) {
    throw Error(ErrorCode::ILLEGAL_TYPE_OF_ARGUMENT, "Bytes cannot be reinterpreted as {}.", target.name());
  }
  return {.result_type = target, .kernel = reinterpret_bytes};
}

Bind reinterpret_as(const Type& target) {
  return [target](CallSite& call) {
    call.require_count(1);
    return bind_reinterpret_as(call, target);
  };
}

}  // namespace

void register_reinterpretations(FunctionRegistry& registry) {
  registry.add({.name = "reinterpret",
                .summary = "Reads a value's little-endian bytes as another type.",
                .example = {"reinterpret(toInt8(-1), 'UInt8')", "255"},
                .bind = [](CallSite& call) {
                  call.require_count(2);
                  return bind_reinterpret_as(call, parse_type(call.constant_string(1)));
                }});
  registry.add({.name = "reinterpretAsString",
                .summary = "A value's little-endian bytes, without the zeros at the end.",
                .example = {"reinterpretAsString(toUInt32(0x6968))", "hi"},
                .bind = reinterpret_as(TypeId::string)});
  registry.add({.name = "reinterpretAsFixedString",
                .summary = "All of a value's little-endian bytes.",
                .example = {"reinterpretAsFixedString(0x6968)", "hi"},
                .bind = [](CallSite& call) {
                  call.require(0, call.type(0).is_fixed_width(), "a number or a date");
                  return reinterpret_as(Type::fixed_string(call.type(0).width()))(call);
                }});
  for (const Type target : {TypeId::uint8, TypeId::uint16, TypeId::uint32, TypeId::uint64, TypeId::uint128,
                            TypeId::int8, TypeId::int16, TypeId::int32, TypeId::int64, TypeId::int128, TypeId::float32,
                            TypeId::float64, TypeId::date, TypeId::datetime, TypeId::uuid}) {
    const std::string name = "reinterpretAs" + target.name();
    registry.add({.name = name,
                  .summary = fmt::format("Reads a value's little-endian bytes as {}.", target.name()),
                  .example = {fmt::format("toTypeName({}('a'))", name), target.name()},
                  .bind = reinterpret_as(target)});
  }
}

}  // namespace varve
