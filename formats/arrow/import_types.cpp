#include "formats/arrow/import_types.h"

#include <arrow/extension_type.h>
#include <arrow/type.h>

#include <algorithm>

#include "core/error.h"
#include "core/text/strings.h"
#include "core/text/utf8.h"

namespace varve {
namespace {

using Id = arrow::Type;

constexpr int kMaxDepth = 32;

[[noreturn]] void refuse(const arrow::DataType& type) {
  throw Error(ErrorCode::UNKNOWN_TYPE, "Varve has no type for Arrow's {}. Leave the field out, or write it in another",
              quote_excerpt(type.ToString()));
}

unsigned scale_of(arrow::TimeUnit::type unit) { return 3 * static_cast<unsigned>(unit); }

// The values count from 1970 in UTC whatever the zone, so a missing or unknown one costs only their display.
Type import_timestamp(const arrow::TimestampType& type) try {
  return Type::datetime64(scale_of(type.unit()), type.timezone().empty() ? "UTC" : type.timezone());
} catch (const Error&) {
  return Type::datetime64(scale_of(type.unit()), "UTC");
}

Type import_decimal(const arrow::DecimalType& type) {
  constexpr int kMostDigits = 38;
  if (type.scale() < 0 || type.scale() > kMostDigits) refuse(type);
  return Type::decimal(std::clamp(type.precision(), type.scale(), kMostDigits), type.scale());
}

Type import_scalar(const arrow::DataType& type) {
  switch (type.id()) {
    case Id::NA: return TypeId::nothing;
    case Id::BOOL: return TypeId::boolean;
    case Id::UINT8:
    case Id::UINT16:
    case Id::UINT32:
    case Id::UINT64: return Type::integer(false, type.byte_width());
    case Id::INT8:
    case Id::INT16:
    case Id::INT32:
    case Id::INT64:
    case Id::DURATION: return Type::integer(true, type.byte_width());
    case Id::HALF_FLOAT:
    case Id::FLOAT: return TypeId::float32;
    case Id::DOUBLE: return TypeId::float64;
    case Id::STRING:
    case Id::BINARY:
    case Id::LARGE_STRING:
    case Id::LARGE_BINARY:
    case Id::STRING_VIEW:
    case Id::BINARY_VIEW: return TypeId::string;
    case Id::FIXED_SIZE_BINARY: return Type::fixed_string(type.byte_width());
    case Id::DATE32: return TypeId::date32;
    case Id::DATE64: return Type::datetime64(scale_of(arrow::TimeUnit::MILLI), "UTC");
    case Id::TIMESTAMP: return import_timestamp(static_cast<const arrow::TimestampType&>(type));
    case Id::TIME32:
    case Id::TIME64: return Type::datetime64(scale_of(static_cast<const arrow::TimeType&>(type).unit()), "UTC");
    case Id::DECIMAL32:
    case Id::DECIMAL64:
    case Id::DECIMAL128:
    case Id::DECIMAL256: return import_decimal(static_cast<const arrow::DecimalType&>(type));
    default: refuse(type);
  }
}

Type import_nested(const arrow::DataType& type, int depth);

Type import_field(const arrow::Field& field, int depth) {
  const Type type = import_nested(*field.type(), depth);
  return type.nullable(field.nullable() && type.can_be_nullable());
}

// The fields of an unnamed tuple are written as 1, 2 and so on.
Type import_struct(const arrow::DataType& type, int depth) {
  std::vector<Type> fields;
  std::vector<std::string> names;
  bool is_named = false;
  for (const auto& field : type.fields()) {
    fields.push_back(import_field(*field, depth + 1));
    is_named |= names.emplace_back(field->name()) != std::to_string(fields.size());
  }
  return is_named ? Type::tuple(std::move(fields), std::move(names)) : Type::tuple(std::move(fields));
}

Type import_nested(const arrow::DataType& type, int depth) {
  if (depth > kMaxDepth) {
    throw Error(ErrorCode::TOO_DEEP_RECURSION, "The type has more than {} levels. Flatten it", kMaxDepth);
  }
  if (type.id() == Id::EXTENSION) {
    const auto& extension = static_cast<const arrow::ExtensionType&>(type);
    return extension.extension_name() == "arrow.uuid" ? TypeId::uuid
                                                      : import_nested(*extension.storage_type(), depth + 1);
  }
  if (type.id() == Id::DICTIONARY) {
    const Type entry = import_nested(*static_cast<const arrow::DictionaryType&>(type).value_type(), depth + 1);
    if (entry.is_nested()) refuse(type);
    return entry.is_string() ? entry.low_cardinality() : entry;
  }
  if (type.id() == Id::MAP) {
    const auto& map = static_cast<const arrow::MapType&>(type);
    return Type::map(import_nested(*map.key_type(), depth + 1), import_field(*map.item_field(), depth + 1));
  }
  if (is_list(type)) return Type::array(import_field(*type.field(0), depth + 1));
  return type.id() == Id::STRUCT ? import_struct(type, depth) : import_scalar(type);
}

}  // namespace

Type import_type(const arrow::DataType& type) { return import_nested(type, 0); }

Columns import_columns(const arrow::Schema& schema) {
  Columns columns;
  for (const auto& field : schema.fields()) {
    try {
      columns.push_back({field->name(), import_field(*field, 0)});
    } catch (Error& error) {
      error.add_place("Field " + backquote_if_needed(field->name()));
      throw;
    }
  }
  return columns;
}

const arrow::DataType& storage_of(const std::shared_ptr<arrow::DataType>& type) {
  return type->id() == Id::EXTENSION ? *static_cast<const arrow::ExtensionType&>(*type).storage_type() : *type;
}

bool is_list(const arrow::DataType& type) {
  return type.id() == Id::LIST || type.id() == Id::LARGE_LIST || type.id() == Id::FIXED_SIZE_LIST ||
         type.id() == Id::MAP;
}

}  // namespace varve
