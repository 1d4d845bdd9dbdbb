#include <zlib.h>

#include <algorithm>
#include <array>

#include "formats/compression/codec.h"

namespace varve::codec {
namespace {

// zlib reads the kind of header from what is added to the bits of the window.
constexpr int kZlibHeader = MAX_WBITS;
constexpr int kGzipHeader = MAX_WBITS + 16;
constexpr int kEitherHeader = MAX_WBITS + 32;
constexpr int kMemoryLevel = 8;

class ZlibDecoder final : public Decoder {
 public:
  ZlibDecoder() { require(inflateInit2(&stream_, kEitherHeader) == Z_OK); }
  ~ZlibDecoder() override { inflateEnd(&stream_); }

  bool step(std::string_view& input, std::span<char>& room) override {
    const int status = run_on(stream_, input, room, [&] { return inflate(&stream_, Z_NO_FLUSH); });
    if (status == Z_OK || status == Z_BUF_ERROR || status == Z_STREAM_END) return status == Z_STREAM_END;
    fail_damaged("gzip or deflate", stream_.msg ? stream_.msg : zError(status));
  }

 private:
  z_stream stream_{};
};

class ZlibEncoder final : public Encoder {
 public:
  ZlibEncoder(int header, Level level) {
    const int effort = std::clamp(level.value_or(Z_BEST_SPEED), Z_BEST_SPEED, Z_BEST_COMPRESSION);
    require(deflateInit2(&stream_, effort, Z_DEFLATED, header, kMemoryLevel, Z_DEFAULT_STRATEGY) == Z_OK);
  }
  ~ZlibEncoder() override { deflateEnd(&stream_); }

  bool step(std::string_view& input, std::span<char>& room, Goal goal) override {
    static constexpr std::array kActions = {Z_NO_FLUSH, Z_SYNC_FLUSH, Z_FINISH};
    const int status = run_on(stream_, input, room, [&] { return deflate(&stream_, kActions[goal]); });
    require(status != Z_STREAM_ERROR);
    return goal == finish ? status == Z_STREAM_END : input.empty() && !room.empty();
  }

 private:
  z_stream stream_{};
};

}  // namespace

std::unique_ptr<Decoder> make_zlib_decoder() { return std::make_unique<ZlibDecoder>(); }
std::unique_ptr<Encoder> make_gzip_encoder(Level level) { return std::make_unique<ZlibEncoder>(kGzipHeader, level); }
std::unique_ptr<Encoder> make_deflate_encoder(Level level) { return std::make_unique<ZlibEncoder>(kZlibHeader, level); }

}  // namespace varve::codec
