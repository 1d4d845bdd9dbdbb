// core/text/addresses.h: the text of UUIDs and IP addresses, in the layouts of type.h.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/types/value.h"

namespace varve {

std::optional<UInt128> parse_uuid(std::string_view text);  // With its dashes or with none.
std::optional<uint32_t> parse_ipv4(std::string_view text);
std::optional<UInt128> parse_ipv6(std::string_view text);  // An IPv4 address is mapped.

void append_uuid(UInt128 uuid, std::string& out);
void append_ipv4(uint32_t address, std::string& out);
void append_ipv6(UInt128 address, std::string& out);

constexpr UInt128 ipv4_to_ipv6(uint32_t address) { return uint64_t{0xFFFF} << 32 | address; }

// Between such a value and its 16 bytes in network order.
UInt128 load_big_endian(const char* bytes);
void append_big_endian(UInt128 value, std::string& out);

}  // namespace varve
