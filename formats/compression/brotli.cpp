#include <brotli/decode.h>
#include <brotli/encode.h>

#include <algorithm>
#include <array>

#include "formats/compression/codec.h"

namespace varve::codec {
namespace {

struct Buffers {
  const uint8_t* next_in;
  size_t avail_in;
  uint8_t* next_out;
  size_t avail_out;
};

class BrotliDecoder final : public Decoder {
 public:
  BrotliDecoder() { require(state_ != nullptr); }
  ~BrotliDecoder() override { BrotliDecoderDestroyInstance(state_); }

  bool step(std::string_view& input, std::span<char>& room) override {
    Buffers at{};
    const BrotliDecoderResult status = run_on(at, input, room, [&] {
      return BrotliDecoderDecompressStream(state_, &at.avail_in, &at.next_in, &at.avail_out, &at.next_out, nullptr);
    });
    if (status != BROTLI_DECODER_RESULT_ERROR) return status == BROTLI_DECODER_RESULT_SUCCESS;
    fail_damaged("brotli", BrotliDecoderErrorString(BrotliDecoderGetErrorCode(state_)));
  }

 private:
  BrotliDecoderState* const state_ = BrotliDecoderCreateInstance(nullptr, nullptr, nullptr);
};

class BrotliEncoder final : public Encoder {
 public:
  explicit BrotliEncoder(Level level) {
    require(state_ != nullptr);
    BrotliEncoderSetParameter(state_, BROTLI_PARAM_QUALITY, std::clamp(level.value_or(1), 0, BROTLI_MAX_QUALITY));
  }
  ~BrotliEncoder() override { BrotliEncoderDestroyInstance(state_); }

  bool step(std::string_view& input, std::span<char>& room, Goal goal) override {
    static constexpr std::array kActions = {BROTLI_OPERATION_PROCESS, BROTLI_OPERATION_FLUSH, BROTLI_OPERATION_FINISH};
    Buffers at{};
    require(run_on(at, input, room, [&] {
      return BrotliEncoderCompressStream(state_, kActions[goal], &at.avail_in, &at.next_in, &at.avail_out, &at.next_out,
                                         nullptr);
    }));
    return goal == finish ? BrotliEncoderIsFinished(state_) : input.empty() && !BrotliEncoderHasMoreOutput(state_);
  }

 private:
  BrotliEncoderState* const state_ = BrotliEncoderCreateInstance(nullptr, nullptr, nullptr);
};

}  // namespace

std::unique_ptr<Decoder> make_brotli_decoder() { return std::make_unique<BrotliDecoder>(); }
std::unique_ptr<Encoder> make_brotli_encoder(Level level) { return std::make_unique<BrotliEncoder>(level); }

}  // namespace varve::codec
