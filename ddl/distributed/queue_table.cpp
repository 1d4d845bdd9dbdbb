#include "ddl/distributed/queue_table.h"

#include "ddl/distributed/queue.h"
#include "query/table/chunk_table.h"
#include "replication/async/scope.h"

namespace varve {
namespace {

using Rows = std::vector<std::vector<Value>>;

enum HostStatus : int16_t { kInactive, kActive, kFinished };

Columns queue_columns() {
  const Type status =
      Type::enumeration(TypeId::enum8, {{"Inactive", kInactive}, {"Active", kActive}, {"Finished", kFinished}});
  return {{"entry", TypeId::string},
          {"entry_version", TypeId::uint8},
          {"initiator_host", TypeId::string},
          {"cluster", TypeId::string},
          {"query", TypeId::string},
          {"settings", Type::map(TypeId::string, TypeId::string)},
          {"query_create_time", TypeId::datetime},
          {"host", TypeId::string},
          {"status", status},
          {"exception_code", Type(TypeId::uint16).nullable()},
          {"exception_text", Type(TypeId::string).nullable()},
          {"query_finish_time", Type(TypeId::datetime).nullable()},
          {"query_duration_ms", Type(TypeId::uint64).nullable()}};
}

uint64_t to_seconds(int64_t milliseconds) { return milliseconds / 1000; }

std::vector<Value> make_row(const QueuedDdl& queued, const HostProgress& host) {
  const DdlEntry& entry = queued.entry;
  Value::List settings;
  for (const ast::Setting& setting : entry.settings) settings.emplace_back(Value::List{setting.name, setting.value});
  const int16_t status = host.outcome ? kFinished : host.active ? kActive : kInactive;
  std::vector<Value> row = {
      queued.name, entry.version, entry.initiator, entry.cluster, entry.query, settings, to_seconds(queued.created_ms),
      host.host,   status};
  const size_t all_columns = row.size() + 4;
  if (host.outcome) {
    const uint64_t duration_ms = std::max<int64_t>(0, host.finished.created_ms - queued.created_ms);
    row.insert(row.end(), {static_cast<uint64_t>(host.outcome->status), host.outcome->error,
                           to_seconds(host.finished.created_ms), duration_ms});
  }
  row.resize(all_columns);
  return row;
}

Task<Rows> read_rows(Coordinator& coordinator) {
  constexpr std::chrono::seconds kConnectionPatience(
      2);  // A server that has just started may not have its session yet.
  co_await await_session(coordinator, kConnectionPatience);
  co_await coordinator.sync();
  auto names = co_await list_ddl_queue(coordinator);
  const auto entries = co_await read_ddl_entries(coordinator, std::move(names));
  std::vector<Task<std::vector<HostProgress>>> reads;
  reads.reserve(entries.size());
  for (const QueuedDdl& queued : entries)
    reads.push_back(read_ddl_progress(coordinator, DdlPaths(queued.name), queued.entry.hosts));
  const auto progress = co_await when_all(std::move(reads));

  Rows rows;
  for (size_t i = 0; i < entries.size(); ++i) {
    for (const HostProgress& host : progress[i]) rows.push_back(make_row(entries[i], host));
  }
  co_return rows;
}

class DdlQueueTable final : public ChunkTable {
 public:
  DdlQueueTable(Coordinator* coordinator, Scope& scope)
      : ChunkTable("SystemDDLWorkerQueue", queue_columns(),
                   "Statements run ON CLUSTER, and how far each host is with them."),
        coordinator_(coordinator),
        scope_(scope) {}

 private:
  std::vector<Chunk> read(const TableScan& /*request*/, const QueryContext& context) const override {
    if (!coordinator_) return {};
    return to_chunks(scope_.block_on(read_rows(*coordinator_), &context.execution));
  }

  Coordinator* coordinator_;
  Scope& scope_;
};

}  // namespace

TablePtr make_ddl_queue_table(Coordinator* coordinator, Scope& scope) {
  return std::make_shared<DdlQueueTable>(coordinator, scope);
}

}  // namespace varve
