// core/vector/binary.h: one value as bytes, laid out as in RowBinary. Equal values give equal bytes.
#pragma once

#include "core/io/bytes.h"
#include "core/vector/builder.h"

namespace varve {

void write_binary(const Vector& source, size_t row, ByteWriter& out);
void read_binary(ByteReader& in, VectorBuilder& target);

void write_binary(const Type& type, const Value& value, ByteWriter& out);
Value read_binary(ByteReader& in, const Type& type);

}  // namespace varve
