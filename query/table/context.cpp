#include "query/table/context.h"

#include "query/access/table_access.h"
#include "query/table/tables.h"
#include "query/table/tables_used.h"
#include "storage/catalog/lost_journal.h"

namespace varve {

QueryContext::QueryContext(Tables& tables, Execution& execution, Settings settings, FunctionContext functions)
    : tables(tables),
      execution(execution),
      settings(std::move(settings)),
      functions(std::move(functions)),
      snapshot(tables.snapshot()) {
  this->functions.adopt(this->settings);
}

void QueryContext::renew_snapshot() { snapshot = tables.snapshot(); }

const std::string& QueryContext::database_of(const ast::TableName& name) const {
  return name.database.empty() ? functions.database : name.database;
}

bool QueryContext::is_temporary(const ast::TableName& name) const {
  return session && name.database.empty() && session->temporary_tables.contains(name.table);
}

TablePtr QueryContext::find_table(const ast::TableName& name) const {
  if (name.database.empty() && external_tables.contains(name.table)) return external_tables.at(name.table);
  const TablePtr table = is_temporary(name) ? snapshot->find(*session->temporary_tables.at(name.table))
                                            : snapshot->find({database_of(name), name.table});
  return table == hidden_table ? stand_in : table;
}

TablePtr QueryContext::table(const ast::TableName& name) const {
  TablesUsed::note(database_of(name), name.table);
  require_readable(*this, name);
  if (TablePtr found = find_table(name)) return visible_part(std::move(found), name, *this);
  // The part of the journal that cannot be read may have created the table.
  const std::string& damage = tables.catalog().damage();
  if (!damage.empty()) throw Error(ErrorCode::CORRUPTED_DATA, "{}", damage);
  require_journal(tables.catalog());
  return snapshot->get({database_of(name), name.table});
}

}  // namespace varve
