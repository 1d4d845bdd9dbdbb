// server/watch/query_log_row.h: one row of system.query_log, and its bytes.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "core/io/bytes.h"
#include "query/table/tables_used.h"

namespace varve {

struct QueryLogRow {
  static constexpr int kFormatVersion = 1;
  static constexpr size_t kMaxTextBytes = 10'000;  // A longer text is cut.
  static constexpr size_t kMaxTables = 100;

  enum class Type : uint8_t { query_start = 1, query_finish, exception_before_start, exception_while_processing };

  Type type = Type::query_start;
  uint64_t start_microseconds = 0;  // Since 1970.
  uint64_t elapsed_microseconds = 0;
  uint64_t read_rows = 0;
  uint64_t read_bytes = 0;
  uint64_t written_rows = 0;
  uint64_t written_bytes = 0;
  uint64_t result_rows = 0;
  uint64_t result_bytes = 0;
  uint64_t peak_memory = 0;
  uint64_t error_code = 0;

  std::string query_id;
  std::string initial_query_id;  // Empty unless it is a shard's part of another node's statement.
  std::string user;
  std::string address;
  std::string http_method;
  std::string user_agent;
  std::string database;
  std::string sql;
  std::string kind;
  std::string error_message;
  std::vector<std::pair<std::string, std::string>> settings;  // Those that are changed.
  TablesUsed::Names tables;

  uint64_t event_microseconds() const { return start_microseconds + elapsed_microseconds; }

  void write(ByteWriter& out) const;
  void read(ByteReader& in);  // Replaces every field, and reuses the memory of the texts.
};

}  // namespace varve
