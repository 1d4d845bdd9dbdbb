#include "formats/compression/frames.h"

#include <lz4.h>
#include <zstd.h>

#include "core/error.h"
#include "core/io/bytes.h"
#include "core/text/strings.h"
#include "expr/functions/hashes/algorithms.h"
#include "formats/compression/blocks.h"

namespace varve {
namespace {

constexpr size_t kChecksumBytes = sizeof(UInt128);
constexpr size_t kWrittenBlockBytes = 1 << 20;

enum class Method : uint8_t { stored = 0x02, lz4 = 0x82, zstd = 0x90 };

struct [[gnu::packed]] Header {
  Method method;
  uint32_t frame_bytes;  // With this header.
  uint32_t data_bytes;
};

void check_header(const Header& header) {
  if (header.method != Method::stored && header.method != Method::lz4 && header.method != Method::zstd) {
    throw Error(ErrorCode::UNKNOWN_COMPRESSION_METHOD,
                "The body is not in ClickHouse's compressed frames of LZ4 or zstd, as decompress=1 says. For gzip and "
                "its kin, send Content-Encoding instead");
  }
  if (header.frame_bytes < sizeof(Header) || header.frame_bytes > kMaxCompressionWindow ||
      header.data_bytes > kMaxCompressionWindow) {
    throw Error(ErrorCode::TOO_LARGE_SIZE_COMPRESSED, "A compressed frame has a wrong size. It may hold at most {}",
                readable_size(kMaxCompressionWindow));
  }
}

// How many bytes of `data` it filled, or a larger number on failure.
size_t unpack(Method method, std::string_view packed, const Buffer& data) {
  if (method == Method::zstd) return ZSTD_decompress(data.data(), data.size(), packed.data(), packed.size());
  if (method == Method::lz4) {
    return LZ4_decompress_safe(packed.data(), data.data(), static_cast<int>(packed.size()),
                               static_cast<int>(data.size()));
  }
  packed.copy(data.data(), data.size());
  return packed.size();
}

class FrameInput final : public BlockInput {
 public:
  explicit FrameInput(InputStream& input) : BlockInput(input) {}

 private:
  Buffer next_block() override {
    ++frames_;
    const auto checksum = input_.fixed<UInt128>();
    input_.require(sizeof(Header));
    const auto header = load_unaligned<Header>(input_.peek(sizeof(Header)).data());
    check_header(header);
    const std::string_view frame = input_.bytes(header.frame_bytes);
    if (hashes::city128(frame) != checksum) {
      throw Error(ErrorCode::CHECKSUM_DOESNT_MATCH, "Compressed frame {} was damaged on its way. Send it again",
                  frames_);
    }
    Buffer data = Buffer::allocate(header.data_bytes);
    if (unpack(header.method, frame.substr(sizeof(Header)), data) != data.size()) {
      throw Error(ErrorCode::CANNOT_DECOMPRESS, "Compressed frame {} does not hold the {} bytes that it states",
                  frames_, data.size());
    }
    return data;
  }

  size_t frames_ = 0;
};

class FrameOutput final : public BlockOutput {
 public:
  explicit FrameOutput(OutputStream& output) : BlockOutput(kWrittenBlockBytes), output_(output) {}

 private:
  void write_block(std::string_view block) override {
    const int data_bytes = static_cast<int>(block.size());
    const int room = LZ4_compressBound(data_bytes);
    const Buffer buffer = Buffer::allocate(kChecksumBytes + sizeof(Header) + room);
    char* const frame = buffer.data() + kChecksumBytes;
    const int packed_bytes = LZ4_compress_default(block.data(), frame + sizeof(Header), data_bytes, room);

    const Header header{.method = Method::lz4,
                        .frame_bytes = static_cast<uint32_t>(sizeof(Header) + packed_bytes),
                        .data_bytes = static_cast<uint32_t>(data_bytes)};
    std::memcpy(frame, &header, sizeof(header));
    const UInt128 checksum = hashes::city128({frame, header.frame_bytes});
    std::memcpy(buffer.data(), &checksum, kChecksumBytes);
    output_.write({buffer.data(), kChecksumBytes + header.frame_bytes});
  }

  OutputStream& output_;
};

}  // namespace

std::unique_ptr<InputStream> read_frames(InputStream& input) { return std::make_unique<FrameInput>(input); }
std::unique_ptr<CompressedOutput> write_frames(OutputStream& output) { return std::make_unique<FrameOutput>(output); }

}  // namespace varve
