// MySQL's binary JSON, as the text that a query would return for it.
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "core/text/write_scalar.h"
#include "migrate/mysql/binlog/bytes.h"
#include "migrate/mysql/binlog/packed_values.h"

namespace varve::mysql {
namespace {

enum JsonType : uint8_t {
  kSmallObject = 0,
  kLargeObject = 1,
  kSmallArray = 2,
  kLargeArray = 3,
  kLiteral = 4,
  kJsonInt16 = 5,
  kJsonUInt16 = 6,
  kJsonInt32 = 7,
  kJsonUInt32 = 8,
  kJsonInt64 = 9,
  kJsonUInt64 = 10,
  kJsonDouble = 11,
  kString = 12,
  kOpaque = 15,
};

constexpr size_t kMostDepth = 100;  // MySQL's own limit.
constexpr size_t kMostGrowth = 16;  // Entries that share their bytes would make more text than this.

void append_quoted(std::string_view text, std::string& out) {
  constexpr std::string_view kSpecial = "\"\\\b\f\n\r\t";
  constexpr std::string_view kLetters = "\"\\bfnrt";
  out += '"';
  for (const char byte : text) {
    if (static_cast<uint8_t>(byte) >= ' ' && byte != '"' && byte != '\\') {
      out += byte;
    } else if (const size_t special = kSpecial.find(byte); special != std::string_view::npos) {
      out += {'\\', kLetters[special]};
    } else {
      out += fmt::format("\\u{:04x}", static_cast<uint8_t>(byte));
    }
  }
  out += '"';
}

// The fewest digits, with an exponent outside 1e-15 to 1e15 unless that number has a fraction. Never like an integer.
void append_double(double value, std::string& out) {
  constexpr int kMostPlainDigits = 15;
  if (!std::isfinite(value)) fail_damaged("JSON value");
  std::array<char, 32> buffer{};
  const std::string_view text(
      buffer.data(), std::to_chars(buffer.begin(), buffer.end(), std::fabs(value), std::chars_format::scientific).ptr);
  std::string digits(text.substr(0, text.find('e')));
  const int exponent = std::stoi(std::string(text.substr(digits.size() + 1)));
  if (std::signbit(value)) out += '-';
  const std::string scientific = fmt::format("{}e{}", digits, exponent);
  std::erase(digits, '.');
  const bool has_fraction = std::ssize(digits) > exponent + 1;
  if (exponent < -kMostPlainDigits || (exponent >= kMostPlainDigits && !has_fraction)) {
    out += scientific;
  } else if (exponent < 0) {
    out += "0." + std::string(-exponent - 1, '0') + digits;
  } else {
    digits.resize(std::max<size_t>(digits.size(), exponent + 2), '0');
    out += digits.insert(exponent + 1, ".");
  }
}

void append_base64(std::string_view bytes, std::string& out) {
  constexpr size_t kLineBytes = 57;
  for (size_t at = 0; at < bytes.size(); at += kLineBytes) {
    const std::string_view piece = bytes.substr(at, kLineBytes);
    std::array<unsigned char, 80> line{};
    const int size = EVP_EncodeBlock(line.data(), reinterpret_cast<const unsigned char*>(piece.data()),
                                     static_cast<int>(piece.size()));
    out.append(at > 0 ? "\n" : "").append(line.begin(), line.begin() + size);
  }
}

std::string time_text(int64_t microseconds) {
  const int64_t seconds = microseconds / 1'000'000;
  return fmt::format("{:02}:{:02}:{:02}.{:06}", seconds / 3600, seconds / 60 % 60, seconds % 60,
                     microseconds % 1'000'000);
}

std::string temporal_text(uint8_t type, int64_t packed) {
  constexpr int kFractionBits = 24;
  const uint64_t length = packed < 0 ? -static_cast<uint64_t>(packed) : packed;
  const auto fraction = static_cast<int64_t>(length % (1 << kFractionBits));
  if (type == kOldTime)
    return (packed < 0 ? "-" : "") + time_text(unpack_time_fields(length >> kFractionBits) + fraction);
  const auto [date, microseconds] = unpack_date_fields(length >> kFractionBits);
  const std::string day = fmt::format("{:04}-{:02}-{:02}", date.year, date.month, date.day);
  return type == kDate ? day : day + " " + time_text(microseconds + fraction);
}

// A value of one of SQL's types.
void append_opaque(uint8_t type, ByteReader in, std::string& out) {
  if (type == kDecimal) {
    const auto precision = in.fixed<uint8_t>();
    const auto scale = in.fixed<uint8_t>();
    if (decimal_bytes(precision, scale) == 0) fail_damaged("JSON value");
    out += decimal_text(in.bytes(decimal_bytes(precision, scale)), precision, scale);
  } else if (type == kDate || type == kOldTime || type == kOldDatetime || type == kOldTimestamp) {
    append_quoted(temporal_text(type, in.fixed<int64_t>()), out);
  } else {
    std::string text = fmt::format("base64:type{}:", type);
    append_base64(in.rest(), text);
    append_quoted(text, out);
  }
}

struct JsonWriter {
  std::string& out;
  size_t most_bytes;

