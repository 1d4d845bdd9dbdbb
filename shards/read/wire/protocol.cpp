#include "shards/read/wire/protocol.h"

#include <array>
#include <utility>

#include "core/error.h"
#include "core/time/time_zone.h"
#include "query/operators/spill/chunk_image.h"

namespace varve::shards {
namespace {

using ParcelHead = std::array<uint64_t, 2>;

constexpr size_t kParcelBytes = 256 << 10;

}  // namespace

std::string Request::encode() const {
  std::string bytes;
  ByteWriter out(bytes);
  statement.write(out);
  out.fixed(kind);
  out.fixed(freshness);
  out.varint(keeps_deletions);
  for (const std::string* text : {&table.database, &table.table, &select, &fragment, &misplaced, &time_zone})
    out.string(*text);
  return bytes;
}

Request Request::decode(std::string_view bytes) {
  ByteReader in(bytes);
  Request request{RemoteStatement::read(in), in.fixed<Kind>(), in.fixed<Freshness>()};
  request.keeps_deletions = in.varint() != 0;
  for (std::string* text : {&request.table.database, &request.table.table, &request.select, &request.fragment,
                            &request.misplaced, &request.time_zone})
    *text = in.string();
  return request;
}

std::string own_time_zone() {
  const TimeZone& zone = TimeZone::server();
  return zone.has_fixed_offset() && zone.offset_at(0) == 0 ? "UTC" : zone.name();
}

Parcel Parcel::decode(std::string_view bytes, const std::vector<Type>& types) {
  ByteReader in(bytes);
  const auto [read_rows, read_bytes] = in.fixed<ParcelHead>();
  return {read_rows, read_bytes, ChunkImageReader(Buffer::copy_of(in.rest())).rest(types)};
}

ParcelWriter::ParcelWriter() { clear(); }

void ParcelWriter::add(const Chunk& chunk) { append_chunk_image(chunk, bytes_); }

bool ParcelWriter::is_full() const { return bytes_.size() >= kParcelBytes; }

std::string_view ParcelWriter::seal(uint64_t read_rows, uint64_t read_bytes) {
  const ParcelHead head = {read_rows - std::exchange(rows_told_, read_rows),
                           read_bytes - std::exchange(bytes_told_, read_bytes)};
  std::memcpy(bytes_.data(), head.data(), sizeof(head));
  return bytes_;
}

void ParcelWriter::clear() { bytes_.resize(sizeof(ParcelHead)); }

}  // namespace varve::shards
