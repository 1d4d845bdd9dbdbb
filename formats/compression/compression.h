// formats/compression/compression.h: compressed files and HTTP bodies, as streams.
//
// A stream holds a few megabytes whatever its length; data that needs a window or a block of more than
// kMaxCompressionWindow is refused. Each stream is used by one thread, and what it wraps must outlive it.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "core/io/stream.h"

namespace varve {

inline constexpr size_t kMaxCompressionWindow = size_t{128} << 20;

enum class Compression {
  none,
  gzip,
  deflate,  // With zlib's header, as in HTTP and in Hadoop's .deflate files.
  zstd,
  lz4,  // The frame format of the lz4 program.
  brotli,
  xz,
  bzip2,
  snappy,  // Read in the framing format or in Hadoop's blocks; written in the first.
};

// By a name that Content-Encoding or file() takes, in any letter case. Throws NOT_IMPLEMENTED, with the known names.
Compression find_compression(std::string_view name);

// The name that Content-Encoding gives it.
std::string_view compression_name(Compression method);

// By the extension: gzip for "a.csv.gz", and none for "a.csv".
Compression compression_of_path(std::string_view path);

// "a.csv" for both of those.
std::string_view without_compression_extension(std::string_view path);

// Reads any number of compressed streams that follow one another; an empty input has none. Damaged or cut-off data
// throws CANNOT_DECOMPRESS.
std::unique_ptr<InputStream> decompress(Compression method, InputStream& input);

class CompressedOutput : public OutputStream {
 public:
  // Passes on what was written so far, in a form that the reader can decode at once.
  virtual void flush() = 0;

  // Ends the stream. Without this call, a reader finds it cut off.
  virtual void finish() = 0;
};

// `level` is in the method's own scale, and is brought into its range. Without one, the method runs fast.
std::unique_ptr<CompressedOutput> compress(Compression method, OutputStream& output, std::optional<int> level = {});

}  // namespace varve