  void write(uint8_t type, std::string_view bytes, size_t depth) {
    ByteReader in(bytes);
    switch (type) {
      case kSmallObject:
      case kLargeObject:
      case kSmallArray:
      case kLargeArray: return write_container(type, bytes, depth + 1);
      case kLiteral: {
        const auto literal = in.fixed<uint8_t>();
        out += literal == 0 ? "null" : literal == 1 ? "true" : "false";
        return;
      }
      case kJsonInt16: return append_integer(in.fixed<int16_t>(), out);
      case kJsonUInt16: return append_integer(in.fixed<uint16_t>(), out);
      case kJsonInt32: return append_integer(in.fixed<int32_t>(), out);
      case kJsonUInt32: return append_integer(in.fixed<uint32_t>(), out);
      case kJsonInt64: return append_integer(in.fixed<int64_t>(), out);
      case kJsonUInt64: return append_integer(in.fixed<uint64_t>(), out);
      case kJsonDouble: return append_double(in.fixed<double>(), out);
      case kString: return append_quoted(in.string(), out);
      case kOpaque: {
        const auto sql_type = in.fixed<uint8_t>();
        return append_opaque(sql_type, ByteReader(in.string()), out);
      }
      default: fail_damaged("JSON value");
    }
  }

  // A count and a size, an entry for each key, and one for each value that holds it or says where it is.
  void write_container(uint8_t type, std::string_view bytes, size_t depth) {
    const bool is_object = type <= kLargeObject;
    const size_t word = type == kLargeObject || type == kLargeArray ? 4 : 2;
    const auto from = [&](std::string_view offset) {
      ByteReader in(bytes);
      in.bytes(little_endian(offset));
      return in;
    };
    ByteReader values(bytes);
    const uint64_t count = little_endian(values.bytes(2 * word).substr(0, word));
    ByteReader keys(values.bytes(is_object ? count * (word + 2) : 0));
    out += is_object ? '{' : '[';
    for (uint64_t i = 0; i < count; ++i) {
      if (depth > kMostDepth || out.size() > most_bytes) fail_damaged("JSON value");
      if (i > 0) out += ", ";
      if (is_object) {
        ByteReader key = from(keys.bytes(word));
        append_quoted(key.bytes(keys.fixed<uint16_t>()), out);
        out += ": ";
      }
      const auto inner = values.fixed<uint8_t>();
      const std::string_view entry = values.bytes(word);
      const bool is_in_entry = inner >= kLiteral && inner <= (word == 4 ? kJsonUInt32 : kJsonUInt16);
      write(inner, is_in_entry ? entry : from(entry).rest(), depth);
    }
    out += is_object ? '}' : ']';
  }
};

}  // namespace

void append_json_text(std::string_view binary, std::string& out) {
  if (binary.empty()) {  // As in the older rows of a NOT NULL column.
    out += "null";
    return;
  }
  JsonWriter{out, out.size() + kMostGrowth * binary.size()}.write(binary[0], binary.substr(1), 0);
}

}  // namespace varve::mysql
