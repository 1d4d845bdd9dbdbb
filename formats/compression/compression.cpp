#include "formats/compression/compression.h"

#include <array>

#include "core/error.h"
#include "core/memory/buffer.h"
#include "core/text/strings.h"
#include "formats/compression/codec.h"

namespace varve {
namespace {

using codec::Decoder;
using codec::Encoder;

constexpr size_t kReadBytes = 128 << 10;
constexpr size_t kMostBytesInStep = 1 << 30;  // Some libraries count in 32 bits.

struct Method {
  std::string_view name;
  std::string_view other_name;  // Either name is also an extension.
  std::unique_ptr<Decoder> (*make_decoder)() = nullptr;
  std::unique_ptr<Encoder> (*make_encoder)(codec::Level) = nullptr;
};

// In the order of Compression.
constexpr auto kMethods = std::to_array<Method>({
    {"identity", "none"},
    {"gzip", "gz", codec::make_zlib_decoder, codec::make_gzip_encoder},
    {"deflate", "zlib", codec::make_zlib_decoder, codec::make_deflate_encoder},
    {"zstd", "zst", codec::make_zstd_decoder, codec::make_zstd_encoder},
    {"lz4", "lz4", codec::make_lz4_decoder, codec::make_lz4_encoder},
    {"br", "brotli", codec::make_brotli_decoder, codec::make_brotli_encoder},
    {"xz", "lzma", codec::make_xz_decoder, codec::make_xz_encoder},
    {"bz2", "bzip2", codec::make_bzip2_decoder, codec::make_bzip2_encoder},
    {"snappy", "sz"},
});
static_assert(kMethods.size() == static_cast<size_t>(Compression::snappy) + 1);

const Method& method_of(Compression method) { return kMethods[static_cast<size_t>(method)]; }

std::optional<Compression> by_name(std::string_view name) {
  for (size_t i = 0; i < kMethods.size(); ++i) {
    if (equals_ignoring_case(name, kMethods[i].name) || equals_ignoring_case(name, kMethods[i].other_name)) {
      return static_cast<Compression>(i);
    }
  }
  return std::nullopt;
}

class DecodedInput final : public InputStream {
 public:
  DecodedInput(const Method& method, InputStream& input) : method_(method), input_(input) {}

  size_t read(char* into, size_t capacity) override {
    std::span<char> room(into, std::min(capacity, kMostBytesInStep));
    while (room.data() == into && !room.empty()) {
      if (undecoded_.empty() && !may_hold_output_ && !refill()) break;
      if (!decoder_) decoder_ = method_.make_decoder();
      if (decoder_->step(undecoded_, room)) decoder_.reset();
      may_hold_output_ = decoder_ && room.empty();
    }
    return room.data() - into;
  }

 private:
  bool refill() {
    undecoded_ = {buffer_.data(), input_.read(buffer_.data(), buffer_.size())};
    if (undecoded_.empty() && decoder_) codec::fail_damaged(method_.name, "it is cut off");
    return !undecoded_.empty();
  }

  const Method& method_;
  InputStream& input_;
  const Buffer buffer_ = Buffer::allocate(kReadBytes);
  std::string_view undecoded_;        // In buffer_.
  std::unique_ptr<Decoder> decoder_;  // Null between streams.
  bool may_hold_output_ = false;
};

class EncodedOutput final : public CompressedOutput {
 public:
  EncodedOutput(std::unique_ptr<Encoder> encoder, OutputStream& output)
      : encoder_(std::move(encoder)), output_(output) {}

  void write(std::string_view bytes) override {
    for (size_t at = 0; at < bytes.size(); at += Encoder::kMostInput) {
      reach(codec::take_input, bytes.substr(at, Encoder::kMostInput));
    }
  }
  void flush() override { reach(codec::flush, {}); }
  void finish() override { reach(codec::finish, {}); }

 private:
  void reach(codec::Goal goal, std::string_view input) {
    for (bool is_reached = false; !is_reached;) {
      std::span<char> room(buffer_.data(), buffer_.size());
      is_reached = encoder_->step(input, room, goal);
      if (room.size() < buffer_.size()) output_.write({buffer_.data(), room.data()});
    }
  }

  const std::unique_ptr<Encoder> encoder_;
  OutputStream& output_;
  const Buffer buffer_ = Buffer::allocate(Encoder::kLeastRoom);
};

class PlainOutput final : public CompressedOutput {
 public:
  explicit PlainOutput(OutputStream& output) : output_(output) {}

  void write(std::string_view bytes) override { output_.write(bytes); }
  void flush() override {}
  void finish() override {}

 private:
  OutputStream& output_;
};

}  // namespace

void codec::fail_damaged(std::string_view method, std::string_view cause) {
  throw Error(ErrorCode::CANNOT_DECOMPRESS,
              "The data cannot be read as {}: {}. Check that it is whole, and that it was compressed in that way",
              method, cause);
}

void codec::fail_too_wide(std::string_view method) {
  throw Error(ErrorCode::TOO_LARGE_SIZE_COMPRESSED,
              "The {} data needs a window or a block of more than {}. Compress it with a smaller one", method,
              readable_size(kMaxCompressionWindow));
}

void codec::require(bool succeeded) {
  if (!succeeded) throw Error(ErrorCode::CANNOT_COMPRESS, "There is no memory left for compression");
}

Compression find_compression(std::string_view name) {
  if (const std::optional<Compression> method = by_name(name)) return *method;
  std::vector<std::string> names;
  names.reserve(kMethods.size());
  for (const Method& method : kMethods) names.emplace_back(method.name);
  throw Error(ErrorCode::NOT_IMPLEMENTED, "The compression {} is not implemented. Varve has {}", quote_string(name),
              join(names, ", "));
}

std::string_view compression_name(Compression method) { return method_of(method).name; }

Compression compression_of_path(std::string_view path) {
  const size_t dot = path.rfind('.');
  return dot == std::string_view::npos ? Compression::none : by_name(path.substr(dot + 1)).value_or(Compression::none);
}

std::string_view without_compression_extension(std::string_view path) {
  return compression_of_path(path) == Compression::none ? path : path.substr(0, path.rfind('.'));
}

std::unique_ptr<InputStream> decompress(Compression method, InputStream& input) {
  if (method == Compression::none) return std::make_unique<MemoryInput>("", &input);
  if (method == Compression::snappy) return codec::make_snappy_input(input);
  return std::make_unique<DecodedInput>(method_of(method), input);
}

std::unique_ptr<CompressedOutput> compress(Compression method, OutputStream& output, std::optional<int> level) {
  if (method == Compression::none) return std::make_unique<PlainOutput>(output);
  if (method == Compression::snappy) return codec::make_snappy_output(output);
  return std::make_unique<EncodedOutput>(method_of(method).make_encoder(level), output);
}

}  // namespace varve
