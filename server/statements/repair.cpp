#include "server/statements/repair.h"

#include <algorithm>

#include "core/error.h"
#include "core/text/strings.h"
#include "query/engines/merge_tree_base.h"
#include "query/repair/restore_tables.h"
#include "query/repair/set_aside.h"
#include "query/rewrite/partitions.h"
#include "query/views/materialized_view.h"
#include "server/statements/inspect.h"
#include "storage/catalog/lost_journal.h"

namespace varve {
namespace {

using Row = std::vector<Value>;

struct CheckedPart {
  TableStatePtr table;
  PartName name;
  std::string damage;
};

void check_parts(const MergeTreeBase& table, const PartSelection& selection, const QueryContext& context,
                 std::vector<CheckedPart>& checked) {
  if (table.replication_path().empty()) require_journal(table.catalog());
  const TableStatePtr state = table.state(context);
  const int64_t now = std::chrono::system_clock::to_time_t(context.functions.statement_time);
  for (const ActivePart& part : state->parts) {
    if (!selection.has(part.name)) continue;
    const std::string damage = check_part(table.catalog(), *state, part, now, [&] { context.execution.check(); });
    checked.push_back({state, part.name, damage});
  }
}

std::vector<CheckedPart> check_one_table(const ast::Check& check, const QueryContext& context) {
  const TablePtr table = storage_of(context.table(check.table), context);
  const auto* merge_tree = dynamic_cast<const MergeTreeBase*>(table.get());
  if (merge_tree == nullptr) {
    throw Error(ErrorCode::NOT_IMPLEMENTED, "CHECK TABLE is not implemented for the engine {}, which has no parts.",
                table->definition(context)->engine.name);
  }
  const PartSelection selection =
      check.partition ? select_parts(*merge_tree, *check.partition, context) : PartSelection();
  std::vector<CheckedPart> checked;
  check_parts(*merge_tree, selection, context, checked);
  if (!selection.part || !checked.empty()) return checked;
  throw Error(ErrorCode::NO_SUCH_DATA_PART, "The table has no part {}. system.parts lists those that it has.",
              selection.part->text());
}

std::vector<CheckedPart> check_all_tables(const QueryContext& context) {
  std::vector<CheckedPart> checked;
  for (const NamedTable& named : context.snapshot->all_tables()) {
    if (const auto* table = dynamic_cast<const MergeTreeBase*>(named.table.get()))
      check_parts(*table, {}, context, checked);
  }
  return checked;
}

}  // namespace

SelectResult run_check(const ast::Check& check, const QueryContext& context) {
  const bool is_of_all = check.table.table.empty();
  const std::vector<CheckedPart> checked = is_of_all ? check_all_tables(context) : check_one_table(check, context);
  if (context.settings.check_query_single_value_result) {
    const bool is_passed = std::ranges::all_of(checked, [](const CheckedPart& part) { return part.damage.empty(); });
    return result_of({{"result", TypeId::uint8}}, {Row{is_passed}});
  }
  Columns columns{{"part_path", TypeId::string}, {"is_passed", TypeId::uint8}, {"message", TypeId::string}};
  if (is_of_all) columns.insert(columns.begin(), {{"database", TypeId::string}, {"table", TypeId::string}});
  std::vector<Row> rows;
  for (const auto& [table, name, damage] : checked) {
    Row& row = rows.emplace_back(is_of_all ? Row{table->database, table->name} : Row());
    row.insert(row.end(), {name.text(), damage.empty(), damage});
  }
  return result_of(columns, rows);
}

SelectResult run_restore_tables(const ast::System& system, QueryContext& context) {
  if (!system.table.table.empty()) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "SYSTEM RESTORE TABLES takes no table's name: it restores them all.");
  }
  std::vector<Row> rows;
  for (const auto& [name, parts, row_count, note] : restore_tables(context)) {
    rows.push_back({name.database, name.table, parts, row_count, std::string(trim(note))});
  }
  return result_of({{"database", TypeId::string},
                    {"table", TypeId::string},
                    {"parts", TypeId::uint64},
                    {"rows", TypeId::uint64},
                    {"note", TypeId::string}},
                   rows);
}

}  // namespace varve
