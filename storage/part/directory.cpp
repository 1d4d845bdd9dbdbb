#include "storage/part/directory.h"

#include <algorithm>
#include <array>

#include "core/error.h"
#include "storage/encoding/segment.h"

namespace varve {
namespace {

constexpr std::array<char, 8> kMagic = {'V', 'a', 'r', 'v', 'e', 'P', 'r', 't'};

// The last bytes of the file, in every version.
struct Trailer {
  uint64_t checksum = 0;  // Of the directory.
  uint64_t directory_bytes = 0;
  std::array<char, 8> magic = kMagic;
};

void write_block_ref(const BlockRef& block, ByteWriter& out) {
  out.varint(block.size);
  if (block.size == 0) return;
  out.varint(block.offset);
  out.fixed(block.checksum);
}

void require_in_body(const BlockRef& block, uint64_t body_bytes) {
  require_intact(block.offset <= body_bytes && block.size <= body_bytes - block.offset, "a block is out of range");
}

BlockRef read_block_ref(ByteReader& in, uint64_t body_bytes) {
  BlockRef block{.size = in.varint()};
  if (block.size == 0) return block;
  block.offset = in.varint();
  block.checksum = in.fixed<uint64_t>();
  require_in_body(block, body_bytes);
  return block;
}

void count_rows(PartDirectory& directory) {
  directory.footer.rows = directory.footer.granules = 0;
  for (const uint32_t rows : directory.group_rows) {
    require_intact(rows > 0 && rows <= kRowGroupRows, "a row group has an impossible size");
    directory.footer.rows += rows;
    directory.footer.granules += granules_for(rows);
  }
}

void write_summaries(const PartDirectory& directory, ByteWriter& out) {
  out.varint(directory.footer.expired_at);
  out.varint(directory.summaries.size());
  for (const PartDirectory::SummaryEntry& summary : directory.summaries) {
    out.fixed(summary.signature);
    out.varint(summary.stored_bytes);
    write_block_ref(summary.segments, out);
    write_block_ref(summary.bounds, out);
  }
}

void read_summaries(ByteReader& in, PartDirectory& directory) {
  directory.footer.expired_at = in.varint();
  directory.summaries.resize(in.count());
  for (PartDirectory::SummaryEntry& summary : directory.summaries) {
    summary.signature = in.fixed<uint64_t>();
    summary.stored_bytes = in.varint();
    summary.segments = read_block_ref(in, directory.body_bytes);
    summary.bounds = read_block_ref(in, directory.body_bytes);
  }
}

void write_fields(const PartDirectory& directory, ByteWriter& out) {
  const PartFooter& footer = directory.footer;
  out.varint(footer.format_version);
  out.varint(directory.body_bytes);
  out.fixed(directory.body_checksum);
  for (const std::string* text : {&footer.table_id, &footer.partition.id, &footer.partition.value, &footer.origin,
                                  &footer.first_key, &footer.last_key}) {
    out.string(*text);
  }
  out.fixed<uint8_t>(footer.keys_are_unique);
  out.fixed<uint8_t>(footer.is_overlay);
  out.varint(footer.deleted_rows);

  out.varint(directory.group_rows.size());
  for (const uint32_t rows : directory.group_rows) out.varint(rows);
  out.varint(footer.columns.size());
  for (size_t i = 0; i < footer.columns.size(); ++i) {
    const PartColumn& column = footer.columns[i];
    out.varint(column.id);
    out.string(column.name);
    out.string(column.type_name);
    out.varint(column.stored_bytes);
    out.varint(column.plain_bytes);
    out.string(directory.columns[i].layout);
    write_block_ref(directory.columns[i].segments, out);
    write_block_ref(directory.columns[i].bounds, out);
  }
  out.varint(directory.key_bounds.size());
  for (const BlockRef& block : directory.key_bounds) write_block_ref(block, out);
  write_block_ref(directory.key_index, out);
  write_summaries(directory, out);
}

PartDirectory read_fields(ByteReader& in, uint64_t body_bytes) {
  PartDirectory directory;
  PartFooter& footer = directory.footer;
  footer.format_version = in.varint();
  if (footer.format_version != kPartFormatVersion) {
    throw Error(ErrorCode::NOT_IMPLEMENTED, "It has format version {}, and this server reads version {}. Upgrade Varve",
                footer.format_version, kPartFormatVersion);
  }
  directory.body_bytes = in.varint();
  require_intact(directory.body_bytes == body_bytes, "it has the wrong size");
  directory.body_checksum = in.fixed<uint64_t>();
  for (std::string* text : {&footer.table_id, &footer.partition.id, &footer.partition.value, &footer.origin,
                            &footer.first_key, &footer.last_key}) {
    *text = in.string();
  }
  footer.keys_are_unique = in.fixed<uint8_t>() != 0;
  footer.is_overlay = in.fixed<uint8_t>() != 0;
  footer.deleted_rows = in.varint();

  directory.group_rows.resize(in.count());
  for (uint32_t& rows : directory.group_rows) rows = in.varint();
  footer.columns.resize(in.count());
  directory.columns.resize(footer.columns.size());
  for (size_t i = 0; i < footer.columns.size(); ++i) {
    PartColumn& column = footer.columns[i];
    column.id = in.varint();
    column.name = in.string();
    column.type_name = in.string();
    column.stored_bytes = in.varint();
    column.plain_bytes = in.varint();
    directory.columns[i].layout = in.string();
    directory.columns[i].segments = read_block_ref(in, body_bytes);
    directory.columns[i].bounds = read_block_ref(in, body_bytes);
  }
  directory.key_bounds.resize(in.count());
  for (BlockRef& block : directory.key_bounds) block = read_block_ref(in, body_bytes);
  directory.key_index = read_block_ref(in, body_bytes);
  read_summaries(in, directory);
  count_rows(directory);
  require_intact(footer.rows > footer.deleted_rows, "it has no rows");
  return directory;
}

std::string read_end(const ReadableFile& file, size_t bytes) {
  std::string end(bytes, '\0');
  file.read_at(file.size() - bytes, end.data(), bytes);
  return end;
}

}  // namespace

std::string seal_directory(PartDirectory& directory) {
  count_rows(directory);
  std::string bytes;
  ByteWriter out(bytes);
  write_fields(directory, out);
  directory.footer.checksum = checksum_of(bytes);
  out.fixed(Trailer{directory.footer.checksum, bytes.size()});
  directory.footer.file_bytes = directory.body_bytes + bytes.size();
  return bytes;
}

PartDirectory read_directory(const ReadableFile& file) {
  constexpr uint64_t kUsualDirectoryBytes = 4096;
  const uint64_t size = file.size();
  require_intact(size >= sizeof(Trailer), "it is cut short");
  std::string end = read_end(file, std::min(size, kUsualDirectoryBytes));
  const auto trailer = load_unaligned<Trailer>(end.data() + end.size() - sizeof(Trailer));
  require_intact(trailer.magic == kMagic, "it is cut short or is not a part");
  require_intact(trailer.directory_bytes <= size - sizeof(Trailer), "its footer is out of range");

  const size_t end_bytes = trailer.directory_bytes + sizeof(Trailer);
  if (end_bytes > end.size()) end = read_end(file, end_bytes);
  const auto fields = std::string_view(end).substr(end.size() - end_bytes, trailer.directory_bytes);
  require_intact(checksum_of(fields) == trailer.checksum, "its footer does not match its checksum");

  ByteReader in(fields);
  PartDirectory directory = read_fields(in, size - end_bytes);
  directory.footer.file_bytes = size;
  directory.footer.checksum = trailer.checksum;
  return directory;
}

std::string write_segment_blocks(const SegmentBlocks& segments) {
  std::string bytes;
  ByteWriter out(bytes);
  for (const std::vector<BlockRef>& blocks : segments) {
    out.varint(blocks.front().offset);
    out.varint(blocks.size());
    for (const BlockRef& block : blocks) {
      out.varint(block.size);
      out.fixed(block.checksum);
    }
  }
  return bytes;
}

SegmentBlocks read_segment_blocks(std::string_view bytes, const PartDirectory& directory) {
  ByteReader in(bytes);
  SegmentBlocks segments(directory.group_rows.size());
  for (std::vector<BlockRef>& blocks : segments) {
    uint64_t offset = in.varint();
    blocks.resize(in.count());
    for (BlockRef& block : blocks) {
      block = {offset, in.varint(), in.fixed<uint64_t>()};
      require_in_body(block, directory.body_bytes);
      offset = block.end();
    }
  }
  return segments;
}

}  // namespace varve
