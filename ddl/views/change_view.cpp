#include "ddl/views/change_view.h"

#include <algorithm>

#include "ddl/create_table.h"
#include "ddl/definition_rights.h"
#include "ddl/qualify.h"
#include "ddl/views/listing.h"
#include "ddl/views/view_checks.h"
#include "query/access/table_access.h"

namespace varve {
namespace {

using Command = ast::AlterCommand;

void modify_query(MaterializedView view, const ast::QueryPtr& query, const QueryContext& context) {
  TableDefinition definition = *view.definition;
  definition.query = qualify(query, context);
  require_may_save(definition.query, context);
  require_table(context, Right::write, view.target_name());
  const Columns columns = describe_view_query(definition.query, context);
  if (source_of(definition.query, context) != source_of(view.definition->query, context) &&
      !definition.listing.empty()) {
    throw Error(ErrorCode::NOT_IMPLEMENTED,
                "{} was created ON CLUSTER between replicated tables, and keeps its source. Create another view.",
                view.title());
  }
  definition.columns =
      (definition.target ? define_fixed_table("", columns) : target_of(view, context)->definition(context))->columns;
  ++definition.version;
  view.definition = std::make_shared<TableDefinition>(std::move(definition));
  require_fit_for_target(view, context);

  Transaction record = context.ddl_record;
  record.set_definition(view.id, definition_to_text(*view.definition));
  context.tables.catalog().commit(record);
}

// Any table may list it, since the source may have been renamed.
void end_listing(const MaterializedView& view, const std::set<QualifiedName>& dropped, const QueryContext& context) {
  for (const NamedTable& named : context.snapshot->all_tables(TablesSnapshot::Hidden::included)) {
    if (named.table->replication_path().empty() || dropped.contains(named.name)) continue;
    if (!lists_view(*named.table->definition(context), view.listing_key())) continue;
    unlist_view(*named.table, view.listing_key(), context);
  }
}

}  // namespace

bool alters_view_itself(std::span<const Command> commands) {
  return std::ranges::any_of(commands, [](const Command& command) {
    using enum Command::Kind;
    return command.kind == modify_query || command.kind == modify_comment || command.kind == add_column ||
           command.kind == drop_column || command.kind == rename_column || command.kind == modify_column ||
           command.kind == comment_column;
  });
}

void alter_materialized_view(const ast::Alter& alter, const QueryContext& context) {
  const TablePtr table = context.table(alter.table);
  const MaterializedView view = to_materialized_view(*table, context);
  const Command& first = alter.commands[0];
  if (alter.commands.size() == 1 && first.kind == Command::Kind::modify_query) {
    return modify_query(view, first.query, context);
  }
  if (alter.commands.size() == 1 && first.kind == Command::Kind::modify_comment)
    return table->alter(alter.commands, context);
  throw Error(
      ErrorCode::NOT_IMPLEMENTED,
      "A materialized view takes MODIFY QUERY or MODIFY COMMENT, one at a time. Change its columns in its target {}.",
      qualify(view.target_name(), context).text());
}

std::vector<ViewGate::Guard> retire_views(const std::vector<QualifiedName>& dropped, const QueryContext& context) {
  const QueryContext side = side_context(context);
  const std::set<QualifiedName> names(dropped.begin(), dropped.end());
  std::vector<TablePtr> sources;
  for (const NamedTable& named : side.snapshot->materialized_views()) {
    if (!names.contains(named.name)) continue;
    const MaterializedView view = to_materialized_view(*named.table, side);
    end_listing(view, names, side);
    if (TablePtr source = source_of(view.definition->query, side)) sources.push_back(std::move(source));
  }
  std::vector<ViewGate::Guard> pauses;
  pauses.reserve(sources.size());
  for (const TablePtr& source : sources) pauses.push_back(context.tables.view_gate().pause(*source, context.execution));
  return pauses;
}

}  // namespace varve
