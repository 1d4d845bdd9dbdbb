// formats/binary/wire_order.h: the two types whose bytes travel in another order than they have in a vector.
#pragma once

#include "core/types/type.h"

namespace varve {

// From either order to the other. A UUID travels with its first half first, and an IPv6 address in network order.
inline UInt128 swap_wire_order(TypeId type, UInt128 value) {
  if (type == TypeId::uuid) return value << 64 | value >> 64;
  if (type != TypeId::ipv6) return value;
  return UInt128{__builtin_bswap64(static_cast<uint64_t>(value))} << 64 |
         __builtin_bswap64(static_cast<uint64_t>(value >> 64));
}

}  // namespace varve
