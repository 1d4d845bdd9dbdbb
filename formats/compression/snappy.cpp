// Snappy comes in three layouts, which their first bytes tell apart: its own framing format, Hadoop's, and one block.
#include <snappy.h>

#include <boost/crc.hpp>
#include <utility>

#include "core/io/bytes.h"
#include "formats/compression/blocks.h"
#include "formats/compression/codec.h"

namespace varve::codec {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kFramingMagic = "\xff\x06\0\0sNaPpY"sv;
constexpr size_t kFrameBytes = 64 << 10;
constexpr uint8_t kCompressedFrame = 0x00;
constexpr uint8_t kStoredFrame = 0x01;
constexpr uint8_t kFirstSkippableFrame = 0x80;

uint32_t masked_checksum(std::string_view bytes) {
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> castagnoli;
  castagnoli.process_bytes(bytes.data(), bytes.size());
  return std::rotr(static_cast<uint32_t>(castagnoli.checksum()), 15) + 0xA282EAD8;
}

Buffer decompress_block(std::string_view packed) {
  size_t size = 0;
  if (!snappy::GetUncompressedLength(packed.data(), packed.size(), &size)) fail_damaged("snappy", "wrong length");
  if (size > kMaxCompressionWindow) fail_too_wide("snappy");
  Buffer block = Buffer::allocate(size);
  if (!snappy::RawUncompress(packed.data(), packed.size(), block.data())) fail_damaged("snappy", "wrong content");
  return block;
}

class SnappyInput final : public BlockInput {
 public:
  explicit SnappyInput(InputStream& input) : BlockInput(input) {}

 private:
  enum class Layout { framed, hadoop, one_block };

  Buffer next_block() override {
    if (!layout_) layout_ = layout_of(input_.peek(kFramingMagic.size()));
    switch (*layout_) {
      case Layout::framed: return next_frame();
      case Layout::hadoop: return next_hadoop_block();
      default: return decompress_block(take(input_.peek(kMaxCompressionWindow + 1).size()));
    }
  }

  // Hadoop starts with a big-endian length below 16 MiB. A lone block starts with zero only if that is all of it.
  static Layout layout_of(std::string_view start) {
    if (start == kFramingMagic) return Layout::framed;
    return start.size() > 1 && start[0] == 0 ? Layout::hadoop : Layout::one_block;
  }

  std::string_view take(size_t bytes) {
    if (bytes > kMaxCompressionWindow) fail_too_wide("snappy");
    if (input_.peek(bytes).size() < bytes) fail_damaged("snappy", "it is cut off");
    return input_.bytes(bytes);
  }
  uint32_t take_word() { return load_unaligned<uint32_t>(take(sizeof(uint32_t)).data()); }

  Buffer next_frame() {
    const uint32_t header = take_word();
    const uint8_t kind = header & 0xFF;
    std::string_view content = take(header >> 8);
    if (kind >= kFirstSkippableFrame) return {};
    if (kind > kStoredFrame || content.size() < sizeof(uint32_t)) fail_damaged("snappy", "wrong kind of frame");
    const auto checksum = load_unaligned<uint32_t>(content.data());
    content.remove_prefix(sizeof(checksum));
    Buffer block = kind == kCompressedFrame ? decompress_block(content) : Buffer::copy_of(content);
    if (masked_checksum(block.view()) != checksum) fail_damaged("snappy", "wrong checksum");
    return block;
  }

  // A group states how many bytes it holds, and then has blocks, each after its own length.
  Buffer next_hadoop_block() {
    if (owed_bytes_ == 0) owed_bytes_ = __builtin_bswap32(take_word());
    if (owed_bytes_ == 0) return {};
    Buffer block = decompress_block(take(__builtin_bswap32(take_word())));
    if (block.size() > owed_bytes_) fail_damaged("snappy", "wrong length");
    owed_bytes_ -= block.size();
    if (owed_bytes_ > 0 && input_.at_end()) fail_damaged("snappy", "it is cut off");
    return block;
  }

  std::optional<Layout> layout_;
  size_t owed_bytes_ = 0;
};

class SnappyOutput final : public BlockOutput {
 public:
  explicit SnappyOutput(OutputStream& output) : BlockOutput(kFrameBytes), output_(output) {}

 private:
  void write_block(std::string_view block) override {
    std::string packed;
    snappy::Compress(block.data(), block.size(), &packed);
    std::string frame(std::exchange(magic_, {}));
    ByteWriter out(frame);
    out.fixed<uint32_t>(kCompressedFrame | (sizeof(uint32_t) + packed.size()) << 8);
    out.fixed(masked_checksum(block));
    out.bytes(packed);
    output_.write(frame);
  }

  OutputStream& output_;
  std::string_view magic_ = kFramingMagic;  // Until it is written.
};

}  // namespace

std::unique_ptr<InputStream> make_snappy_input(InputStream& input) { return std::make_unique<SnappyInput>(input); }
std::unique_ptr<CompressedOutput> make_snappy_output(OutputStream& output) {
  return std::make_unique<SnappyOutput>(output);
}

}  // namespace varve::codec
