#include "migrate/mysql/binlog/events.h"

#include <mariadb/mysql.h>
#include <zlib.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "core/text/utf8.h"
#include "formats/compression/compression.h"
#include "migrate/mysql/binlog/bytes.h"
#include "migrate/mysql/binlog/row_decoder.h"
#include "migrate/mysql/charset.h"

namespace varve::mysql {
namespace {

enum EventType : uint8_t {
  kQuery = 2,
  kRotate = 4,
  kFormatDescription = 15,
  kXid = 16,
  kExecuteLoadQuery = 18,
  kTableMap = 19,
  kFirstRowsV1 = 23,  // Each kind of rows event comes as insert, update and delete.
  kIncident = 26,
  kHeartbeat = 27,
  kFirstRowsV2 = 30,
  kGtid = 33,
  kAnonymousGtid = 34,
  kXaPrepare = 38,
  kPartialUpdate = 39,
  kTransactionPayload = 40,
  kTaggedGtid = 42,
  kMariaGtid = 162,
  kCompressedQuery = 165,
  kFirstCompressedRowsV1 = 166,
  kFirstCompressedRowsV2 = 169,
};

// The end of a file, notes about transactions, and the context of statements that are events too.
constexpr uint8_t kIgnoredTypes[] = {3, 5, 9, 11, 13, 14, 17, 28, 29, 35, 36, 37, 160, 161, 163, 164};

constexpr size_t kHeaderBytes = 19;
constexpr size_t kTypeAt = 4;
constexpr size_t kSizeAt = 9;
constexpr size_t kEndOffsetAt = 13;
constexpr size_t kFlagsAt = 17;
constexpr uint16_t kThreadSpecific = 0x4;
constexpr uint16_t kArtificial = 0x20;
constexpr uint16_t kIgnorable = 0x80;
constexpr size_t kChecksumBytes = 4;
constexpr size_t kTableIdBytes = 6;
constexpr size_t kLargestEvent = size_t{1} << 30;

std::optional<uint8_t> first_of_rows_kind(uint8_t type) {
  for (const uint8_t first : {kFirstRowsV1, kFirstRowsV2, kFirstCompressedRowsV1, kFirstCompressedRowsV2}) {
    if (type >= first && type < first + 3) return first;
  }
  return std::nullopt;
}

// Grows `into` only as bytes arrive, so that a damaged size allocates nothing. False if the stream ends first.
bool read_up_to(InputStream& in, size_t size, std::string& into) {
  constexpr size_t kStep = 1 << 16;
  if (size > kLargestEvent) fail_damaged("compressed event");
  for (size_t have = into.size(); have < size; into.resize(have)) {
    into.resize(std::min(size, have + kStep));
    const size_t got = in.read(into.data() + have, into.size() - have);
    have += got;
    if (got > 0) continue;
    into.resize(have);
    return false;
  }
  return true;
}

std::string uuid_text(std::string_view bytes) {
  return fmt::format("{:08x}-{:04x}-{:04x}-{:04x}-{:012x}", big_endian(bytes.substr(0, 4)),
                     big_endian(bytes.substr(4, 2)), big_endian(bytes.substr(6, 2)), big_endian(bytes.substr(8, 2)),
                     big_endian(bytes.substr(10)));
}

TransactionStart parse_gtid(ByteReader in) {
  in.bytes(1);  // Flags.
  std::string origin = uuid_text(in.bytes(16));
  return {Gtid{std::move(origin), in.fixed<uint64_t>()}};
}

// The ones at the low end of its first byte count the bytes that follow.
uint64_t read_serialized(ByteReader& in) {
  const auto first = in.fixed<uint8_t>();
  const int more = std::countr_one(first);
  const uint64_t rest = little_endian(in.bytes(more));
  return more == 8 ? rest : (rest << 8 | first) >> (more + 1);
}

// After three numbers about the message, each field has its number before it.
TransactionStart parse_tagged_gtid(ByteReader in) {
  const auto expect_field = [&](uint64_t number) {
    if (read_serialized(in) != number) fail_damaged("tagged GTID");
  };
  for (int i = 0; i < 3; ++i) read_serialized(in);
  expect_field(0);
  read_serialized(in);  // Flags.
  expect_field(1);
  std::string uuid(16, '\0');
  for (char& byte : uuid) byte = static_cast<char>(read_serialized(in));
  expect_field(2);
  const uint64_t number = read_serialized(in) >> 1;
  expect_field(3);
  return {Gtid{fmt::format("{}:{}", uuid_text(uuid), in.bytes(read_serialized(in))), number}};
}

TransactionStart parse_maria_gtid(ByteReader in, uint32_t server) {
  constexpr uint8_t kStandalone = 1;
  constexpr uint8_t kPreparedXa = 64;
  const auto number = in.fixed<uint64_t>();
  const auto domain = in.fixed<uint32_t>();
  const auto flags = in.fixed<uint8_t>();
  return {Gtid{std::to_string(domain), number, server}, (flags & kStandalone) == 0, (flags & kPreparedXa) != 0};
}

std::string read_map_name(ByteReader& in) {
  std::string name(in.bytes(in.fixed<uint8_t>()));
  in.bytes(1);
  return name;
}

TableMap parse_table_map(ByteReader in) {
  TableMap map{.id = little_endian(in.bytes(kTableIdBytes))};
  in.bytes(2);  // Flags.
  map.database = read_map_name(in);
  map.table = read_map_name(in);
  const std::string_view types = in.bytes(read_packed(in));
  map.columns = parse_wire_columns(types, in.bytes(read_packed(in)));
  return map;
}

// Reads a statement's session variables as far as the two that matter, which come early. Returns its character set.
std::string read_session(ByteReader in, LoggedStatement& statement) {
  enum : uint8_t { kFlags = 0, kSqlMode = 1, kAutoIncrement = 3, kCharsets = 4, kCatalog = 6 };
  constexpr uint64_t kNoBackslashEscapes = 1 << 20;
  constexpr uint64_t kOtherDialects = 1 << 9 | 1 << 12 | uint64_t{1} << 32;  // ORACLE, MAXDB, EMPTY_STRING_IS_NULL.
  while (!in.at_end()) {
    switch (in.fixed<uint8_t>()) {
      case kFlags:
      case kAutoIncrement: in.bytes(4); break;
      case kCatalog: in.bytes(in.fixed<uint8_t>()); break;
      case kSqlMode: {
        const auto mode = in.fixed<uint64_t>();
        statement.has_backslash_escapes = (mode & kNoBackslashEscapes) == 0;
        statement.has_other_dialect = (mode & kOtherDialects) != 0;
        break;
      }
      case kCharsets: {
        const MARIADB_CHARSET_INFO* client = mariadb_get_charset_by_nr(in.fixed<uint16_t>());
        return client ? client->csname : "";
      }
      default: return "";
    }
  }
  return "";
}

}  // namespace

void EventParser::feed(std::string_view bytes) {
  if (bytes.size() < kHeaderBytes || load_unaligned<uint32_t>(bytes.data() + kSizeAt) != bytes.size())
    fail_damaged("event");
  payload_.reset();
  const bool describes_format = bytes[kTypeAt] == kFormatDescription;
  if (describes_format) has_checksums_ = bytes[bytes.size() - kChecksumBytes - 1] == 1;
  if (has_checksums_ && !describes_format) {  // The server changes that one as it sends it.
    if (bytes.size() < kHeaderBytes + kChecksumBytes) fail_damaged("event");
    bytes.remove_suffix(kChecksumBytes);
    if (crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()) !=
        load_unaligned<uint32_t>(bytes.end())) {
      throw Error(ErrorCode::CHECKSUM_DOESNT_MATCH, "The binlog event that ends at {} does not match its checksum.",
                  load_unaligned<uint32_t>(bytes.data() + kEndOffsetAt));
    }
  }
  if (bytes[kTypeAt] != kTransactionPayload) {
    fed_ = bytes;
    return;
  }
  payload_end_offset_ = load_unaligned<uint32_t>(bytes.data() + kEndOffsetAt);
  open_payload(bytes.substr(kHeaderBytes));
}

