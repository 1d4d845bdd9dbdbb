// migrate/mysql/binlog/events.h: the binlog's bytes as events, for MySQL 5.7 and later and for MariaDB.
//
// It does no I/O. An event that it does not know is an error, unless the server marked it as one to ignore.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/io/stream.h"
#include "migrate/mysql/position.h"
#include "migrate/mysql/schema/statement.h"

namespace varve::mysql {

// How a column's values are laid out in rows events.
struct WireColumn {
  uint8_t type = 0;       // MySQL's number. A CHAR, an ENUM and a SET have their own.
  uint16_t metadata = 0;  // A length, a scale or both, by type.

  bool operator==(const WireColumn&) const = default;
};

struct TableMap {
  uint64_t id = 0;  // Valid to the end of the transaction.
  std::string database;
  std::string table;
  std::vector<WireColumn> columns;
};

struct RowsEvent {
  enum class Action : uint8_t { insert, update, remove };
  Action action = Action::insert;
  uint64_t table_id = 0;
  bool is_complete = true;  // Every image has the whole value of every column.
  std::string_view images;
};

struct TransactionStart {
  std::optional<Gtid> gtid;
  bool implies_begin = false;  // Otherwise it is one statement, unless that is BEGIN or XA START.
  bool is_xa = false;
};

struct Commit {};
struct XaPrepare {
  bool commits = false;  // XA COMMIT ... ONE PHASE.
};
struct Rotate {
  std::string file;
  uint64_t offset = 0;
};
struct FileStart {};  // Its timestamp is when the file was created, also if the stream starts further on.
struct Heartbeat {};  // The server has nothing to send.
struct Incident {};   // The server changed rows and failed to log them.
struct Ignored {};

struct Event {
  using Body = std::variant<Ignored, TransactionStart, TableMap, RowsEvent, LoggedStatement, Commit, XaPrepare, Rotate,
                            FileStart, Heartbeat, Incident>;
  uint32_t timestamp = 0;
  uint32_t end_offset = 0;  // The low bits of where the next event begins in its file; or 0 if it is in none.
  Body body;

  template <typename Kind>
  bool is() const {
    return std::holds_alternative<Kind>(body);
  }
};

// Not thread-safe.
class EventParser {
 public:
  explicit EventParser(bool has_checksums) : has_checksums_(has_checksums) {}

  // Takes the bytes of one event, which must last while next() gives events: several, for a compressed transaction.
  // Views in an event last until the next call of either. Damage throws.
  void feed(std::string_view bytes);
  std::optional<Event> next();

 private:
  Event parse(std::string_view bytes);
  Event::Body parse_body(uint8_t type, uint16_t flags, std::string_view body);
  RowsEvent parse_rows(uint8_t type, std::string_view body);
  LoggedStatement parse_query(uint8_t type, uint16_t flags, std::string_view body);
  void open_payload(std::string_view body);
  bool read_from_payload();
  std::string_view inflate(std::string_view packed);

  bool has_checksums_;
  std::optional<std::string_view> fed_;
  std::string inflated_;

  std::unique_ptr<InputStream> packed_payload_;
  std::unique_ptr<InputStream> payload_;  // Null outside a compressed transaction.
  uint32_t payload_end_offset_ = 0;
  std::string payload_event_;
};

}  // namespace varve::mysql
