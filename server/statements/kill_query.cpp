#include "server/statements/kill_query.h"

#include <algorithm>
#include <set>
#include <thread>

#include "query/table/chunk_table.h"
#include "sql/parser.h"
#include "sql/printer.h"

namespace varve {
namespace {

constexpr std::chrono::milliseconds kPollInterval{10};

std::set<std::string> matching_ids(const ast::Expression& condition, const QueryContext& context) {
  const SelectResult result =
      run_select(*parse_query("SELECT query_id FROM system.processes WHERE " + to_sql(condition)), context);
  std::set<std::string> ids;
  OrderedReader reader(*result.rows, context.execution);
  while (const std::optional<Chunk> chunk = reader.next()) {
    for (size_t row = 0; row < chunk->rows; ++row) ids.insert(chunk->columns[0].value(row).string());
  }
  return ids;
}

void wait_for_end(const Process& process, const ProcessList& processes, const Execution& waiter) {
  while (std::ranges::count(processes.list(), process.execution, &Process::execution) > 0) {
    waiter.check();
    std::this_thread::sleep_for(kPollInterval);
  }
}

}  // namespace

SelectResult run_kill_query(const ast::KillQuery& kill, const ProcessList& processes, const QueryContext& context) {
  // Listed first, so that a later statement which takes over an id is not hit.
  std::vector<Process> chosen = processes.list();
  const std::set<std::string> ids = matching_ids(*kill.where, context);
  std::erase_if(chosen, [&](const Process& process) {
    return process.execution.get() == &context.execution || !ids.contains(process.query_id);
  });
  for (const Process& process : chosen) process.execution->cancel();

  std::vector<std::vector<Value>> rows;
  for (const Process& process : chosen) {
    if (kill.sync) wait_for_end(process, processes, context.execution);
    rows.push_back({kill.sync ? "finished" : "waiting", process.query_id, process.user, process.sql});
  }
  Columns columns;
  for (const char* name : {"kill_status", "query_id", "user", "query"}) columns.push_back({name, TypeId::string});
  return {.columns = columns, .rows = make_chunk_source(make_chunks(columns, rows))};
}

}  // namespace varve