std::optional<Event> EventParser::next() {
  if (const std::optional<std::string_view> bytes = std::exchange(fed_, std::nullopt)) return parse(*bytes);
  if (!payload_ || !read_from_payload()) return std::nullopt;
  Event event = parse(payload_event_);
  event.end_offset = payload_end_offset_;
  return event;
}

void EventParser::open_payload(std::string_view body) {
  constexpr uint64_t kCompressionField = 2;
  ByteReader in(body);
  Compression method = Compression::zstd;
  while (const uint64_t field = read_packed(in)) {
    ByteReader value(in.bytes(read_packed(in)));
    if (field == kCompressionField && read_packed(value) != 0) method = Compression::none;
  }
  packed_payload_ = std::make_unique<MemoryInput>(in.rest());
  payload_ = decompress(method, *packed_payload_);
}

bool EventParser::read_from_payload() {
  payload_event_.clear();
  const bool has_header = read_up_to(*payload_, kHeaderBytes, payload_event_);
  if (payload_event_.empty()) return false;
  if (!has_header || !read_up_to(*payload_, load_unaligned<uint32_t>(&payload_event_[kSizeAt]), payload_event_)) {
    fail_damaged("compressed transaction");
  }
  return true;
}

// MariaDB's form: how many bytes the size takes, the size, and a zlib stream.
std::string_view EventParser::inflate(std::string_view packed) {
  ByteReader in(packed);
  const uint64_t size = big_endian(in.bytes(in.fixed<uint8_t>() & 7));
  MemoryInput stream(in.rest());
  inflated_.clear();
  if (!read_up_to(*decompress(Compression::deflate, stream), size, inflated_)) fail_damaged("compressed event");
  return inflated_;
}

