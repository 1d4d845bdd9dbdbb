#include "query/table/stored_table.h"

#include "query/table/tables.h"

namespace varve {
namespace {

TableStatePtr require_state(const CatalogSnapshot& snapshot, TableId id) {
  TableStatePtr state = snapshot.find_table(id);
  if (!state) throw Error(ErrorCode::TABLE_IS_DROPPED, "The table was dropped while the statement ran.");
  return state;
}

}  // namespace

TableStatePtr StoredTable::state(const QueryContext& context) const {
  return require_state(context.snapshot->catalog(), id_);
}

TableStatePtr StoredTable::current_state() const { return require_state(*catalog_.snapshot(), id_); }

DefinitionPtr StoredTable::definition(const QueryContext& context) const { return definition_of(*state(context)); }

DefinitionPtr StoredTable::definition_of(const TableState& state) const {
  const std::lock_guard lock(cache_mutex_);
  if (cached_text_ != state.definition) {
    cached_definition_ = std::make_shared<TableDefinition>(definition_from_text(*state.definition));
    cached_text_ = state.definition;
  }
  return cached_definition_;
}

void StoredTable::alter(std::span<const ast::AlterCommand> commands, const QueryContext& context) {
  const std::lock_guard lock(alter_mutex_);
  std::string text =
      definition_to_text(alter_definition(*definition_of(*current_state()), commands, context.functions));
  check_definition(definition_from_text(text));
  Transaction record = context.ddl_record;
  record.set_definition(id_, std::move(text));
  catalog_.commit(record);
}

}  // namespace varve
