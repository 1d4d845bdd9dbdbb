#include "server/watch/metrics.h"

#include <algorithm>

#include "core/io/disk_space.h"
#include "migrate/follow/database.h"
#include "query/table/broken_table.h"
#include "query/table/tables.h"
#include "replication/engine/replicas_status.h"
#include "server/host.h"
#include "server/memory.h"
#include "server/statements/process_list.h"

namespace varve {
namespace {

using Readings = Metrics::Readings;

struct TableTotals {
  uint64_t tables = 0;
  uint64_t broken_tables = 0;
  uint64_t parts = 0;
  uint64_t damaged_parts = 0;
  uint64_t most_parts_in_partition = 0;
};

// It opens no part, so it is as quick on a server that has just started.
TableTotals table_totals(const TablesSnapshot& snapshot) {
  TableTotals totals;
  for (const NamedTable& named : snapshot.all_tables()) {
    if (!named.state) continue;
    const std::vector<ActivePart>& parts = named.state->parts;
    ++totals.tables;
    totals.broken_tables += is_broken(*named.table);
    totals.parts += parts.size();
    for (size_t i = 0, first = 0; i < parts.size(); ++i) {
      if (parts[i].name.partition != parts[first].name.partition) first = i;
      totals.most_parts_in_partition = std::max(totals.most_parts_in_partition, i - first + 1);
      totals.damaged_parts += parts[i].file->health() == DataFile::Health::damaged;
    }
  }
  return totals;
}

uint64_t longest_follower_lag(const TablesSnapshot& snapshot) {
  int64_t seconds = 0;
  for (const follow::TableStatus& table : follow::list_tables(snapshot)) {
    seconds = std::max(seconds, table.lag_seconds.value_or(0));
  }
  return seconds;
}

Readings with(Readings first, const Readings& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

Readings Metrics::events() const {
  const ProcessUsage usage = process_usage();
  return with(counters::read_events(),
              {
                  {"cpu_user_microseconds", "UserTimeMicroseconds", "The CPU time of the server's own code.",
                   usage.user_microseconds},
                  {"cpu_system_microseconds", "SystemTimeMicroseconds",
                   "The CPU time of the kernel's work for the server.", usage.system_microseconds},
              });
}

Readings Metrics::metrics() const {
  const std::shared_ptr<const TablesSnapshot> snapshot = tables_.snapshot();
  const TableTotals tables = table_totals(*snapshot);
  const ReplicaTotals replicas = replica_totals(*snapshot);
  return with(
      counters::read_gauges(),
      {
          {"running_queries", "Query", "Statements that are running.", processes_.list().size()},
          {"memory_tracked_bytes", "MemoryTracking", "The memory that counts against max_server_memory.",
           memory_.whole()->used()},
          {"databases", "AttachedDatabase", "Databases, without the built-in ones.",
           snapshot->catalog().databases->size()},
          {"tables", "AttachedTable", "Tables and views, without the built-in ones.", tables.tables},
          {"broken_tables", "BrokenTable", "Tables that failed to load.", tables.broken_tables},
          {"replicated_tables", "AttachedReplicatedTable", "Replicated tables.", replicas.replicas},
          {"readonly_replicas", "ReadonlyReplica", "Replicated tables that take no writes here.", replicas.read_only},
          {"parts", "PartsActive", "Active parts.", tables.parts},
          {"damaged_parts", "PartsDamaged", "Active parts that are known to be damaged.", tables.damaged_parts},
      });
}

Readings Metrics::asynchronous_metrics() const {
  const std::shared_ptr<const TablesSnapshot> snapshot = tables_.snapshot();
  const ReplicaTotals replicas = replica_totals(*snapshot);
  const ProcessUsage usage = process_usage();
  const DiskSpace disk = disk_space(data_dir_);
  const uint64_t uptime = std::chrono::floor<std::chrono::seconds>(std::chrono::steady_clock::now() - started_).count();
  return {
      {"uptime_seconds", "Uptime", "The time since the server started.", uptime},
      {"memory_resident_bytes", "MemoryResident", "The memory that the process holds.", resident_memory()},
      {"memory_allocated_bytes", "jemalloc.allocated", "The part of it that is in use.", allocated_memory()},
      {"memory_limit_bytes", "MemoryLimit", "max_server_memory, as it is in force.", memory_.limit()},
      {"threads", "ProcessThreads", "The threads of the process.", usage.threads},
      {"open_files", "ProcessOpenFiles", "The files and sockets that the process has open.", usage.open_files},
      {"disk_size_bytes", "DiskTotal_default", "The size of the disk of data_dir.", disk.total},
      {"disk_available_bytes", "DiskAvailable_default", "The space that is left on it.", disk.available},
      {"max_parts_in_partition", "MaxPartCountForPartition", "The most active parts that any partition has.",
       table_totals(*snapshot).most_parts_in_partition},
      {"max_replica_delay_seconds", "ReplicasMaxAbsoluteDelay",
       "The age of the oldest commit that a replica knows of and does not show.", replicas.longest_delay},
      {"replication_queue_entries", "ReplicasSumQueueSize", "The entries in the queues of all replicas.",
       replicas.queue_entries},
      {"max_replication_queue_entries", "ReplicasMaxQueueSize", "The entries in the longest of those queues.",
       replicas.longest_queue},
      {"lost_parts", "ReplicasSumLostPartCount", "Parts that no replica had, and that were given up.",
       replicas.lost_parts},
      {"max_follower_lag_seconds", "FollowersMaxLag", "How far the slowest table that follows MySQL is behind.",
       longest_follower_lag(*snapshot)},
  };
}

}  // namespace varve
