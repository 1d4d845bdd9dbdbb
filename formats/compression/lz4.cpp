#include <lz4frame.h>

#include <utility>

#include "formats/compression/codec.h"

namespace varve::codec {
namespace {

class Lz4Decoder final : public Decoder {
 public:
  Lz4Decoder() { require(!LZ4F_isError(LZ4F_createDecompressionContext(&context_, LZ4F_VERSION))); }
  ~Lz4Decoder() override { LZ4F_freeDecompressionContext(context_); }

  bool step(std::string_view& input, std::span<char>& room) override {
    size_t taken = input.size();
    size_t filled = room.size();
    const size_t status = LZ4F_decompress(context_, room.data(), &filled, input.data(), &taken, nullptr);
    if (LZ4F_isError(status)) fail_damaged("lz4", LZ4F_getErrorName(status));
    input.remove_prefix(taken);
    room = room.subspan(filled);
    return status == 0;
  }

 private:
  LZ4F_dctx* context_ = nullptr;
};

// Every step reaches its goal, since kLeastRoom holds the worst case of kMostInput and of what was kept before it.
class Lz4Encoder final : public Encoder {
 public:
  explicit Lz4Encoder(Level level) {
    preferences_.compressionLevel = level.value_or(1);
    require(!LZ4F_isError(LZ4F_createCompressionContext(&context_, LZ4F_VERSION)));
  }
  ~Lz4Encoder() override { LZ4F_freeCompressionContext(context_); }

  bool step(std::string_view& input, std::span<char>& room, Goal goal) override {
    const auto advance = [&](size_t filled) {
      require(!LZ4F_isError(filled));
      room = room.subspan(filled);
    };
    if (!std::exchange(has_begun_, true))
      advance(LZ4F_compressBegin(context_, room.data(), room.size(), &preferences_));
    switch (goal) {
      case take_input:
        advance(LZ4F_compressUpdate(context_, room.data(), room.size(), input.data(), input.size(), nullptr));
        break;
      case flush: advance(LZ4F_flush(context_, room.data(), room.size(), nullptr)); break;
      case finish: advance(LZ4F_compressEnd(context_, room.data(), room.size(), nullptr)); break;
    }
    input = {};
    return true;
  }

 private:
  LZ4F_cctx* context_ = nullptr;
  LZ4F_preferences_t preferences_{};
  bool has_begun_ = false;
};

}  // namespace

std::unique_ptr<Decoder> make_lz4_decoder() { return std::make_unique<Lz4Decoder>(); }
std::unique_ptr<Encoder> make_lz4_encoder(Level level) { return std::make_unique<Lz4Encoder>(level); }

}  // namespace varve::codec
