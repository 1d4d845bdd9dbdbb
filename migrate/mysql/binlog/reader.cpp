#include "migrate/mysql/binlog/reader.h"

#include <mariadb/mysqld_error.h>

#include "core/io/bytes.h"
#include "migrate/mysql/server.h"
#include "storage/catalog/random_id.h"

namespace varve::mysql {
namespace {

constexpr uint8_t kDumpCommand = 18;
constexpr uint8_t kDumpByGtidsCommand = 30;
constexpr uint32_t kFirstOffset = 4;
constexpr std::chrono::seconds kLongestSilence{30};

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
    parser_.feed(packet.substr(1));
  }
}

// Events give 32 bits of their offset, and one transaction can carry a file past that.
void BinlogReader::move_past(const Event& event) {
  if (const auto* rotate = std::get_if<Rotate>(&event.body)) {
    place_ = {rotate->file, rotate->offset};
  } else if (const uint32_t step = event.end_offset - place_.offset; event.end_offset != 0 && step <= INT32_MAX) {
    place_.offset += step;
  }
}

bool has_binlog_file(const Login& login, Cancellation& cancellation, const BinlogFile& file) {
  constexpr std::chrono::milliseconds kHeartbeat{100};  // By which the server notices that the reader has gone.
  try {
    for (BinlogReader reader(login, cancellation, {file.name, kFirstOffset}, kHeartbeat);;) {
      const Event event = reader.next();
      if (std::holds_alternative<FileStart>(event.body)) return event.timestamp == file.created;
    }
  } catch (const ServerError& error) {
    if (!is_unavailable_binlog(error)) throw;
    return false;
  }
}

bool is_unavailable_binlog(const ServerError& error) { return error.number() == ER_MASTER_FATAL_ERROR_READING_BINLOG; }

}  // namespace varve::mysql
