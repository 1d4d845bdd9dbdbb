#include "config/network.h"

#include <arpa/inet.h>

#include <charconv>
#include <string>

namespace varve {

std::optional<Network> Network::parse(std::string_view text) {
  const size_t slash = text.find('/');
  const std::string address(text.substr(0, slash));
  const bool is_ipv4 = address.find(':') == std::string::npos;
  Network network;
  if (inet_pton(AF_INET6, (is_ipv4 ? "::ffff:" + address : address).c_str(), network.start.data()) != 1) {
    return std::nullopt;
  }
  if (slash == std::string_view::npos) return network;

  const size_t address_bits = is_ipv4 ? 32 : 128;
  size_t written_bits = 0;
  const auto [end, error] = std::from_chars(text.begin() + slash + 1, text.end(), written_bits);
  if (error != std::errc() || end != text.end() || written_bits > address_bits) return std::nullopt;
  network.prefix_bits -= address_bits - written_bits;
  return network;
}

bool Network::contains(std::string_view address) const {
  const std::optional<Network> other = parse(address.substr(0, address.find('%')));  // Without an IPv6 zone.
  if (!other) return false;
  for (size_t bit = 0; bit < prefix_bits; ++bit) {
    if (((start[bit / 8] ^ other->start[bit / 8]) & (0x80 >> (bit % 8))) != 0) return false;
  }
  return true;
}

}  // namespace varve
