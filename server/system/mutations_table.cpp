// system.mutations. A statement returns only when its change is committed, so every row is of a finished one.
#include "query/rewrite/mutation_list.h"
#include "query/table/tables.h"
#include "server/system/row_table.h"
#include "server/system/system_tables.h"

namespace varve {
namespace {

struct MutationRow {
  QualifiedName table;
  std::string id;
  int64_t create_time = 0;
  std::string command;
};

std::vector<MutationRow> list_commands(const QueryContext& context) {
  std::vector<MutationRow> rows;
  for (const NamedTable& table : context.snapshot->all_tables()) {
    if (!table.state) continue;
    for (const Mutation& mutation : list_mutations(context.tables.catalog(), table.state->id)) {
      const std::string id = table.table->committer() ? fmt::format("{:010}", mutation.number)
                                                      : fmt::format("mutation_{}.txt", mutation.number);
      for (const std::string& command : mutation.commands) {
        rows.push_back({table.name, id, mutation.create_time, "(" + command + ")"});
      }
    }
  }
  return rows;
}

TablePtr mutations_table() {
  using Row = const MutationRow&;
  return RowTable<MutationRow>::make(
      "SystemMutations", "The commands of the last 100 statements that changed each table's rows.", list_commands,
      {
          {"database", "String", [](Row row) -> Value { return row.table.database; }},
          {"table", "String", [](Row row) -> Value { return row.table.table; }},
          {"mutation_id", "String", [](Row row) -> Value { return row.id; }},
          {"command", "String", [](Row row) -> Value { return row.command; }},
          {"create_time", "DateTime", [](Row row) -> Value { return row.create_time; }},
          {"parts_to_do_names", "Array(String)", [](Row) -> Value { return Value::List(); }},
          {"parts_to_do", "Int64", [](Row) -> Value { return 0; }},
          {"is_done", "UInt8", [](Row) -> Value { return 1; }},
          {"is_killed", "UInt8", [](Row) -> Value { return 0; }},
          {"latest_failed_part", "String", [](Row) -> Value { return ""; }},
          {"latest_fail_time", "DateTime", [](Row) -> Value { return 0; }},
          {"latest_fail_reason", "String", [](Row) -> Value { return ""; }},
      });
}

}  // namespace

void attach_mutations_table(Tables& tables) { tables.attach_system_table("mutations", mutations_table()); }

}  // namespace varve
