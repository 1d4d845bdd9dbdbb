// formats/compression/frames.h: ClickHouse's own compressed frames, which compress=1 and decompress=1 ask for.
//
// A frame is a CityHash128 of the rest, a byte for the method, its own size without the hash, the size of its data,
// and the data. An empty stream has no frames.
#pragma once

#include "formats/compression/compression.h"

namespace varve {

// Reads LZ4, zstd and stored frames of up to kMaxCompressionWindow. Throws CHECKSUM_DOESNT_MATCH on damage.
std::unique_ptr<InputStream> read_frames(InputStream& input);

// Writes LZ4, the only method that every client reads.
std::unique_ptr<CompressedOutput> write_frames(OutputStream& output);

}  // namespace varve
