#include "formats/arrow/orc_footer.h"

#include <lz4.h>
#include <snappy-c.h>
#include <zlib.h>
#include <zstd.h>

#include <optional>

#include "core/error.h"
#include "core/memory/buffer.h"

namespace varve {
namespace {

constexpr size_t kMaxFooterBytes = size_t{64} << 20;
constexpr size_t kMaxBlockBytes = size_t{8} << 20;
constexpr size_t kMaxDepth = 64;

// Numbers from orc_proto.proto.
enum class Codec : uint8_t { none, zlib, snappy, lzo, lz4, zstd };
constexpr uint64_t kFooterLengthField = 1;
constexpr uint64_t kCodecField = 2;
constexpr uint64_t kTypesField = 4;
constexpr uint64_t kSubtypesField = 2;

void require(bool is_sound) {
  if (is_sound) return;
  throw Error(ErrorCode::INCORRECT_DATA,
              "The data does not end as ORC does. Check that the file is whole and that the format is right");
}

std::string_view take_bytes(std::string_view& bytes, uint64_t count) {
  require(count <= bytes.size());
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

uint64_t take_varint(std::string_view& bytes) {
  uint64_t value = 0;
  for (unsigned shift = 0;; shift += 7) {
    require(shift < 64);
    const auto byte = static_cast<uint8_t>(take_bytes(bytes, 1)[0]);
    value |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
}

// Of a message of Protocol Buffers.
struct ProtoField {
  uint64_t number = 0;
  std::optional<uint64_t> varint;
  std::string_view bytes;  // If it has a length.
};

ProtoField take_field(std::string_view& message) {
  enum Wire : uint8_t { varint = 0, fixed64 = 1, with_length = 2, fixed32 = 5 };
  const uint64_t key = take_varint(message);
  const uint64_t wire = key % 8;
  require(key <= UINT32_MAX);
  if (wire == varint) return {.number = key / 8, .varint = take_varint(message)};
  if (wire == with_length) return {.number = key / 8, .bytes = take_bytes(message, take_varint(message))};
  require(wire == fixed64 || wire == fixed32);
  take_bytes(message, wire == fixed64 ? 8 : 4);
  return {};
}

std::string_view inflate_block(std::string_view block, const Buffer& room) {
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(block.data())),
                  .avail_in = static_cast<uInt>(block.size()),
                  .next_out = room.as<Bytef>(),
                  .avail_out = static_cast<uInt>(room.size())};
  require(inflateInit2(&stream, -MAX_WBITS) == Z_OK);
  const int outcome = inflate(&stream, Z_FINISH);
  inflateEnd(&stream);
  require(outcome == Z_STREAM_END);
  return {room.data(), stream.total_out};
}

std::string_view unpack_block(Codec codec, std::string_view block, const Buffer& room) {
  size_t size = room.size();
  switch (codec) {
    case Codec::zlib: return inflate_block(block, room);
    case Codec::snappy: require(snappy_uncompress(block.data(), block.size(), room.data(), &size) == SNAPPY_OK); break;
    case Codec::lz4:
      size = LZ4_decompress_safe(block.data(), room.data(), static_cast<int>(block.size()), static_cast<int>(size));
      break;
    case Codec::zstd: size = ZSTD_decompress(room.data(), size, block.data(), block.size()); break;
    default:
      throw Error(ErrorCode::NOT_IMPLEMENTED, "ORC with LZO is not implemented. Write it with another compression");
  }
  require(size <= room.size());  // Both libraries report a failure as a huge size.
  return {room.data(), size};
}

// Each block starts with three bytes: its size, and a bit that is set if it is not compressed.
std::string unpack(Codec codec, std::string_view blocks) {
  if (codec == Codec::none) return std::string(blocks);
  const Buffer room = Buffer::allocate(kMaxBlockBytes);
  std::string plain;
  while (!blocks.empty()) {
    uint32_t header = 0;
    take_bytes(blocks, 3).copy(reinterpret_cast<char*>(&header), 3);
    const std::string_view block = take_bytes(blocks, header / 2);
    plain += header % 2 == 1 ? block : unpack_block(codec, block, room);
    require(plain.size() <= kMaxFooterBytes);
  }
  return plain;
}

Buffer read_before(const ReadableFile& file, uint64_t bytes_after, uint64_t size) {
  require(size <= kMaxFooterBytes && bytes_after + size <= file.size());
  Buffer bytes = Buffer::allocate(size);
  file.read_at(file.size() - bytes_after - size, bytes.data(), size);
  return bytes;
}

// A file ends with its footer, a postscript that describes the footer, and a byte with the postscript's size.
std::string read_footer(const ReadableFile& file) {
  const Buffer postscript = read_before(file, 1, *read_before(file, 0, 1).as<uint8_t>());
  uint64_t footer_bytes = 0;
  uint64_t codec = 0;
  for (std::string_view rest = postscript.view(); !rest.empty();) {
    const ProtoField field = take_field(rest);
    if (field.number == kFooterLengthField) footer_bytes = field.varint.value_or(footer_bytes);
    if (field.number == kCodecField) codec = field.varint.value_or(codec);
    require(codec <= static_cast<uint64_t>(Codec::zstd));
  }
  return unpack(static_cast<Codec>(codec), read_before(file, 1 + postscript.size(), footer_bytes).view());
}

}  // namespace

void require_shallow_orc_types(const ReadableFile& file) {
  const std::string footer = read_footer(file);
  std::string depths(footer.size(), 0);  // For each type. 0 until it has a parent.
  size_t type = 0;
  const auto adopt = [&](uint64_t child) {
    require(child > type && child < depths.size() && depths[child] == 0);
    depths[child] = static_cast<char>(depths[type] + 1);
    if (static_cast<size_t>(depths[child]) <= kMaxDepth) return;
    throw Error(ErrorCode::TOO_DEEP_RECURSION, "A type in the file has more than {} levels. Flatten it", kMaxDepth);
  };
  for (std::string_view rest = footer; !rest.empty();) {
    ProtoField entry = take_field(rest);
    if (entry.number != kTypesField || entry.varint) continue;
    while (!entry.bytes.empty()) {
      ProtoField subtypes = take_field(entry.bytes);
      if (subtypes.number != kSubtypesField) continue;
      if (subtypes.varint) adopt(*subtypes.varint);
      while (!subtypes.bytes.empty()) adopt(take_varint(subtypes.bytes));
    }
    ++type;
  }
}

}  // namespace varve
