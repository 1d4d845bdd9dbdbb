#include "shards/read/wire/protocol.h"

#include "core/error.h"
#include "core/time/time_zone.h"
#include "query/operators/spill/chunk_image.h"

namespace varve::shards {
namespace {

using SteadyClock = std::chrono::steady_clock;

struct Head {
  Tally tally;
  int64_t nanoseconds_since_move = 0;  // Zero if there was none.
};

constexpr size_t kHeadBytes = 32;  // It aligns the images after it.
static_assert(sizeof(Head) == kHeadBytes);
constexpr size_t kParcelBytes = 256 << 10;

}  // namespace

std::string Request::encode() const {
  std::string bytes;
  ByteWriter out(bytes);
  statement.write(out);
  out.fixed(kind);
  out.fixed(freshness);
  out.varint(keeps_deletions);
  out.varint(wants_early_parcel);
  for (const std::string* text : {&table.database, &table.table, &select, &fragment, &misplaced, &time_zone})
    out.string(*text);
  return bytes;
}

Request Request::decode(std::string_view bytes) {
  ByteReader in(bytes);
  Request request{RemoteStatement::read(in), in.fixed<Kind>(), in.fixed<Freshness>()};
  request.keeps_deletions = in.varint() != 0;
  request.wants_early_parcel = in.varint() != 0;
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
  const auto head = in.fixed<Head>();
  Parcel parcel{head.tally, ChunkImageReader(Buffer::copy_of(in.rest())).rest(types)};
  if (const std::chrono::nanoseconds age(head.nanoseconds_since_move); age.count() > 0)
    parcel.last_move = SteadyClock::now() - (age - age / 1000);  // The other clock may run a little faster.
  return parcel;
}

ParcelWriter::ParcelWriter(std::optional<SteadyClock::time_point> last_move) : last_move_(last_move) { clear(); }

void ParcelWriter::add(const Chunk& chunk) { append_chunk_image(chunk, bytes_); }

bool ParcelWriter::is_full() const { return bytes_.size() >= kParcelBytes; }

std::string_view ParcelWriter::seal(const Tally& totals) {
  const Tally news{totals.read_rows - told_.read_rows, totals.read_bytes - told_.read_bytes,
                   totals.rows_before_limit - told_.rows_before_limit};
  told_ = totals;
  Head head{news};
  if (last_move_) head.nanoseconds_since_move = std::chrono::nanoseconds(SteadyClock::now() - *last_move_).count() + 1;
  std::memcpy(bytes_.data(), &head, sizeof(head));
  return bytes_;
}

void ParcelWriter::clear() { bytes_.resize(kHeadBytes); }

}  // namespace varve::shards
