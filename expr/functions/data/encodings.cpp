// Bytes as hexadecimal, binary and Base64 text, and back.
#include <algorithm>
#include <array>

#include "core/text/ascii.h"
#include "core/text/utf8.h"
#include "expr/functions/families.h"
#include "expr/row_kernel.h"

namespace varve {
namespace {

// An integer starts with its highest byte that is not zero. A float or a decimal shows its bytes as they are stored.
void append_bytes_of(const Vector& values, size_t row, std::string& out) {
  const Type& type = values.type();
  if (type.physical() == Physical::string) return void(out += values.values<StringRef>()[row].view());
  const std::string_view stored = values.data().view().substr(row * type.width(), type.width());
  if (type.is_float() || type.id() == TypeId::decimal) return void(out += stored);
  out.append(stored.rbegin(), stored.rend());
  if (type.id() != TypeId::uuid && type.id() != TypeId::ipv6)
    out.erase(0, std::min(out.find_first_not_of('\0'), out.size() - 1));
}

// kBits is how many bits a digit holds.
template <int kBits>
BoundFunction bind_digits(CallSite& call) {
  call.require_count(1);
  call.require(0, !call.type(0).is_nested(), "a number, a string, a date or an address");
  const auto kernel = [](const Batch& batch) {
    VectorBuilder result(batch.result_type, batch.rows);
    std::string bytes;
    std::string digits;
    for (size_t row = 0; row < batch.rows; ++row, bytes.clear()) {
      append_bytes_of(batch[0], row, bytes);
      digits.resize(bytes.size() * 8 / kBits);
      char* next = digits.data();
      for (const uint8_t byte : bytes) {
        for (int shift = 8 - kBits; shift >= 0; shift -= kBits)
          *next++ = ascii::kUpperHex[byte >> shift & ((1 << kBits) - 1)];
      }
      result.append_string(digits);
    }
    return result.finish();
  };
  return {.result_type = TypeId::string, .kernel = kernel, .is_costly = true};
}

// Missing digits are zeros at the start.
template <int kBits>
void from_digits(std::string& out, std::string_view digits) noexcept {
  unsigned byte = 0;
  for (size_t i = 0; i < digits.size(); ++i) {
    byte = byte << kBits | (ascii::hex_value(digits[i]) & ((1 << kBits) - 1));
    if ((digits.size() - i - 1) % (8 / kBits) == 0) out += static_cast<char>(byte);
  }
}

BoundFunction bind_char(CallSite& call) {
  call.require_count(1, CallSite::kAnyCount);
  for (size_t i = 0; i < call.size(); ++i) {
    call.require_number(i);
    call.convert(i, TypeId::int64);
  }
  const auto kernel = [](const Batch& batch) {
    VectorBuilder result(batch.result_type, batch.rows);
    std::string bytes(batch.size(), '\0');
    for (size_t row = 0; row < batch.rows; ++row) {
      for (size_t i = 0; i < batch.size(); ++i) bytes[i] = static_cast<char>(RowReader<int64_t>(batch[i])[row]);
      result.append_string(bytes);
    }
    return result.finish();
  };
  return {.result_type = TypeId::string, .kernel = kernel};
}

struct Base64 {
  constexpr Base64(std::string_view letters, bool is_padded) : alphabet(letters), pads(is_padded) {
    values.fill(-1);
    for (size_t i = 0; i < letters.size(); ++i) values[static_cast<uint8_t>(letters[i])] = static_cast<int8_t>(i);
  }

