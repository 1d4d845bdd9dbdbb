#include "query/rewrite/sorting_key.h"

#include "core/text/strings.h"
#include "query/engines/merge_tree_schema.h"
#include "query/table/definition/column_rules.h"
#include "sql/printer.h"

namespace varve {
namespace {

void require_constant_in_old_rows(const ast::ExpressionPtr& element, const TableDefinition& before,
                                  const TableDefinition& after) {
  for (const std::string& name : names_used(element)) {
    const TableColumn* column = after.find_column(name);
    if (!column || (column->id >= before.next_column_id && !column->default_value && !column->absent_value)) continue;
    throw Error(ErrorCode::BAD_ARGUMENTS,
                "ORDER BY cannot gain {}, because the rows are not sorted by column {}. It can gain only columns that "
                "the same ALTER adds, without a default.",
                to_sql(*element), backquote_if_needed(name));
  }
}

}  // namespace

bool check_sorting_key_change(const TableDefinition& before, const TableDefinition& after) {
  const ast::Expressions old_key = key_elements(before.engine.order_by);
  const ast::Expressions new_key = key_elements(after.engine.order_by);
  size_t kept = 0;
  for (const ast::ExpressionPtr& element : new_key) {
    if (kept < old_key.size() && to_sql(*element) == to_sql(*old_key[kept])) {
      ++kept;
    } else {
      require_constant_in_old_rows(element, before, after);
    }
  }
  if (kept < old_key.size() && before.engine.name.ends_with("VersionedCollapsingMergeTree")) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "ORDER BY cannot lose an element, because {} sorts by its version after it.",
                before.engine.name);
  }
  return kept < old_key.size() || kept < new_key.size();
}

}  // namespace varve
