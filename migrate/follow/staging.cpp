#include "migrate/follow/staging.h"

#include <utility>

#include "query/table/tables.h"

namespace varve::follow {

Staging::Staging(Tables& tables, Execution& execution, const FollowedTable& table)
    : tables_(tables), execution_(execution), staged_{.table_id = table.id, .attempt = RandomId::generate()} {
  const std::shared_ptr<const TablesSnapshot> snapshot = tables.snapshot();
  const TableStatePtr state = snapshot->catalog().find_table(table.id);
  if (!state) throw Error(ErrorCode::TABLE_IS_DROPPED, "The table was dropped.");
  staged_.table = snapshot->get({state->database, state->name});
}

void Staging::add(Chunk chunk) {
  if (chunk.rows > 0) chunks_.push_back(std::move(chunk));
}

void Staging::stage(const DefinitionPtr& definition) {
  if (chunks_.empty()) return;
  staged_.definition = definition;
  staged_.table->stage(std::exchange(chunks_, {}), staged_, QueryContext(tables_, execution_, {}, {}));
}

void Staging::write(Transaction& record) {
  if (std::exchange(truncates_, false)) record.remove_all_parts(staged_.table_id);
  has_written_ = !staged_.parts.empty();
  staged_.table->add_to_commit(staged_, record);
  staged_.parts.clear();
}

void Staging::after_commit() {
  if (std::exchange(has_written_, false)) staged_.table->after_commit(staged_);
}

void Staging::truncate() {
  chunks_.clear();
  staged_.parts.clear();
  truncates_ = true;
}

}  // namespace varve::follow
