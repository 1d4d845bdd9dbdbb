// config/network.h: a range of IP addresses, as in 10.0.0.0/8. An IPv4 address equals its IPv6 form, ::ffff:10.0.0.1.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace varve {

struct Network {
  // An address alone is a network of one.
  static std::optional<Network> parse(std::string_view text);

  bool contains(std::string_view address) const;  // False if that is no address.

  std::array<uint8_t, 16> start{};
  size_t prefix_bits = 128;
};

}  // namespace varve
