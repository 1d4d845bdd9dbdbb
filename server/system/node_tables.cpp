// system.clusters, system.macros and system.processes.
#include "config/config.h"
#include "config/live_config.h"
#include "query/table/tables.h"
#include "replication/service.h"
#include "server/statements/process_list.h"
#include "server/system/row_table.h"
#include "server/system/system_tables.h"

namespace varve {
namespace {

struct ReplicaRow {
  std::string cluster;
  size_t shard_number = 0;
  uint32_t shard_weight = 1;
  size_t replica_number = 0;
  std::string node;
  bool is_local = false;
  std::string address;  // Empty for a node that has never registered.
  uint16_t port = 0;
};

void locate(ReplicaRow& row, const Config& config, const NodeDirectory& directory) {
  if (row.is_local) {
    row.address = config.advertise;
    row.port = config.http_port;
  } else if (const auto known = directory.find(row.node); known != directory.end()) {
    row.address = known->second.host();
    row.port = known->second.http_port;
  }
}

std::vector<ReplicaRow> list_replicas(const Config& config, const NodeDirectory& directory) {
  std::vector<ReplicaRow> rows;
  for (const auto& [name, cluster] : config.clusters) {
    for (size_t shard = 0; shard < cluster.shards.size(); ++shard) {
      size_t replica = 0;
      for (const std::string& node : cluster.shards[shard].replicas) {
        rows.push_back({name, shard + 1, cluster.shards[shard].weight, ++replica, node, node == config.node});
        locate(rows.back(), config, directory);
      }
    }
  }
  return rows;
}

TablePtr clusters_table(const LiveConfig& config, Replication& replication) {
  using Row = const ReplicaRow&;
  return RowTable<ReplicaRow>::make("SystemClusters", "The nodes of each configured cluster.",
                                    [&config, &replication](const QueryContext&) {
                                      return list_replicas(*config.current(), replication.known_nodes());
                                    },
                                    {
                                        {"cluster", "String", [](Row row) -> Value { return row.cluster; }},
                                        {"shard_num", "UInt32", [](Row row) -> Value { return row.shard_number; }},
                                        {"shard_weight", "UInt32", [](Row row) -> Value { return row.shard_weight; }},
                                        {"internal_replication", "UInt8", [](Row) -> Value { return 1; }},
                                        {"replica_num", "UInt32", [](Row row) -> Value { return row.replica_number; }},
                                        {"host_name", "String", [](Row row) -> Value { return row.node; }},
                                        {"host_address", "String", [](Row row) -> Value { return row.address; }},
                                        {"port", "UInt16", [](Row row) -> Value { return row.port; }},
                                        {"is_local", "UInt8", [](Row row) -> Value { return row.is_local; }},
                                        {"user", "String", [](Row) -> Value { return "default"; }},
                                        {"default_database", "String", [](Row) -> Value { return ""; }},
                                        {"errors_count", "UInt32", [](Row) -> Value { return 0; }},
                                        {"estimated_recovery_time", "UInt32", [](Row) -> Value { return 0; }},
                                        {"name", "String", [](Row row) -> Value { return row.cluster; }},
                                    });
}

using Macro = std::pair<std::string, std::string>;

std::vector<Macro> list_macros(const QueryContext& context) {
  return {context.functions.macros.begin(), context.functions.macros.end()};
}

TablePtr macros_table() {
  using Row = const Macro&;
  return RowTable<Macro>::make("SystemMacros", "What {name} stands for in the arguments of an engine.", list_macros,
                               {
                                   {"macro", "String", [](Row row) -> Value { return row.first; }},
                                   {"substitution", "String", [](Row row) -> Value { return row.second; }},
                               });
}

TablePtr processes_table(const ProcessList& processes) {
  using Row = const Process&;
  return RowTable<Process>::make(
      "SystemProcesses", "The statements that are running now.",
      [&processes](const QueryContext&) { return processes.list(); },
      {
          {"is_initial_query", "UInt8", [](Row) -> Value { return 1; }},
          {"user", "String", [](Row row) -> Value { return row.user; }},
          {"query_id", "String", [](Row row) -> Value { return row.query_id; }},
          {"initial_user", "String", [](Row row) -> Value { return row.user; }},
          {"initial_query_id", "String", [](Row row) -> Value { return row.query_id; }},
          {"elapsed", "Float64", [](Row row) -> Value { return row.elapsed_seconds(); }},
          {"is_cancelled", "UInt8", [](Row row) -> Value { return row.execution->is_cancelled(); }},
          {"read_rows", "UInt64", [](Row row) -> Value { return row.execution->progress().read_rows.load(); }},
          {"read_bytes", "UInt64", [](Row row) -> Value { return row.execution->progress().read_bytes.load(); }},
          {"total_rows_approx", "UInt64",
           [](Row row) -> Value { return row.execution->progress().total_rows_to_read.load(); }},
          {"written_rows", "UInt64", [](Row row) -> Value { return row.execution->progress().written_rows.load(); }},
          {"written_bytes", "UInt64", [](Row row) -> Value { return row.execution->progress().written_bytes.load(); }},
          {"memory_usage", "Int64", [](Row row) -> Value { return row.memory->used(); }},
          {"peak_memory_usage", "Int64", [](Row row) -> Value { return row.memory->peak(); }},
          {"query", "String", [](Row row) -> Value { return row.sql; }},
          {"current_database", "String", [](Row row) -> Value { return row.database; }},
      });
}

}  // namespace

void attach_node_tables(Tables& tables, const LiveConfig& config, const ProcessList& processes,
                        Replication& replication) {
  tables.attach_system_table("clusters", clusters_table(config, replication));
  tables.attach_system_table("macros", macros_table());
  tables.attach_system_table("processes", processes_table(processes));
}

}  // namespace varve
