#include <lzma.h>

#include <algorithm>
#include <array>

#include "formats/compression/codec.h"

namespace varve::codec {
namespace {

constexpr int kHighestLevel = 6;  // Those above it take hundreds of megabytes.

class XzDecoder final : public Decoder {
 public:
  XzDecoder() { require(lzma_stream_decoder(&stream_, kMaxCompressionWindow, 0) == LZMA_OK); }
  ~XzDecoder() override { lzma_end(&stream_); }

  bool step(std::string_view& input, std::span<char>& room) override {
    const lzma_ret status = run_on(stream_, input, room, [&] { return lzma_code(&stream_, LZMA_RUN); });
    if (status == LZMA_OK || status == LZMA_STREAM_END) return status == LZMA_STREAM_END;
    if (status == LZMA_MEMLIMIT_ERROR) fail_too_wide("xz");
    fail_damaged("xz", status == LZMA_FORMAT_ERROR ? "wrong header" : "wrong content");
  }

 private:
  lzma_stream stream_{};
};

class XzEncoder final : public Encoder {
 public:
  explicit XzEncoder(Level level) {
    require(lzma_easy_encoder(&stream_, std::clamp(level.value_or(0), 0, kHighestLevel), LZMA_CHECK_CRC64) == LZMA_OK);
  }
  ~XzEncoder() override { lzma_end(&stream_); }

  bool step(std::string_view& input, std::span<char>& room, Goal goal) override {
    static constexpr std::array kActions = {LZMA_RUN, LZMA_SYNC_FLUSH, LZMA_FINISH};
    const lzma_ret status = run_on(stream_, input, room, [&] { return lzma_code(&stream_, kActions[goal]); });
    require(status == LZMA_OK || status == LZMA_STREAM_END);
    return goal == take_input ? input.empty() : status == LZMA_STREAM_END;
  }

 private:
  lzma_stream stream_{};
};

}  // namespace

std::unique_ptr<Decoder> make_xz_decoder() { return std::make_unique<XzDecoder>(); }
std::unique_ptr<Encoder> make_xz_encoder(Level level) { return std::make_unique<XzEncoder>(level); }

}  // namespace varve::codec
