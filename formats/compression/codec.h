// formats/compression/codec.h: the libraries that compress a stream step by step, behind one pair of interfaces.
//
// A step takes bytes from the front of `input` and fills the front of `room`, and shortens both. It stops when one of
// them is used up, or when it is done.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "formats/compression/compression.h"

namespace varve::codec {

// One for each compressed stream.
class Decoder {
 public:
  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  // True at the end of the stream.
  virtual bool step(std::string_view& input, std::span<char>& room) = 0;
};

// The values index the tables of each library's own words for them.
enum Goal { take_input, flush, finish };

class Encoder {
 public:
  static constexpr size_t kMostInput = 64 << 10;
  static constexpr size_t kLeastRoom = 4 * kMostInput;

  Encoder() = default;
  Encoder(const Encoder&) = delete;
  Encoder& operator=(const Encoder&) = delete;
  virtual ~Encoder() = default;

  // True when the goal is reached. There is input for take_input, and for nothing else.
  virtual bool step(std::string_view& input, std::span<char>& room, Goal goal) = 0;
};

using Level = std::optional<int>;

std::unique_ptr<Decoder> make_zlib_decoder();  // For both gzip and deflate.
std::unique_ptr<Decoder> make_zstd_decoder();
std::unique_ptr<Decoder> make_lz4_decoder();
std::unique_ptr<Decoder> make_brotli_decoder();
std::unique_ptr<Decoder> make_xz_decoder();
std::unique_ptr<Decoder> make_bzip2_decoder();

std::unique_ptr<Encoder> make_gzip_encoder(Level level);
std::unique_ptr<Encoder> make_deflate_encoder(Level level);
std::unique_ptr<Encoder> make_zstd_encoder(Level level);
std::unique_ptr<Encoder> make_lz4_encoder(Level level);
std::unique_ptr<Encoder> make_brotli_encoder(Level level);
std::unique_ptr<Encoder> make_xz_encoder(Level level);
std::unique_ptr<Encoder> make_bzip2_encoder(Level level);

// Snappy has only whole blocks.
std::unique_ptr<InputStream> make_snappy_input(InputStream& input);
std::unique_ptr<CompressedOutput> make_snappy_output(OutputStream& output);

[[noreturn]] void fail_damaged(std::string_view method, std::string_view cause);
[[noreturn]] void fail_too_wide(std::string_view method);  // Past kMaxCompressionWindow.

// For a library's failure to start or to compress, which only a lack of memory causes.
void require(bool succeeded);

// Runs `action` on a stream in the manner of zlib's, which several libraries share.
template <typename Stream, typename Action>
auto run_on(Stream& stream, std::string_view& input, std::span<char>& room, Action action) {
  stream.next_in = reinterpret_cast<decltype(stream.next_in)>(const_cast<char*>(input.data()));
  stream.avail_in = input.size();
  stream.next_out = reinterpret_cast<decltype(stream.next_out)>(room.data());
  stream.avail_out = room.size();
  const auto status = action();
  input.remove_prefix(input.size() - stream.avail_in);
  room = room.last(stream.avail_out);
  return status;
}

}  // namespace varve::codec
