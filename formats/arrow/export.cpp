#include "formats/arrow/export.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/extension/uuid.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <cstring>
#include <utility>

#include "core/time/time_zone.h"
#include "expr/cast/conversion.h"
#include "formats/arrow/import_types.h"
#include "formats/binary/wire_order.h"

namespace varve {
namespace {

using Target = ExportStyle::Target;
using BufferPtr = std::shared_ptr<arrow::Buffer>;

// ORC has no unsigned and no wide integers.
Type orc_carrier(const Type& type) {
  constexpr unsigned kDigitsOfUInt64 = 20;
  if (type.id() == TypeId::uint64) return Type::decimal(kDigitsOfUInt64, 0);
  if (type.id() == TypeId::nothing || type.id() == TypeId::ipv4) return TypeId::string;
  if (type.id() == TypeId::decimal || !type.is_fixed_width()) return type;
  if (type.width() == sizeof(Int128)) return TypeId::string;
  return type.is_unsigned() && type.id() != TypeId::boolean ? Type::integer(true, 2 * type.width()) : type;
}

// The nearest type to the plain scalar `type` that the target has. It holds every value.
Type carrier_of(const Type& type, Target target) {
  const bool is_arrow = target == Target::arrow;
  switch (type.id()) {
    case TypeId::date: return TypeId::date32;
    case TypeId::datetime: return is_arrow ? Type(TypeId::uint32) : Type::datetime64(3, type.zone_name());
    case TypeId::datetime64: return Type::datetime64((type.scale() + 2) / 3 * 3, type.zone_name());
    case TypeId::interval: return TypeId::int64;
    case TypeId::enum8:
    case TypeId::enum16: return is_arrow ? Type::integer(true, type.width()) : TypeId::string;
    default: break;
  }
  if (target == Target::orc) return orc_carrier(type);
  return type.id() == TypeId::ipv4 ? TypeId::uint32 : type;
}

std::shared_ptr<arrow::DataType> export_scalar_type(const Type& type, const ExportStyle& style) {
  switch (type.id()) {
    case TypeId::nothing: return arrow::null();
    case TypeId::boolean: return arrow::boolean();
    case TypeId::uint8: return arrow::uint8();
    case TypeId::uint16: return arrow::uint16();
    case TypeId::uint32: return arrow::uint32();
    case TypeId::uint64: return arrow::uint64();
    case TypeId::int8: return arrow::int8();
    case TypeId::int16: return arrow::int16();
    case TypeId::int32: return arrow::int32();
    case TypeId::int64: return arrow::int64();
    case TypeId::float32: return arrow::float32();
    case TypeId::float64: return arrow::float64();
    case TypeId::decimal: return arrow::decimal128(static_cast<int>(type.precision()), static_cast<int>(type.scale()));
    case TypeId::string: return style.string_is_text ? arrow::utf8() : arrow::binary();
    case TypeId::aggregate_function: return arrow::binary();
    case TypeId::fixed_string: return arrow::fixed_size_binary(static_cast<int>(type.fixed_length()));
    case TypeId::date32: return arrow::date32();
    case TypeId::datetime64:
      return arrow::timestamp(static_cast<arrow::TimeUnit::type>(type.scale() / 3), type.time_zone().name());
    case TypeId::uuid: return arrow::extension::uuid();
    case TypeId::uint128:
    case TypeId::int128:
    case TypeId::ipv6: return arrow::fixed_size_binary(sizeof(Int128));
    default: VARVE_UNREACHABLE();
  }
}

std::shared_ptr<arrow::Field> export_field(const std::string& name, const Type& type, const ExportStyle& style) {
  const auto field = [&](std::shared_ptr<arrow::DataType> exported) {
    return arrow::field(name, std::move(exported), type.is_nullable() || type.id() == TypeId::nothing);
  };
  if (!type.is_nested()) return field(export_scalar_type(carrier_of(type.plain(), style.target), style));
  if (type.id() == TypeId::array) return field(arrow::list(export_field("item", type.element(), style)));
  if (type.id() == TypeId::map) {
    const std::vector<Type>& pair = type.element().fields();
    return field(arrow::map(export_field("key", pair[0], style)->type(), export_field("value", pair[1], style)));
  }
  arrow::FieldVector fields;
  for (size_t i = 0; i < type.fields().size(); ++i) {
    const std::string field_name = type.field_names().empty() ? std::to_string(i + 1) : type.field_names()[i];
    fields.push_back(export_field(field_name, type.fields()[i], style));
  }
  return field(arrow::struct_(fields));
}

std::shared_ptr<arrow::Schema> export_schema(const Columns& columns, const ExportStyle& style) {
  arrow::FieldVector fields;
  for (const Column& column : columns) fields.push_back(export_field(column.name, column.type, style));
  return arrow::schema(std::move(fields));
}

// Shares the first `size` bytes.
class SharedBuffer final : public arrow::Buffer {
 public:
  SharedBuffer(varve::Buffer bytes, size_t size)
      : arrow::Buffer(bytes.as<const uint8_t>(), static_cast<int64_t>(size)), bytes_(std::move(bytes)) {}

