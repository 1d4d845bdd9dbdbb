// storage/encoding/codec.h: the general compression that is laid over an encoded block, where it pays.
#pragma once

#include <cstdint>

namespace varve {

struct Codec {
  enum class Method : uint8_t { none, lz4, zstd };

  Method method = Method::lz4;
  int level = 1;  // Of zstd.
};

}  // namespace varve
