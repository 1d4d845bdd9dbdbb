#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <array>
#include <bit>

#include "formats/compression/codec.h"

namespace varve::codec {
namespace {

constexpr int kHighestLevel = 19;  // Those above it need large windows.

template <typename Action>
size_t run_on_buffers(std::string_view& input, std::span<char>& room, Action action) {
  ZSTD_inBuffer from{.src = input.data(), .size = input.size()};
  ZSTD_outBuffer into{.dst = room.data(), .size = room.size()};
  const size_t status = action(&into, &from);
  input.remove_prefix(from.pos);
  room = room.subspan(into.pos);
  return status;
}

class ZstdDecoder final : public Decoder {
 public:
  ZstdDecoder() {
    require(context_ != nullptr);
    ZSTD_DCtx_setParameter(context_, ZSTD_d_windowLogMax, std::countr_zero(kMaxCompressionWindow));
  }
  ~ZstdDecoder() override { ZSTD_freeDCtx(context_); }

  bool step(std::string_view& input, std::span<char>& room) override {
    const size_t status = run_on_buffers(
        input, room, [&](auto* into, auto* from) { return ZSTD_decompressStream(context_, into, from); });
    if (ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge) fail_too_wide("zstd");
    if (ZSTD_isError(status)) fail_damaged("zstd", ZSTD_getErrorName(status));
    return status == 0;
  }

 private:
  ZSTD_DCtx* const context_ = ZSTD_createDCtx();
};

class ZstdEncoder final : public Encoder {
 public:
  explicit ZstdEncoder(Level level) {
    require(context_ != nullptr);
    ZSTD_CCtx_setParameter(context_, ZSTD_c_compressionLevel, std::clamp(level.value_or(1), 1, kHighestLevel));
  }
  ~ZstdEncoder() override { ZSTD_freeCCtx(context_); }

  bool step(std::string_view& input, std::span<char>& room, Goal goal) override {
    static constexpr std::array kActions = {ZSTD_e_continue, ZSTD_e_flush, ZSTD_e_end};
    const ZSTD_EndDirective action = kActions[goal];
    const size_t unflushed = run_on_buffers(
        input, room, [&](auto* into, auto* from) { return ZSTD_compressStream2(context_, into, from, action); });
    require(!ZSTD_isError(unflushed));
    return goal == take_input ? input.empty() : unflushed == 0;
  }

 private:
  ZSTD_CCtx* const context_ = ZSTD_createCCtx();
};

}  // namespace

std::unique_ptr<Decoder> make_zstd_decoder() { return std::make_unique<ZstdDecoder>(); }
std::unique_ptr<Encoder> make_zstd_encoder(Level level) { return std::make_unique<ZstdEncoder>(level); }

}  // namespace varve::codec
