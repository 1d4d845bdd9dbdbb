#include "core/text/write.h"

#include <algorithm>
#include <cmath>

#include "core/text/addresses.h"
#include "core/text/escape.h"
#include "core/text/write_scalar.h"
#include "core/time/time_zone.h"
#include "core/types/dispatch.h"
#include "core/vector/builder.h"

namespace varve {
namespace {

// Writes rows of flat vectors in one style, which inside a nested value is not the style of the options.
class ValueWriter {
 public:
  ValueWriter(const WriteOptions& options, TextStyle style, std::string& out)
      : options_(options), style_(style), out_(out) {}

  void write(const Vector& values, size_t row) {
    const Type& type = values.type();
    if ((values.nulls() && values.nulls()[row]) || type.id() == TypeId::nothing) {
      out_ += is_json() ? "null" : style_ == TextStyle::quoted ? "NULL" : std::string_view(options_.null_text);
    } else if (type.is_nested()) {
      write_nested(values, row);
    } else if (type.physical() == Physical::string) {
      write_string(values.values<StringRef>()[row].view());
    } else if (type.is_enum()) {
      write_enum(type, type.id() == TypeId::enum8 ? values.values<int8_t>()[row] : values.values<int16_t>()[row]);
    } else if (type.is_float()) {
      type.id() == TypeId::float32 ? write_float(values.values<float>()[row])
                                   : write_float(values.values<double>()[row]);
    } else {
      const bool is_wide = is_json() && options_.json_quote_64bit_integers && type.is_integer() && type.width() >= 8;
      const bool needs_quotes = is_wide || (!type.is_number() && type.id() != TypeId::interval);
      if (needs_quotes) write_quote();
      write_bare(values, row);
      if (needs_quotes) write_quote();
    }
  }

  void write_string(std::string_view text) {
    write_quote();
    if (style_ == TextStyle::raw) {
      out_ += text;
    } else if (is_json()) {
      append_json_escaped(text, options_.json_escape_slashes, out_);
    } else if (style_ == TextStyle::csv) {
      for (size_t quote = text.find('"'); quote != std::string_view::npos; quote = text.find('"')) {
        out_.append(text, 0, quote + 1).push_back('"');
        text.remove_prefix(quote + 1);
      }
      out_ += text;
    } else {
      append_escaped(text, out_);
    }
    write_quote();
  }

 private:
  bool is_json() const { return style_ == TextStyle::json; }

  void write_quote() {
    if (style_ == TextStyle::quoted) out_ += '\'';
    if (style_ == TextStyle::csv || is_json()) out_ += '"';
  }

  template <typename T>
  void write_float(T value) {
    if (!is_json() || std::isfinite(value)) return append_float(value, out_);
    if (!options_.json_quote_denormals) return void(out_ += "null");
    write_quote();
    append_float(value, out_);
    write_quote();
  }

  void write_enum(const Type& type, int16_t value) {
    const auto found = std::ranges::lower_bound(type.enum_members(), value, {}, &EnumMember::value);
    if (found == type.enum_members().end() || found->value != value) return append_integer(value, out_);
    write_string(found->name);
  }

  void write_time(const Type& type, int64_t ticks) {
    using enum WriteOptions::TimeSpelling;
    const unsigned scale = type.scale();
    if (options_.time_spelling == unix_timestamp) return append_decimal(ticks, scale, true, out_);
    const int64_t instant = scale == 0 ? ticks : floor_divide(ticks, kTicksPerSecond[scale]);
    const bool is_iso = options_.time_spelling == iso;
    const int64_t shown = std::clamp(is_iso ? instant : type.time_zone().to_local(instant), kFirstSecond, kLastSecond);
    append_date(day_of_seconds(shown), out_);
    out_ += is_iso ? 'T' : ' ';
    append_time_of_day(shown, out_);
    if (scale > 0) {
      out_ += '.';
      append_padded(ticks - instant * kTicksPerSecond[scale], scale, out_);
    }
    if (is_iso) out_ += 'Z';
  }

  // The types whose text never needs escaping.
  void write_bare(const Vector& values, size_t row) {
    const Type& type = values.type();
    switch (type.id()) {
      case TypeId::boolean: return void(out_ += values.values<uint8_t>()[row] ? "true" : "false");
      case TypeId::date: return append_date(values.values<uint16_t>()[row], out_);
      case TypeId::date32: return append_date(values.values<int32_t>()[row], out_);
      case TypeId::datetime: return write_time(type, values.values<uint32_t>()[row]);
      case TypeId::datetime64: return write_time(type, values.values<int64_t>()[row]);
      case TypeId::uuid: return append_uuid(values.values<UInt128>()[row], out_);
      case TypeId::ipv4: return append_ipv4(values.values<uint32_t>()[row], out_);
      case TypeId::ipv6: return append_ipv6(values.values<UInt128>()[row], out_);
      case TypeId::decimal: {
        const auto widen = [&]<typename T>() -> Int128 { return values.values<T>()[row]; };
        return append_decimal(dispatch_integer(type.physical(), widen), type.scale(), options_.decimal_trailing_zeros,
                              out_);
      }
      default: dispatch_integer(type.physical(), [&]<typename T>() { append_integer(values.values<T>()[row], out_); });
    }
  }