  std::string_view alphabet;
  bool pads;
  std::array<int8_t, 256> values{};
};
constexpr Base64 kStandard("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/", true);
constexpr Base64 kForUrls("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_", false);

template <const Base64& kKind>
void encode_base64(std::string& out, std::string_view bytes) noexcept {
  out.resize((bytes.size() + 2) / 3 * 4);
  char* next = out.data();
  const auto byte_at = [&](size_t at) -> unsigned { return at < bytes.size() ? static_cast<uint8_t>(bytes[at]) : 0; };
  for (size_t at = 0; at < bytes.size(); at += 3, next += 4) {
    const unsigned group = byte_at(at) << 16 | byte_at(at + 1) << 8 | byte_at(at + 2);
    next[0] = kKind.alphabet[group >> 18];
    next[1] = kKind.alphabet[group >> 12 & 63];
    next[2] = kKind.alphabet[group >> 6 & 63];
    next[3] = kKind.alphabet[group & 63];
  }
  out.resize((4 * bytes.size() + 2) / 3);
  if (kKind.pads) out.append(-out.size() % 4, '=');
}

// Leaves `out` empty for text that is not Base64.
template <const Base64& kKind>
void try_decode_base64(std::string& out, std::string_view text) noexcept {
  if (kKind.pads && text.size() % 4 != 0) return;
  for (int i = 0; i < 2 && text.ends_with('='); ++i) text.remove_suffix(1);
  if (text.size() % 4 == 1) return;
  unsigned pending = 0;
  int bits = 0;
  for (const uint8_t letter : text) {
    if (kKind.values[letter] < 0) return out.clear();
    pending = pending << 6 | kKind.values[letter];
    for (bits += 6; bits >= 8; bits -= 8) out += static_cast<char>(pending >> (bits - 8));
  }
}

template <const Base64& kKind>
void decode_base64(std::string& out, std::string_view text) {
  try_decode_base64<kKind>(out, text);
  if (!out.empty() || text.empty()) return;
  throw Error(ErrorCode::INCORRECT_DATA, "The text {} is not Base64. Use tryBase64Decode to get '' for such text",
              quote_excerpt(text));
}

}  // namespace

void register_encodings(FunctionRegistry& registry) {
  registry.add({.name = "hex",
                .ignores_case = true,
                .summary = "The bytes of a value in hexadecimal.",
                .example = {"hex(256)", "0100"},
                .bind = bind_digits<4>});
  registry.add({.name = "unhex",
                .ignores_case = true,
                .summary = "The bytes that hexadecimal digits spell.",
                .example = {"unhex('4869')", "Hi"},
                .bind = row_function<from_digits<4>>()});
  registry.add({.name = "bin",
                .ignores_case = true,
                .summary = "The bytes of a value in binary.",
                .example = {"bin(5)", "00000101"},
                .bind = bind_digits<1>});
  registry.add({.name = "unbin",
                .ignores_case = true,
                .summary = "The bytes that binary digits spell.",
                .example = {"unbin('1000001')", "A"},
                .bind = row_function<from_digits<1>>()});
  registry.add({.name = "char",
                .ignores_case = true,
                .summary = "A string with a byte for each number.",
                .example = {"char(72, 105)", "Hi"},
                .bind = bind_char});
  registry.add({.name = "base64Encode",
                .aliases = {"TO_BASE64"},
                .ignores_case = true,
                .summary = "A string in Base64.",
                .example = {"base64Encode('clay')", "Y2xheQ=="},
                .bind = row_function<encode_base64<kStandard>>()});
  registry.add({.name = "base64Decode",
                .aliases = {"FROM_BASE64"},
                .ignores_case = true,
                .summary = "A string from Base64.",
                .example = {"base64Decode('Y2xheQ==')", "clay"},
                .bind = row_function<decode_base64<kStandard>>()});
  registry.add({.name = "tryBase64Decode",
                .summary = "Like base64Decode, but gives '' for other text.",
                .example = {"empty(tryBase64Decode('?'))", "1"},
                .bind = row_function<try_decode_base64<kStandard>>()});
  registry.add({.name = "base64URLEncode",
                .summary = "A string in the Base64 of URLs, which has - and _ and no padding.",
                .example = {"base64URLEncode('ab>?')", "YWI-Pw"},
                .bind = row_function<encode_base64<kForUrls>>()});
  registry.add({.name = "base64URLDecode",
                .summary = "A string from the Base64 of URLs.",
                .example = {"base64URLDecode('YWI-Pw')", "ab>?"},
                .bind = row_function<decode_base64<kForUrls>>()});
  registry.add({.name = "tryBase64URLDecode",
                .summary = "Like base64URLDecode, but gives '' for other text.",
                .example = {"empty(tryBase64URLDecode('?'))", "1"},
                .bind = row_function<try_decode_base64<kForUrls>>()});
}

}  // namespace varve
