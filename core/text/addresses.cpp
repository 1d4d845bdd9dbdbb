#include "core/text/addresses.h"

#include <arpa/inet.h>

#include <array>
#include <charconv>

#include "core/text/ascii.h"

namespace varve {
namespace {

constexpr size_t kUuidDigits = 32;

bool follows_dash(size_t digit) { return digit == 8 || digit == 12 || digit == 16 || digit == 20; }

}  // namespace

std::optional<UInt128> parse_uuid(std::string_view text) {
  const bool has_dashes = text.size() == kUuidDigits + 4;
  if (!has_dashes && text.size() != kUuidDigits) return std::nullopt;
  UInt128 uuid = 0;
  for (size_t digit = 0, at = 0; digit < kUuidDigits; ++digit) {
    if (has_dashes && follows_dash(digit) && text[at++] != '-') return std::nullopt;
    const int value = ascii::hex_value(text[at++]);
    if (value < 0) return std::nullopt;
    uuid = uuid << 4 | value;
  }
  return uuid;
}

// Unlike inet_pton, this takes leading zeros, as ClickHouse does.
std::optional<uint32_t> parse_ipv4(std::string_view text) {
  const char* next = text.data();
  const char* end = next + text.size();
  uint32_t address = 0;
  for (int i = 0; i < 4; ++i) {
    if (i > 0 && (next == end || *next != '.')) return std::nullopt;
    if (i > 0) ++next;
    uint8_t octet = 0;
    const auto [stop, error] = std::from_chars(next, end, octet);
    if (error != std::errc()) return std::nullopt;
    address = address << 8 | octet;
    next = stop;
  }
  return next == end ? std::optional(address) : std::nullopt;
}

std::optional<UInt128> parse_ipv6(std::string_view text) {
  if (const auto address = parse_ipv4(text)) return ipv4_to_ipv6(*address);
  std::array<char, INET6_ADDRSTRLEN> terminated{};
  if (text.size() >= terminated.size() || text.find('\0') != std::string_view::npos) return std::nullopt;
  text.copy(terminated.data(), text.size());
  std::array<char, sizeof(UInt128)> bytes{};
  if (inet_pton(AF_INET6, terminated.data(), bytes.data()) != 1) return std::nullopt;
  return load_big_endian(bytes.data());
}

void append_uuid(UInt128 uuid, std::string& out) {
  for (size_t digit = 0; digit < kUuidDigits; ++digit, uuid <<= 4) {
    if (follows_dash(digit)) out += '-';
    out += ascii::kLowerHex[static_cast<size_t>(uuid >> 124)];
  }
}

void append_ipv4(uint32_t address, std::string& out) {
  for (int shift = 24; shift >= 0; shift -= 8) {
    out += std::to_string(address >> shift & 0xFF);
    if (shift > 0) out += '.';
  }
}

void append_ipv6(UInt128 address, std::string& out) {
  std::string bytes;
  append_big_endian(address, bytes);
  std::array<char, INET6_ADDRSTRLEN> text{};
  out += inet_ntop(AF_INET6, bytes.data(), text.data(), text.size());
}

UInt128 load_big_endian(const char* bytes) {
  UInt128 value = 0;
  for (size_t i = 0; i < sizeof(value); ++i) value = value << 8 | static_cast<uint8_t>(bytes[i]);
  return value;
}

void append_big_endian(UInt128 value, std::string& out) {
  for (int shift = 120; shift >= 0; shift -= 8) out += static_cast<char>(value >> shift);
}

}  // namespace varve
