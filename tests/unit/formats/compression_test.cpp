#include "formats/compression/compression.h"

#include <catch2/catch.hpp>
#include <random>

#include "core/error.h"
#include "core/io/bytes.h"
#include "expr/functions/hashes/algorithms.h"
#include "formats/compression/frames.h"

namespace varve {
namespace {

using namespace std::string_literals;
using enum Compression;

// Gives a few bytes at a time, as a socket may.
class Trickle final : public InputStream {
 public:
  explicit Trickle(std::string_view bytes) : input_(bytes) {}
  size_t read(char* into, size_t capacity) override { return input_.read(into, std::min<size_t>(capacity, 997)); }

 private:
  MemoryInput input_;
};

std::string drain(InputStream& input) {
  std::string all;
  char piece[1500];
  while (const size_t bytes = input.read(piece, sizeof(piece))) all.append(piece, bytes);
  return all;
}

std::string pack(Compression method, std::string_view text) {
  StringOutput output;
  const auto packer = compress(method, output);
  packer->write(text.substr(0, text.size() / 3));
  packer->flush();
  packer->flush();
  packer->write(text.substr(text.size() / 3));
  packer->finish();
  return output.text();
}

std::string unpack(Compression method, std::string_view packed) {
  Trickle input(packed);
  return drain(*decompress(method, input));
}

std::string unframe(std::string_view frames) {
  Trickle input(frames);
  return drain(*read_frames(input));
}

// Noise, which grows when it is compressed, and then a run, which one step cannot unpack.
std::string sample(size_t bytes) {
  std::mt19937 random(bytes);
  std::string text(bytes, 'a');
  for (size_t i = 0; i < bytes / 2; ++i) text[i] = static_cast<char>(random());
  return text;
}

TEST_CASE("every compression reads what it wrote, also twice in a row, and notices a cut") {
  const Compression method = GENERATE(gzip, deflate, zstd, lz4, brotli, xz, bzip2, snappy);
  CAPTURE(compression_name(method));
  const std::string text = sample(700'000);
  const std::string packed = pack(method, text);
  CHECK((unpack(method, packed + packed) == text + text));
  CHECK(unpack(method, pack(method, "")).empty());
  CHECK(unpack(method, "").empty());
  CHECK_THROWS_WITH(unpack(method, packed.substr(0, packed.size() - 1)), Catch::Contains("cut off"));
  CHECK_THROWS_AS(unpack(method, "id,name\n1,not compressed at all\n"), Error);
}

TEST_CASE("snappy is read as one block and in Hadoop's groups") {
  const std::string block = "\x03\x08xyz";
  CHECK(unpack(snappy, block) == "xyz");
  const std::string group = "\0\0\0\6\0\0\0\5"s + block + "\0\0\0\5"s + block;
  CHECK(unpack(snappy, group + group) == "xyzxyzxyzxyz");
  CHECK_THROWS_WITH(unpack(snappy, group.substr(0, 13)), Catch::Contains("cut off"));
}

TEST_CASE("a window or a block past the limit is refused") {
  CHECK_THROWS_WITH(unpack(snappy, "\xff\xff\xff\xff\x07"), Catch::Contains("128.00 MiB"));
  CHECK_THROWS_WITH(unpack(zstd, "\x28\xb5\x2f\xfd\x00\xa0\x01\x00\x00"s), Catch::Contains("128.00 MiB"));
  CHECK_THROWS_WITH(unframe(std::string(16, 0) + "\x82\x0a\0\0\0\xff\xff\xff\xffx"s), Catch::Contains("128.00 MiB"));
}

TEST_CASE("a file's name tells its compression") {
  CHECK(compression_of_path("a/b.csv.GZ") == gzip);
  CHECK(compression_of_path("a.gz/b") == none);
  CHECK(without_compression_extension("b.tsv.zst") == "b.tsv");
  CHECK(without_compression_extension("b.tsv") == "b.tsv");
}

TEST_CASE("a frame's checksum is the one that ClickHouse writes") {
  const auto checksum_of_letters = [](uint32_t count) {
    std::string stored_frame = "\2";
    ByteWriter(stored_frame).fixed(count + 9);
    ByteWriter(stored_frame).fixed(count);
    return __builtin_bswap64(static_cast<uint64_t>(hashes::city128(stored_frame + std::string(count, 'a'))));
  };
  CHECK(checksum_of_letters(1) == 0xaae4a0ee4d2cda1f);
  CHECK(checksum_of_letters(7) == 0x2efe21cd489d23c7);
  CHECK(checksum_of_letters(12) == 0x09d51ff27c68beb6);
  CHECK(checksum_of_letters(23) == 0x63845a8d8aad5c23);
  CHECK(checksum_of_letters(100) == 0xbc9bfdf6a012a49b);
  CHECK(checksum_of_letters(135) == 0x625a7df00cb0fb0c);
  CHECK(checksum_of_letters(1000) == 0xc0125cb06f799229);
}

TEST_CASE("frames are read back, and damage is noticed") {
  const std::string text = sample(2'500'000);
  StringOutput output;
  const auto frames = write_frames(output);
  frames->write(text);
  frames->finish();
  std::string framed = output.text();
  CHECK((unframe(framed) == text));
  CHECK_THROWS_WITH(unframe(framed.substr(0, framed.size() - 1)), Catch::Contains("cut off"));
  framed.back() ^= 1;
  CHECK_THROWS_WITH(unframe(framed), Catch::Contains("frame 3 was damaged"));
}

}  // namespace
}  // namespace varve
