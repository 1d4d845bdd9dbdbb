// system.events, system.metrics, system.asynchronous_metrics, system.errors and system.disks.
#include <filesystem>

#include "core/io/disk_space.h"
#include "query/table/tables.h"
#include "server/system/row_table.h"
#include "server/watch/metrics.h"
#include "server/watch/watch_tables.h"

namespace varve {
namespace {

struct ReadingsTable {
  const char* name;
  const char* engine;
  const char* comment;
  const char* name_column;
  const char* value_type;
  Metrics::Readings (Metrics::*read)() const;
};

constexpr ReadingsTable kReadingsTables[] = {
    {"events", "SystemEvents", "What the server has done since it started.", "event", "UInt64", &Metrics::events},
    {"metrics", "SystemMetrics", "What the server has and does now.", "metric", "Int64", &Metrics::metrics},
    {"asynchronous_metrics", "SystemAsynchronousMetrics", "The state of the process, its disk and its replicas.",
     "metric", "Float64", &Metrics::asynchronous_metrics},
};

TablePtr readings_table(const ReadingsTable& table, const Metrics& metrics) {
  using Row = const counters::Reading&;
  return RowTable<counters::Reading>::make(
      table.engine, table.comment, [&table, &metrics](const QueryContext&) { return (metrics.*table.read)(); },
      {
          {table.name_column, "String", [](Row row) -> Value { return row.name; }},
          {"value", table.value_type, [](Row row) -> Value { return row.value; }},
          {"description", "String", [](Row row) -> Value { return row.description; }},
          {"name", "String", [](Row row) -> Value { return row.name; }},
      });
}

TablePtr errors_table() {
  using Row = const counters::ErrorTally&;
  return RowTable<counters::ErrorTally>::make(
      "SystemErrors", "The errors of statements and of background work since the server started.",
      [](const QueryContext&) { return counters::read_errors(); },
      {
          {"name", "String", [](Row row) -> Value { return error_code_name(row.code); }},
          {"code", "Int32", [](Row row) -> Value { return static_cast<int32_t>(row.code); }},
          {"value", "UInt64", [](Row row) -> Value { return row.count; }},
          {"last_error_time", "DateTime", [](Row row) -> Value { return row.time; }},
          {"last_error_message", "String", [](Row row) -> Value { return row.message; }},
          {"remote", "UInt8", [](Row) -> Value { return 0; }},
          {"query_id", "String", [](Row row) -> Value { return row.query_id; }},
      });
}

struct Disk {
  std::string path;
  DiskSpace space;
};

std::vector<Disk> list_disks(const std::string& data_dir) {
  return {{(std::filesystem::absolute(data_dir) / "").lexically_normal().string(), disk_space(data_dir)}};
}

TablePtr disks_table(const std::string& data_dir) {
  using Row = const Disk&;
  return RowTable<Disk>::make("SystemDisks", "The disk that holds the data folder.",
                              [data_dir](const QueryContext&) { return list_disks(data_dir); },
                              {
                                  {"name", "String", [](Row) -> Value { return "default"; }},
                                  {"path", "String", [](Row row) -> Value { return row.path; }},
                                  {"free_space", "UInt64", [](Row row) -> Value { return row.space.available; }},
                                  {"total_space", "UInt64", [](Row row) -> Value { return row.space.total; }},
                                  {"unreserved_space", "UInt64", [](Row row) -> Value { return row.space.available; }},
                                  {"keep_free_space", "UInt64", [](Row) -> Value { return 0; }},
                                  {"type", "String", [](Row) -> Value { return "Local"; }},
                                  {"is_encrypted", "UInt8", [](Row) -> Value { return 0; }},
                                  {"is_remote", "UInt8", [](Row) -> Value { return 0; }},
                              });
}

}  // namespace

void attach_metric_tables(Tables& tables, const Metrics& metrics) {
  for (const ReadingsTable& table : kReadingsTables)
    tables.attach_system_table(table.name, readings_table(table, metrics));
  tables.attach_system_table("errors", errors_table());
  tables.attach_system_table("disks", disks_table(metrics.data_dir()));
}

}  // namespace varve
