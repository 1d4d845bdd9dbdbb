#include "storage/encoding/block.h"

#include <lz4.h>
#include <xxhash.h>
#include <zstd.h>

#include <memory>

#ifdef __x86_64__
#include <xxh_x86dispatch.h>  // Redirects XXH3 to the widest instructions that the CPU has.
#endif

#include "core/error.h"

namespace varve {
namespace {

constexpr size_t kLeastCompressedBytes = 128;
constexpr size_t kMostCompressedBytes = size_t{1} << 30;
constexpr size_t kBlocksSkippedAfterFailure = 15;

// Whoever chose zstd wants space. lz4 must save enough to be worth a slower scan.
size_t largest_worthwhile_size(Codec::Method method, size_t bytes) {
  return bytes - bytes / (method == Codec::Method::zstd ? 20 : 5);
}

// Both return 0 if the result does not fit.
size_t compress_lz4(std::string_view content, std::string& out) {
  return LZ4_compress_default(content.data(), out.data(), content.size(), out.size());
}

size_t compress_zstd(std::string_view content, int level, std::string& out) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  const size_t size = ZSTD_compressCCtx(context.get(), out.data(), out.size(), content.data(), content.size(), level);
  return ZSTD_isError(size) ? 0 : size;
}

bool decompress(Codec::Method method, std::string_view compressed, const Buffer& out) {
  if (method == Codec::Method::lz4) {
    const int size = LZ4_decompress_safe(compressed.data(), out.data(), compressed.size(), out.size());
    return size == static_cast<int>(out.size());
  }
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  return method == Codec::Method::zstd &&
         ZSTD_decompressDCtx(context.get(), out.data(), out.size(), compressed.data(), compressed.size()) == out.size();
}

}  // namespace

void BlockWriter::add(std::string_view content) {
  const size_t start = run_.bytes.size();
  ByteWriter out(run_.bytes);
  const bool skips = blocks_to_skip_ > 0;
  if (!skips && compress(content)) {
    out.fixed(codec_.method);
    out.varint(content.size());
    out.bytes(compressed_);
  } else {
    out.fixed(Codec::Method::none);
    out.bytes(content);
    if (skips) {
      --blocks_to_skip_;
    } else if (content.size() >= kLeastCompressedBytes) {
      blocks_to_skip_ = kBlocksSkippedAfterFailure;
    }
  }
  const std::string_view stored = std::string_view(run_.bytes).substr(start);
  run_.blocks.push_back({start, stored.size(), checksum_of(stored)});
}

size_t BlockWriter::stored_size(std::string_view content) {
  return compress(content) ? compressed_.size() : content.size();
}

bool BlockWriter::compress(std::string_view content) {
  if (codec_.method == Codec::Method::none) return false;
  if (content.size() < kLeastCompressedBytes || content.size() > kMostCompressedBytes) return false;
  compressed_.resize(largest_worthwhile_size(codec_.method, content.size()));
  compressed_.resize(codec_.method == Codec::Method::lz4 ? compress_lz4(content, compressed_)
                                                         : compress_zstd(content, codec_.level, compressed_));
  return !compressed_.empty();
}

Buffer open_block(const Buffer& stored, const BlockRef& block) {
  require_intact(checksum_of(stored.view()) == block.checksum, "a block does not match its checksum");
  ByteReader in(stored.view());
  const auto method = in.fixed<Codec::Method>();
  if (method == Codec::Method::none) return stored.slice(sizeof(method), in.rest().size());

  const uint64_t size = in.varint();
  require_intact(size <= kMostCompressedBytes, "a compressed block is too large");
  Buffer content = Buffer::allocate(size);
  require_intact(decompress(method, in.rest(), content), "a block does not decompress");
  return content;
}

uint64_t checksum_of(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

RunningChecksum::RunningChecksum() : state_(XXH3_createState(), XXH3_freeState) {
  if (!state_) throw std::bad_alloc();
  XXH3_64bits_reset(state_.get());
}

void RunningChecksum::add(std::string_view bytes) { XXH3_64bits_update(state_.get(), bytes.data(), bytes.size()); }
uint64_t RunningChecksum::value() const { return XXH3_64bits_digest(state_.get()); }

void fail_damaged(std::string_view fault) { throw Error(ErrorCode::CORRUPTED_DATA, "{}", fault); }

}  // namespace varve
