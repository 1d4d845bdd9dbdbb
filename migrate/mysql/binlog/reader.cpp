#include "migrate/mysql/binlog/reader.h"

#include <mariadb/mysqld_error.h>
#include <xxhash.h>

#include "core/io/bytes.h"
#include "migrate/mysql/server.h"
#include "storage/catalog/random_id.h"

namespace varve::mysql {
namespace {

constexpr uint8_t kDumpCommand = 18;
constexpr uint8_t kDumpByGtidsCommand = 30;
constexpr uint32_t kFirstOffset = 4;
constexpr std::chrono::seconds kLongestSilence{30};
constexpr std::chrono::milliseconds kProbeHeartbeat{100};  // By which the server notices that the reader has gone.

// A server ends an older stream of the same id, so each has its own, far from those that people choose.
uint32_t new_server_id() { return static_cast<uint32_t>(RandomId::generate().low) | 1U << 31; }

Login with_short_patience(Login login) {
  login.read_timeout = kLongestSilence;
  return login;
}

}  // namespace

BinlogReader::BinlogReader(Login login, Cancellation& cancellation, const Position& start,
                           std::chrono::milliseconds heartbeat)
    : connection_(with_short_patience(std::move(login)), &cancellation),
      parser_(connection_.value("SELECT @@global.binlog_checksum") != "NONE") {
  connection_.execute(fmt::format(
      "SET @master_binlog_checksum = @@global.binlog_checksum, @source_binlog_checksum = @@global.binlog_checksum, "
      "@master_heartbeat_period = {0}, @source_heartbeat_period = {0}, @mariadb_slave_capability = 4",
      std::chrono::nanoseconds(heartbeat).count()));
  start.gtids && !is_exact_in_mariadb(connection_, start) ? request_by_gtids(*start.gtids) : request_by_file(start);
}

void BinlogReader::request_by_gtids(const GtidSet& known) {
  if (connection_.is_mariadb()) {
    connection_.execute("SET @slave_connect_state = " + quote_text(known.text()));
    return request_by_file({.offset = kFirstOffset});
  }
  const std::string set = known.mysql_bytes();
  std::string request;
  ByteWriter out(request);
  out.fixed<uint16_t>(0);  // Flags.
  out.fixed(new_server_id());
  out.fixed<uint32_t>(0);  // No file name.
  out.fixed<uint64_t>(kFirstOffset);
  out.fixed<uint32_t>(set.size());
  out.bytes(set);
  connection_.send_command(kDumpByGtidsCommand, request);
}

void BinlogReader::request_by_file(const Position& start) {
  std::string request;
  ByteWriter out(request);
  out.fixed<uint32_t>(std::min<uint64_t>(start.offset, UINT32_MAX));
  out.fixed<uint16_t>(0);  // Flags.
  out.fixed(new_server_id());
  out.bytes(start.file);
  connection_.send_command(kDumpCommand, request);
}

Event BinlogReader::next() {
  while (true) {
    if (std::optional<Event> event = parser_.next()) {
      move_past(*event);
      return std::move(*event);
    }
    const std::string_view packet = connection_.read_packet();
    if (!packet.starts_with('\0')) throw Error(ErrorCode::NETWORK_ERROR, "MySQL has ended the stream of its binlog.");
    event_bytes_ = packet.substr(1);
    parser_.feed(event_bytes_);
  }
}

std::optional<EventMark> BinlogReader::mark() const {
  const uint64_t offset = place_.offset - event_bytes_.size();
  if (offset > UINT32_MAX) return std::nullopt;
  return EventMark{static_cast<uint32_t>(offset), XXH3_64bits(event_bytes_.data(), event_bytes_.size())};
}

// Events give 32 bits of their offset, and one transaction can carry a file past that.
void BinlogReader::move_past(const Event& event) {
  if (const auto* rotate = std::get_if<Rotate>(&event.body)) {
    place_ = {rotate->file, rotate->offset};
  } else if (const uint32_t step = event.end_offset - place_.offset; event.end_offset != 0 && step <= INT32_MAX) {
    place_.offset += step;
  }
}

// No event tells where the one before it begins, so this reads from the start, and takes the first commit.
BinlogFile identify_binlog_file(const Login& login, Cancellation& cancellation, const Position& place) try {
  BinlogReader reader(login, cancellation, {place.file, kFirstOffset}, kProbeHeartbeat);
  Event event;
  while (!event.is<FileStart>()) event = reader.next();
  BinlogFile file{place.file, event.timestamp};
  while (!event.is<Commit>() && !event.is<Heartbeat>() && !reader.place().includes(place)) {
    event = reader.next();
    if ((event.is<Commit>() || event.is<LoggedStatement>()) && place.includes(reader.place()))
      file.mark = reader.mark().value_or(file.mark);
  }
  return file;
} catch (const ServerError& error) {
  if (!is_unavailable_binlog(error)) throw;
  return {};
}

bool has_binlog_file(const Login& login, Cancellation& cancellation, const BinlogFile& file) try {
  const Position start{file.name, std::max(file.mark.offset, kFirstOffset)};
  for (BinlogReader reader(login, cancellation, start, kProbeHeartbeat);;) {
    const Event event = reader.next();
    if (event.is<FileStart>()) {
      if (event.timestamp != file.created) return false;
      if (file.mark.offset == 0) return true;
    } else if (event.is<Heartbeat>() || reader.place() != start) {
      return reader.mark() == file.mark;
    }
  }
} catch (const ServerError& error) {
  if (!is_unavailable_binlog(error)) throw;
  return false;
} catch (const Error& error) {
  // In another file, the offset may be in the middle of an event.
  if (error.code() != ErrorCode::CORRUPTED_DATA && error.code() != ErrorCode::CHECKSUM_DOESNT_MATCH &&
      error.code() != ErrorCode::CANNOT_READ_ALL_DATA && error.code() != ErrorCode::NOT_IMPLEMENTED) {
    throw;
  }
  return false;
}

bool is_unavailable_binlog(const ServerError& error) { return error.number() == ER_MASTER_FATAL_ERROR_READING_BINLOG; }

}  // namespace varve::mysql