  void write_nested(const Vector& values, size_t row) {
    const bool is_tuple = values.type().id() == TypeId::tuple;
    if (style_ == TextStyle::raw || style_ == TextStyle::escaped) {
      ValueWriter(options_, TextStyle::quoted, out_).write(values, row);
    } else if (is_tuple && !(style_ == TextStyle::csv && values.fields().empty())) {
      write_tuple(values, row);
    } else if (style_ == TextStyle::csv) {
      std::string literal;
      ValueWriter(options_, TextStyle::quoted, literal).write(values, row);
      write_string(literal);
    } else {
      write_elements(values, row);
    }
  }

  // In CSV each field of a tuple is a field of the line.
  void write_tuple(const Vector& tuples, size_t row) {
    const std::vector<std::string>& names = tuples.type().field_names();
    const bool is_csv = style_ == TextStyle::csv;
    const std::string_view brackets = !is_json() ? "()" : names.empty() ? "[]" : "{}";
    if (!is_csv) out_ += brackets[0];
    for (size_t i = 0; i < tuples.fields().size(); ++i) {
      if (i > 0) out_ += is_csv ? options_.csv_delimiter : ',';
      if (is_json() && !names.empty()) {
        write_string(names[i]);
        out_ += ':';
      }
      write(tuples.fields()[i], row);
    }
    if (!is_csv) out_ += brackets[1];
  }

  void write_elements(const Vector& arrays, size_t row) {
    const bool is_map = arrays.type().id() == TypeId::map;
    const auto offsets = arrays.offsets();
    out_ += is_map ? '{' : '[';
    for (size_t i = offsets[row]; i < offsets[row + 1]; ++i) {
      if (i > offsets[row]) out_ += ',';
      if (is_map) write_key(arrays.elements().fields()[0], i);
      write(is_map ? arrays.elements().fields()[1] : arrays.elements(), i);
    }
    out_ += is_map ? '}' : ']';
  }

  void write_key(const Vector& keys, size_t row) {
    if (is_json()) {
      std::string key;
      ValueWriter(options_, TextStyle::raw, key).write(keys, row);
      write_string(key);
    } else {
      write(keys, row);
    }
    out_ += ':';
  }

  const WriteOptions& options_;
  TextStyle style_;
  std::string& out_;
};

std::string value_text(const Type& type, const Value& value, TextStyle style) {
  std::string text;
  write_text(Vector::constant(type, value, 1), 0, {.style = style, .null_text = "NULL"}, text);
  return text;
}

// Ids often come in runs, which share one text.
template <typename T>
void append_digits(std::span<const T> integers, VectorBuilder& texts) {
  std::array<char, 40> digits;
  StringRef text;
  for (size_t row = 0; row < integers.size(); ++row) {
    if (row == 0 || integers[row] != integers[row - 1])
      text = texts.arena().store({digits.data(), std::to_chars(digits.begin(), digits.end(), integers[row]).ptr});
    texts.append(text);
  }
}

template <typename T>
void append_floats(std::span<const T> floats, VectorBuilder& texts) {
  std::string text;
  for (const T value : floats) {
    text.clear();
    append_float(value, text);
    texts.append_string(text);
  }
}

}  // namespace

void write_text(const Vector& values, size_t row, const WriteOptions& options, std::string& out) {
  ValueWriter(options, options.style, out).write(values.is_flat() ? values : values.base(), values.base_row(row));
}

void write_string(std::string_view text, const WriteOptions& options, std::string& out) {
  ValueWriter(options, options.style, out).write_string(text);
}

Vector to_text(const Vector& values, const WriteOptions& options) {
  const bool is_nullable = values.type().is_nullable();
  VectorBuilder texts(Type(TypeId::string).nullable(is_nullable), values.size());
  const Type& type = values.type();
  const bool is_plain_number = type.is_float() || (type.is_integer() && type.id() != TypeId::boolean);
  if (options.style == TextStyle::raw && is_plain_number && values.is_flat() && !values.nulls()) {
    dispatch_number(type.physical(), [&]<typename T>() {
      if constexpr (std::is_floating_point_v<T>) {
        append_floats(values.values<T>(), texts);
      } else {
        append_digits(values.values<T>(), texts);
      }
    });
    return texts.finish();
  }
  std::string text;
  for (size_t row = 0; row < values.size(); ++row) {
    if (is_nullable && values.is_null(row)) {
      texts.append_null();
      continue;
    }
    text.clear();
    write_text(values, row, options, text);
    texts.append_string(text);
  }
  return texts.finish();
}

std::string to_text(const Type& type, const Value& value) { return value_text(type, value, TextStyle::raw); }

std::string to_sql_literal(const Type& type, const Value& value) { return value_text(type, value, TextStyle::quoted); }

}  // namespace varve
