// migrate/mysql/binlog/reader.h: a server's binlog from a position on, as a replica reads it. Not thread-safe.
#pragma once

#include <chrono>

#include "migrate/mysql/binlog/events.h"
#include "migrate/mysql/connection.h"

namespace varve::mysql {

class BinlogReader {
 public:
  // Starts by the position's GTIDs if it has them, unless is_exact_in_mariadb(). While the server has nothing to send,
  // it sends heartbeats.
  BinlogReader(Login login, Cancellation& cancellation, const Position& start, std::chrono::milliseconds heartbeat);

  Event next();  // Waits for it. Its views last until the next call.

  // The file and the offset after the last event. After a start by GTIDs, they may at first be earlier than that start.
  const Position& place() const { return place_; }

  // Of the last event, which must be in place()'s file. Nothing beyond 4 GiB, where no reader can start.
  std::optional<EventMark> mark() const;

 private:
  void request_by_gtids(const GtidSet& known);
  void request_by_file(const Position& start);
  void move_past(const Event& event);

  Connection connection_;
  EventParser parser_;
  Position place_;
  std::string_view event_bytes_;
};

// The file of `place`, with a mark that is not after it. It has no name if the server lacks it.
BinlogFile identify_binlog_file(const Login& login, Cancellation& cancellation, const Position& place);

// False if the file was purged or has lost its marked event, or if a reset has given its name to another.
bool has_binlog_file(const Login& login, Cancellation& cancellation, const BinlogFile& file);

// Whether the server cannot give the binlog from where it was asked, mostly because that was purged.
bool is_unavailable_binlog(const ServerError& error);

}  // namespace varve::mysql
