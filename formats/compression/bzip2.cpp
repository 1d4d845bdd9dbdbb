#include <bzlib.h>

#include <algorithm>
#include <array>

#include "formats/compression/codec.h"

namespace varve::codec {
namespace {

constexpr int kHighestLevel = 9;

class Bzip2Decoder final : public Decoder {
 public:
  Bzip2Decoder() { require(BZ2_bzDecompressInit(&stream_, 0, 0) == BZ_OK); }
  ~Bzip2Decoder() override { BZ2_bzDecompressEnd(&stream_); }

  bool step(std::string_view& input, std::span<char>& room) override {
    const int status = run_on(stream_, input, room, [&] { return BZ2_bzDecompress(&stream_); });
    if (status == BZ_OK || status == BZ_STREAM_END) return status == BZ_STREAM_END;
    fail_damaged("bzip2", status == BZ_DATA_ERROR_MAGIC ? "wrong header" : "wrong content");
  }

 private:
  bz_stream stream_{};
};

class Bzip2Encoder final : public Encoder {
 public:
  explicit Bzip2Encoder(Level level) {
    require(BZ2_bzCompressInit(&stream_, std::clamp(level.value_or(1), 1, kHighestLevel), 0, 0) == BZ_OK);
  }
  ~Bzip2Encoder() override { BZ2_bzCompressEnd(&stream_); }

  bool step(std::string_view& input, std::span<char>& room, Goal goal) override {
    static constexpr std::array kActions = {BZ_RUN, BZ_FLUSH, BZ_FINISH};
    const int status = run_on(stream_, input, room, [&] { return BZ2_bzCompress(&stream_, kActions[goal]); });
    require(status >= BZ_OK);
    return input.empty() && (status == BZ_RUN_OK || status == BZ_STREAM_END);
  }

 private:
  bz_stream stream_{};
};

}  // namespace

std::unique_ptr<Decoder> make_bzip2_decoder() { return std::make_unique<Bzip2Decoder>(); }
std::unique_ptr<Encoder> make_bzip2_encoder(Level level) { return std::make_unique<Bzip2Encoder>(level); }

}  // namespace varve::codec
