#include "server/drop_sweeper.h"

#include <condition_variable>
#include <utility>

#include "core/error.h"
#include "core/log.h"
#include "ddl/undrop/dropped_tables.h"
#include "server/disk_watch.h"
#include "server/system/row_table.h"

namespace varve {
namespace {

using std::chrono::system_clock;

struct Listed : DroppedTable {
  size_t index = 0;
  system_clock::time_point kept_until;
};

TablePtr make_dropped_tables_table(std::chrono::milliseconds kept_time) {
  const auto list = [kept_time](const QueryContext& context) {
    std::vector<Listed> rows;
    for (const DroppedTable& table : list_dropped_tables(context.tables.catalog())) {
      rows.push_back({table, rows.size(), table.time + kept_time});
    }
    return rows;
  };
  using Row = const Listed&;
  return RowTable<Listed>::make(
      "SystemDroppedTables", "The dropped tables that UNDROP can still bring back.", list,
      {
          {"index", "UInt32", [](Row row) -> Value { return row.index; }},
          {"database", "String", [](Row row) -> Value { return row.name.database; }},
          {"table", "String", [](Row row) -> Value { return row.name.table; }},
          {"uuid", "UUID", [](Row row) -> Value { return UInt128{row.id.high} << 64 | row.id.low; }},
          {"engine", "String", [](Row row) -> Value { return row.engine; }},
          {"table_dropped_time", "DateTime", [](Row row) -> Value { return system_clock::to_time_t(row.time); }},
          {"kept_until", "DateTime", [](Row row) -> Value { return system_clock::to_time_t(row.kept_until); }},
      });
}

}  // namespace

DropSweeper::DropSweeper(Tables& tables, const DiskWatch& disk, std::chrono::milliseconds kept_time)
    : tables_(tables),
      disk_(disk),
      kept_time_(kept_time),
      thread_([this](const std::stop_token& stop) { keep_sweeping(stop); }) {
  tables.attach_system_table("dropped_tables", make_dropped_tables_table(kept_time));
}

void DropSweeper::sweep() {
  const std::lock_guard lock(mutex_);
  try {
    std::vector<DroppedTable> due = list_dropped_tables(tables_.catalog());
    if (due.empty()) return;
    const bool needs_space = disk_.is_short_of_space();
    const system_clock::time_point now = system_clock::now();
    if (!needs_space) std::erase_if(due, [&](const DroppedTable& table) { return now < table.time + kept_time_; });
    purge_dropped_tables(tables_.catalog(), due);
    if (needs_space) log::warning("The disk is short of space, so {} dropped tables are deleted early.", due.size());
    last_failure_.clear();
  } catch (...) {
    const std::string failure = current_error().message();
    if (std::exchange(last_failure_, failure) != failure) log::warning("Cannot delete dropped tables: {}", failure);
  }
}

void DropSweeper::keep_sweeping(const std::stop_token& stop) {
  std::mutex mutex;
  std::condition_variable_any stopped;
  std::unique_lock lock(mutex);
  while (!stopped.wait_for(lock, stop, std::chrono::seconds(1), [&] { return stop.stop_requested(); })) sweep();
}

}  // namespace varve