Event EventParser::parse(std::string_view bytes) {
  const auto type = static_cast<uint8_t>(bytes[kTypeAt]);
  const auto flags = load_unaligned<uint16_t>(bytes.data() + kFlagsAt);
  const std::string_view body = bytes.substr(kHeaderBytes);
  const auto server = load_unaligned<uint32_t>(bytes.data() + kTypeAt + 1);
  const bool is_in_file = (flags & kArtificial) == 0 || type == kHeartbeat;
  return {load_unaligned<uint32_t>(bytes.data()),
          is_in_file ? load_unaligned<uint32_t>(bytes.data() + kEndOffsetAt) : 0,
          type == kMariaGtid ? parse_maria_gtid(ByteReader(body), server) : parse_body(type, flags, body)};
}

Event::Body EventParser::parse_body(uint8_t type, uint16_t flags, std::string_view body) {
  if (first_of_rows_kind(type)) return parse_rows(type, body);
  ByteReader in(body);
  switch (type) {
    case kTableMap: return parse_table_map(in);
    case kXid: return Commit();
    case kGtid: return parse_gtid(in);
    case kTaggedGtid: return parse_tagged_gtid(in);
    case kAnonymousGtid: return TransactionStart();
    case kQuery:
    case kCompressedQuery:
    case kExecuteLoadQuery: return parse_query(type, flags, body);
    case kPartialUpdate: return RowsEvent{RowsEvent::Action::update, little_endian(in.bytes(kTableIdBytes)), false};
    case kXaPrepare: return XaPrepare{in.fixed<uint8_t>() != 0};
    case kFormatDescription: return FileStart();
    case kHeartbeat: return Heartbeat();
    case kIncident: return Incident();
    case kRotate: {
      const auto offset = in.fixed<uint64_t>();
      return Rotate{std::string(in.rest()), offset};
    }
    default:
      if ((flags & kIgnorable) != 0 || std::ranges::count(kIgnoredTypes, type) > 0) return Ignored();
      throw Error(ErrorCode::NOT_IMPLEMENTED, "The binlog has an event of type {}, which is not implemented.", type);
  }
}

RowsEvent EventParser::parse_rows(uint8_t type, std::string_view body) {
  const uint8_t first = first_of_rows_kind(type).value_or(type);
  ByteReader in(body);
  RowsEvent rows{static_cast<RowsEvent::Action>(type - first), little_endian(in.bytes(kTableIdBytes))};
  in.bytes(2);  // Flags.
  if (first == kFirstRowsV2 || first == kFirstCompressedRowsV2) in.bytes(in.fixed<uint16_t>() - size_t{2});
  const uint64_t columns = read_packed(in);
  if (columns > in.rest().size() * 8) fail_damaged("rows event");
  for (int images = rows.action == RowsEvent::Action::update ? 2 : 1; images > 0; --images) {
    const std::string_view present = in.bytes((columns + 7) / 8);
    for (size_t column = 0; column < columns; ++column) rows.is_complete &= has_bit(present, column);
  }
  rows.images = first >= kFirstCompressedRowsV1 ? inflate(in.rest()) : in.rest();
  return rows;
}

LoggedStatement EventParser::parse_query(uint8_t type, uint16_t flags, std::string_view body) {
  constexpr size_t kLoadFieldsBytes = 13;
  LoggedStatement statement{.may_use_temporary_table = (flags & kThreadSpecific) != 0};
  ByteReader in(body);
  in.bytes(8);  // The thread and the duration.
  const auto database_bytes = in.fixed<uint8_t>();
  statement.has_failed = in.fixed<uint16_t>() != 0;
  const auto session_bytes = in.fixed<uint16_t>();
  if (type == kExecuteLoadQuery) in.bytes(kLoadFieldsBytes);
  const std::string charset = read_session(ByteReader(in.bytes(session_bytes)), statement);
  statement.database = in.bytes(database_bytes);
  in.bytes(1);
  const std::string_view text = type == kCompressedQuery ? inflate(in.rest()) : in.rest();
  statement.text = is_ascii(text) || !Charset::is_known(charset) ? text : Charset(charset).to_utf8(text);
  return statement;
}

}  // namespace varve::mysql
