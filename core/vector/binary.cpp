#include "core/vector/binary.h"

#include "core/types/dispatch.h"

namespace varve {

void write_binary(const Vector& source, size_t row, ByteWriter& out) {
  if (!source.is_flat()) return write_binary(source.base(), source.base_row(row), out);
  const Type& type = source.type();
  if (type.is_nullable()) {
    const bool is_null = source.is_null(row);
    out.fixed<uint8_t>(is_null);
    if (is_null) return;
  }
  switch (type.physical()) {
    case Physical::string: {
      const std::string_view text = source.values<StringRef>()[row].view();
      return type.id() == TypeId::fixed_string ? out.bytes(text) : out.string(text);
    }
    case Physical::array: {
      const auto offsets = source.offsets();
      out.varint(offsets[row + 1] - offsets[row]);
      for (size_t i = offsets[row]; i < offsets[row + 1]; ++i) write_binary(source.elements(), i, out);
      return;
    }
    case Physical::tuple:
      if (source.fields().empty()) out.fixed<uint8_t>(0);  // Every value takes a byte, which bounds array sizes.
      for (const Vector& field : source.fields()) write_binary(field, row, out);
      return;
    default: out.bytes({source.data().data() + row * type.width(), type.width()});
  }
}

void read_binary(ByteReader& in, VectorBuilder& target) {
  const Type& type = target.type();
  if (type.is_nullable() && in.fixed<uint8_t>() != 0) return target.append_null();
  switch (type.physical()) {
    case Physical::string:
      return target.append_string(type.id() == TypeId::fixed_string ? in.bytes(type.fixed_length()) : in.string());
    case Physical::array:
      for (size_t left = in.count(); left > 0; --left) read_binary(in, target.elements());
      return target.end_row();
    case Physical::tuple:
      if (type.fields().empty()) in.bytes(1);
      for (size_t i = 0; i < type.fields().size(); ++i) read_binary(in, target.field(i));
      return target.end_row();
    default: dispatch_width(type.width(), [&]<typename T>() { target.append(in.fixed<T>()); });
  }
}

void write_binary(const Type& type, const Value& value, ByteWriter& out) {
  VectorBuilder builder(type, 1);
  builder.append_value(value);
  write_binary(builder.finish(), 0, out);
}

Value read_binary(ByteReader& in, const Type& type) {
  VectorBuilder builder(type, 1);
  read_binary(in, builder);
  return builder.finish().value(0);
}

}  // namespace varve
