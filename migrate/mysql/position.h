// migrate/mysql/position.h: places in a binlog, between two transactions.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace varve::mysql {

// The global id of one transaction.
struct Gtid {
  std::string origin;  // MySQL's "uuid" or "uuid:tag", or the number of MariaDB's domain.
  uint64_t number = 0;
  std::optional<uint32_t> server;  // MariaDB's alone.
};

// MySQL's "uuid:1-91:tag:1,uuid:1-5", or MariaDB's "0-1-77,1-2-5", in which each stands for its domain up to there.
class GtidSet {
 public:
  static GtidSet parse(std::string_view text);  // Throws BAD_ARGUMENTS.

  std::string text() const;
  std::string mysql_bytes() const;  // As COM_BINLOG_DUMP_GTID takes it.

  void add(const Gtid& next);  // The transaction that follows these in the binlog.
  void merge(const GtidSet& other);
  bool contains(const Gtid& gtid) const;
  bool contains(const GtidSet& other) const;
  bool operator==(const GtidSet&) const = default;

 private:
  struct Origin {
    std::map<uint64_t, uint64_t> ranges;  // From first to last. They neither overlap nor touch.
    std::optional<uint32_t> server;

    void add(uint64_t first, uint64_t last);
    bool contains(uint64_t first, uint64_t last) const;
    bool operator==(const Origin&) const = default;
  };

  std::map<std::string, Origin> origins_;
};

// GTIDs mean the same on every server of a replica set, and decide wherever both sides of a comparison have them. The
// file and the offset hold for one server alone.
struct Position {
  std::string file;  // Empty if only the GTIDs are known.
  uint64_t offset = 0;
  std::optional<GtidSet> gtids;

  // "binlog.000003:1234;GTIDS", "binlog.000003:1234" or "GTIDS". Throws BAD_ARGUMENTS.
  static Position parse(std::string_view text);
  std::string text() const;

  // Whether everything before `other` is also before this.
  bool includes(const Position& other) const;
  void merge(const Position& other);  // Moves on to include `other`.
  Position without_gtids() const { return {file, offset}; }
  bool operator==(const Position&) const = default;
};

// Where an event begins in its file, and a hash of its bytes.
struct EventMark {
  uint32_t offset = 0;  // 0 if it marks none.
  uint64_t hash = 0;

  bool operator==(const EventMark&) const = default;
};

// After a reset, a server gives the same names to new files, even within a second. A crash can take the end of one.
struct BinlogFile {
  std::string name;
  uint32_t created = 0;  // In seconds since 1970.
  EventMark mark;        // The end of a transaction in it, which has a number that the server does not soon give again.

  bool operator==(const BinlogFile&) const = default;
};

}  // namespace varve::mysql
