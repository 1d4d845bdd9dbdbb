#include "query/table/broken_table.h"

#include "core/log.h"
#include "query/table/tables.h"

namespace varve {
namespace {

class BrokenTable final : public Table {
 public:
  BrokenTable(DefinitionPtr definition, const Error& reason)
      : definition_(std::move(definition)), code_(reason.code()), message_(reason.message()) {}

  DefinitionPtr definition(const QueryContext& /*context*/) const override { return definition_; }
  void before_read(QueryContext& /*context*/) override { fail(); }
  void before_write(const QueryContext& /*context*/) override { fail(); }
  void alter(std::span<const ast::AlterCommand> /*commands*/, const QueryContext& /*context*/) override { fail(); }
  void truncate(const QueryContext& /*context*/) override { fail(); }
  void optimize(const ast::Optimize& /*statement*/, const QueryContext& /*context*/) override { fail(); }
  void sync_replica(const QueryContext& /*context*/) override { fail(); }

 private:
  [[noreturn]] void fail() const { throw Error(code_, "{}", message_); }

  const DefinitionPtr definition_;
  const ErrorCode code_;
  const std::string message_;
};

DefinitionPtr best_definition(const TableState& state) {
  try {
    return std::make_shared<TableDefinition>(definition_from_text(*state.definition));
  } catch (const std::exception&) {
    return define_fixed_table("Unknown", {});
  }
}

}  // namespace

TablePtr make_broken_table(const TableState& state, Error reason) {
  reason.add_place(fmt::format("Table {} failed to load", QualifiedName{state.database, state.name}.text()));
  log::error("{}", reason.message());
  return std::make_shared<BrokenTable>(best_definition(state), reason);
}

TablePtr make_unready_table() {
  const Error reason(ErrorCode::TABLE_IS_READ_ONLY, "The table is being restored. Try again in a moment.");
  return std::make_shared<BrokenTable>(define_fixed_table("Unknown", {}), reason);
}

bool is_broken(const Table& table) { return dynamic_cast<const BrokenTable*>(&table) != nullptr; }

void require_loaded(Table& table, const QueryContext& context) {
  if (is_broken(table)) table.before_write(context);
}

}  // namespace varve
