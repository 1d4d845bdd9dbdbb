#include "core/text/addresses.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "core/io/bytes.h"
#include "core/text/ascii.h"

namespace varve {
namespace {

constexpr size_t kUuidDigits = 32;

constexpr std::array<uint8_t, 4> kDashPlaces = {8, 13, 18, 23};
constexpr std::array<uint8_t, 16> kBytePlaces = {0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34};

// A table, since branches on random digits cannot be predicted.
constexpr std::array<int8_t, 256> kHexValues = [] {
  std::array<int8_t, 256> values{};
  for (size_t byte = 0; byte < values.size(); ++byte)
    values[byte] = static_cast<int8_t>(ascii::hex_value(static_cast<char>(byte)));
  return values;
}();

using Groups = std::array<uint16_t, 8>;

// The first of the longest runs of two or more zeros, or else an empty one at the end.
std::pair<size_t, size_t> longest_zeros(const Groups& groups) {
  std::pair<size_t, size_t> longest(groups.size(), groups.size());
  for (size_t start = 0, end = 1; end <= groups.size(); ++end) {
    if (groups[end - 1] != 0) start = end;
    if (end - start > std::max<size_t>(1, longest.second - longest.first)) longest = {start, end};
  }
  return longest;
}

}  // namespace

std::optional<UInt128> parse_uuid(std::string_view text) {
  const bool has_dashes = text.size() == kUuidDigits + kDashPlaces.size();
  if (!has_dashes && text.size() != kUuidDigits) return std::nullopt;
  if (has_dashes && std::ranges::any_of(kDashPlaces, [&](size_t at) { return text[at] != '-'; })) return std::nullopt;
  std::array<char, sizeof(UInt128)> bytes;
  bool is_malformed = false;
  for (size_t i = 0; i < bytes.size(); ++i) {
    const size_t at = has_dashes ? kBytePlaces[i] : 2 * i;
    const int8_t high = kHexValues[static_cast<uint8_t>(text[at])];
    const int8_t low = kHexValues[static_cast<uint8_t>(text[at + 1])];
    is_malformed |= (high | low) < 0;
    bytes[i] = static_cast<char>(high * 16 + low);
  }
  return is_malformed ? std::nullopt : std::optional(load_big_endian(bytes.data()));
}

// Unlike inet_pton, this takes leading zeros, as ClickHouse does.
std::optional<uint32_t> parse_ipv4(std::string_view text) {
  const char* next = text.data();
  const char* end = next + text.size();
  uint32_t address = 0;
  for (int i = 0; i < 4; ++i) {
    if (i > 0 && (next == end || *next != '.')) return std::nullopt;
    if (i > 0) ++next;
    const char* start = next;
    uint32_t octet = 0;
    for (; next != end && ascii::is_digit(*next) && octet <= UINT8_MAX; ++next) octet = 10 * octet + (*next - '0');
    if (next == start || octet > UINT8_MAX) return std::nullopt;
    address = address << 8 | octet;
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
  std::array<char, kUuidDigits + kDashPlaces.size()> text;
  text.fill('-');
  for (const size_t at : kBytePlaces) {
    const auto byte = static_cast<uint8_t>(uuid >> 120);
    text[at] = ascii::kLowerHex[byte >> 4];
    text[at + 1] = ascii::kLowerHex[byte & 15];
    uuid <<= 8;
  }
  out.append(text.data(), text.size());
}

void append_ipv4(uint32_t address, std::string& out) {
  std::array<char, INET_ADDRSTRLEN> text;
  char* next = text.data();
  for (int shift = 24; shift >= 0; shift -= 8) {
    const uint32_t octet = address >> shift & 0xFF;
    *next = static_cast<char>('0' + octet / 100);
    next += octet >= 100;
    *next = static_cast<char>('0' + octet / 10 % 10);
    next += octet >= 10;
    *next++ = static_cast<char>('0' + octet % 10);
    *next++ = '.';
  }
  out.append(text.data(), next - 1 - text.data());
}

// The form of RFC 5952. inet_ntop gives the same, through a printf for each group.
void append_ipv6(UInt128 address, std::string& out) {
  const bool is_mapped = address >> 32 == 0xFFFF;
  if (is_mapped || (address >> 32 == 0 && address > 0xFFFF)) {
    out += is_mapped ? "::ffff:" : "::";
    return append_ipv4(static_cast<uint32_t>(address), out);
  }
  Groups groups;
  for (size_t i = groups.size(); i-- > 0; address >>= 16) groups[i] = static_cast<uint16_t>(address);
  std::array<char, INET6_ADDRSTRLEN> text;
  char* next = text.data();
  const auto write = [&](size_t start, size_t end) {
    for (size_t i = start; i < end; ++i) {
      if (i > start) *next++ = ':';
      next = std::to_chars(next, next + 4, groups[i], 16).ptr;
    }
  };
  const auto [zeros_start, zeros_end] = longest_zeros(groups);
  write(0, zeros_start);
  if (zeros_start < zeros_end) next = std::fill_n(next, 2, ':');
  write(zeros_end, groups.size());
  out.append(text.data(), next - text.data());
}

UInt128 load_big_endian(const char* bytes) {
  const auto word_at = [&](size_t at) { return __builtin_bswap64(load_unaligned<uint64_t>(bytes + at)); };
  return UInt128{word_at(0)} << 64 | word_at(8);
}

void append_big_endian(UInt128 value, std::string& out) {
  for (int shift = 120; shift >= 0; shift -= 8) out += static_cast<char>(value >> shift);
}

}  // namespace varve