 private:
  const varve::Buffer bytes_;
};

BufferPtr share(const Buffer& bytes, size_t size) { return std::make_shared<SharedBuffer>(bytes, size); }

BufferPtr pack_bits(const uint8_t* bytes, size_t rows, bool inverted) {
  if (bytes == nullptr) return nullptr;
  const Buffer bits = Buffer::zeroed((rows + 7) / 8);
  for (size_t row = 0; row < rows; ++row) bits.as<uint8_t>()[row / 8] |= ((bytes[row] != 0) != inverted) << row % 8;
  return share(bits, bits.size());
}

// The offsets and the bytes.
std::pair<BufferPtr, BufferPtr> export_strings(const Vector& strings) {
  const std::span<const StringRef> values = strings.values<StringRef>();
  size_t total = 0;
  for (const StringRef& value : values) total += value.size();
  if (total > INT32_MAX) throw Error(ErrorCode::TOO_LARGE_STRING_SIZE, "One batch of strings has more than 2 GiB");
  const Buffer offsets = Buffer::allocate_for<uint32_t>(values.size() + 1);
  const Buffer bytes = Buffer::allocate(total);
  uint32_t end = offsets.as<uint32_t>()[0] = 0;
  for (size_t row = 0; row < values.size(); ++row) {
    std::memcpy(bytes.data() + end, values[row].data(), values[row].size());
    end = offsets.as<uint32_t>()[row + 1] = end + values[row].size();
  }
  return {share(offsets, offsets.size()), share(bytes, total)};
}

// Under a NULL there may be a string of another length.
BufferPtr export_fixed_strings(const Vector& strings) {
  const size_t length = strings.type().fixed_length();
  const Buffer bytes = Buffer::zeroed(strings.size() * length);
  const std::span<const StringRef> values = strings.values<StringRef>();
  for (size_t row = 0; row < values.size(); ++row) values[row].view().copy(bytes.data() + row * length, length);
  return share(bytes, bytes.size());
}

// In Arrow, a UUID too has the byte order of an IPv6 address.
BufferPtr export_big_endian(const Vector& numbers) {
  const Buffer bytes = Buffer::allocate_for<UInt128>(numbers.size());
  const std::span<const UInt128> values = numbers.values<UInt128>();
  for (size_t row = 0; row < values.size(); ++row)
    bytes.as<UInt128>()[row] = swap_wire_order(TypeId::ipv6, values[row]);
  return share(bytes, bytes.size());
}

arrow::BufferVector export_scalars(const Vector& source, Target target) {
  const Type type = carrier_of(source.type().plain(), target);
  const Vector values = cast(source, type.nullable(source.type().is_nullable()), CastMode::checked);
  const size_t rows = values.size();
  const BufferPtr validity = pack_bits(source.nulls(), rows, true);
  switch (type.id()) {
    case TypeId::nothing: return {nullptr};
    case TypeId::boolean: return {validity, pack_bits(values.data().as<uint8_t>(), rows, false)};
    case TypeId::decimal: return {validity, share(wrap_numbers(values, TypeId::int128).data(), rows * sizeof(Int128))};
    case TypeId::fixed_string: return {validity, export_fixed_strings(values)};
    case TypeId::uuid:
    case TypeId::ipv6: return {validity, export_big_endian(values)};
    default: break;
  }
  if (type.is_fixed_width()) return {validity, share(values.data(), rows * type.width())};
  const auto [offsets, bytes] = export_strings(values);
  return {validity, offsets, bytes};
}

// `values` is flat.
std::shared_ptr<arrow::ArrayData> export_array(const Vector& values, const std::shared_ptr<arrow::DataType>& type,
                                               Target target) {
  const auto rows = static_cast<int64_t>(values.size());
  if (!values.type().is_nested()) return arrow::ArrayData::Make(type, rows, export_scalars(values, target));
  arrow::BufferVector buffers{nullptr};
  arrow::ArrayDataVector children;
  if (is_list(*type)) {
    buffers.push_back(share(values.data(), values.offsets().size_bytes()));
    children.push_back(export_array(values.elements(), type->field(0)->type(), target));
  } else {
    for (const Vector& field : values.fields()) {
      children.push_back(export_array(field, type->fields()[children.size()]->type(), target));
    }
  }
  return arrow::ArrayData::Make(type, rows, std::move(buffers), std::move(children));
}

}  // namespace

BatchWriter::BatchWriter(const WriteRequest& request, ExportStyle style)
    : settings_(request.settings),
      output_(std::make_shared<ArrowOutput>(request.output)),
      schema_(export_schema(request.columns, style)),
      columns_(request.columns),
      style_(style) {}

void BatchWriter::write(const Chunk& chunk) try {
  constexpr size_t kBatchRows = 32 * kVectorRows;
  constexpr size_t kBatchBytes = size_t{16} << 20;
  if (chunk.rows == 0) return;
  held_.push_back(chunk);
  held_rows_ += chunk.rows;
  held_bytes_ += chunk.byte_size();
  if (held_rows_ >= kBatchRows || held_bytes_ >= kBatchBytes) write_held();
} catch (...) {
  rethrow_as_error();
}

void BatchWriter::finish(const ResultSummary&) try {
  write_held();
  close();
  output_->send();
} catch (...) {
  rethrow_as_error();
}

void BatchWriter::write_held() {
  if (!std::exchange(is_open_, true)) open();
  if (held_.empty()) return;
  const Chunk rows = concatenate(std::exchange(held_, {}));
  arrow::ArrayDataVector arrays;
  for (size_t i = 0; i < columns_.size(); ++i) {
    const Vector values = rows.columns[i].with_type(columns_[i].type);
    arrays.push_back(export_array(values, schema_->fields()[i]->type(), style_.target));
  }
  held_rows_ = 0;
  const auto batch = arrow::RecordBatch::Make(schema_, static_cast<int64_t>(rows.rows), std::move(arrays));
  write_batch(*batch, std::exchange(held_bytes_, 0));
  output_->send();
}

arrow::Compression::type find_codec(std::string_view name) {
  using Codec = arrow::Compression;
  if (name == "snappy") return Codec::SNAPPY;
  if (name == "lz4") return Codec::LZ4;
  if (name == "lz4_frame") return Codec::LZ4_FRAME;
  if (name == "gzip" || name == "zlib") return Codec::GZIP;
  if (name == "brotli") return Codec::BROTLI;
  return name == "zstd" ? Codec::ZSTD : Codec::UNCOMPRESSED;
}

}  // namespace varve
