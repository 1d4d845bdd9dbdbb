#include "ddl/views/view_checks.h"

#include <algorithm>

#include "core/text/strings.h"
#include "query/insert/forwarder.h"
#include "query/select.h"
#include "query/views/stand_in.h"

namespace varve {
namespace {

using Command = ast::AlterCommand;

void require_no_cycle(const MaterializedView& view, const QueryContext& context) {
  const TablePtr source = source_of(view.definition->query, context);
  std::vector<TablePtr> reached{target_of(view, context)};
  for (size_t i = 0; i < reached.size(); ++i) {
    if (reached[i] == source) {
      throw Error(ErrorCode::TOO_DEEP_RECURSION,
                  "{} would write its rows back to its own source, directly or through other views. Give it another "
                  "target.",
                  view.title());
    }
    for (const MaterializedView& next : views_of(*reached[i], context)) {
      if (next.id == view.id || !context.find_table(next.target_name())) continue;
      TablePtr target = target_of(next, context);
      if (std::ranges::count(reached, target) == 0) reached.push_back(std::move(target));
    }
  }
}

// The names of the target's columns that the view fills.
std::set<std::string> filled_columns(const MaterializedView& view, const QueryContext& context) {
  const Columns result = describe_select(*view.definition->query, context);
  std::set<std::string> names;
  for (const size_t position : match_columns(result, *target_of(view, context)->definition(context)).in_result) {
    names.insert(result[position].name);
  }
  return names;
}

// Null if no column goes or changes, or if the commands are wrong, which the ALTER itself reports.
DefinitionPtr columns_after(const Table& table, std::span<const Command> commands, const QueryContext& context) {
  const auto can_break = [](const Command& command) {
    using enum Command::Kind;
    return command.kind == drop_column || command.kind == rename_column || command.kind == modify_column;
  };
  if (std::ranges::none_of(commands, can_break)) return nullptr;
  std::vector<Command> of_columns;
  std::ranges::copy_if(commands, std::back_inserter(of_columns), [&](const Command& command) {
    return can_break(command) || command.kind == Command::Kind::add_column;
  });
  try {
    return std::make_shared<TableDefinition>(
        alter_definition(*table.definition(context), of_columns, context.functions));
  } catch (const Error&) {
    return nullptr;
  }
}

// Empty if the view runs as before, or did not run before either.
std::string why_broken(const MaterializedView& view, std::span<const Command> commands, const QueryContext& before,
                       const QueryContext& after) {
  std::set<std::string> lost;
  try {
    lost = filled_columns(view, before);
  } catch (const Error&) {
    return "";
  }
  try {
    for (const std::string& name : filled_columns(view, after)) lost.erase(name);
  } catch (const Error& error) {
    return error.message();
  }
  const bool is_target = target_of(view, after) == after.stand_in;
  for (const Command& command : commands) {
    if (is_target && command.kind == Command::Kind::drop_column) lost.erase(command.name);
  }
  return lost.empty() ? "" : fmt::format("It would no longer fill column {}.", backquote_if_needed(*lost.begin()));
}

}  // namespace

Columns describe_view_query(const ast::QueryPtr& query, const QueryContext& context) {
  QueryContext reading = context;
  reading.session = nullptr;
  if (const TablePtr source = source_of(query, reading)) {
    require_local_rows(*source);
    return describe_select(*query,
                           with_stand_in(reading, source, rows_as_table(*source, source->definition(reading), {})));
  }
  Columns columns = describe_select(*query, reading);  // A missing table is the better error.
  if (const auto* select = query->as<ast::Select>(); select && !select->from) return columns;
  throw Error(
      ErrorCode::NOT_IMPLEMENTED,
      "A materialized view follows the INSERTs into the first table after its FROM, and this query has none there. "
      "Use CREATE VIEW or CREATE TABLE ... AS SELECT.");
}

void require_fit_for_target(const MaterializedView& view, const QueryContext& context) {
  const DefinitionPtr target = target_of(view, context)->definition(context);
  if (target->query) throw Error(ErrorCode::BAD_ARGUMENTS, "TO names a view, which holds no rows. Name a table.");
  require_local_rows(*target_of(view, context));
  match_columns(describe_view_query(view.definition->query, context), *target);
  require_no_cycle(view, context);
}

void require_whole_fit(const MaterializedView& view, const QueryContext& context) {
  require_fit_for_target(view, context);
  const DefinitionPtr target = target_of(view, context)->definition(context);
  for (const Column& column : describe_view_query(view.definition->query, context)) {
    if (target->find_column(column.name)) continue;
    throw Error(ErrorCode::THERE_IS_NO_COLUMN,
                "The SELECT gives a column {}, which the view's target lacks. Columns are matched by name: use AS.",
                backquote_if_needed(column.name));
  }
}

void require_views_survive(const TablePtr& table, std::span<const Command> commands, const QueryContext& context) {
  const std::vector<MaterializedView> views = attached_views(context);
  const DefinitionPtr altered = views.empty() ? nullptr : columns_after(*table, commands, context);
  if (!altered) return;
  QueryContext before = context;
  before.rights = nullptr;  // As the views run. They may read what this user cannot.
  const QueryContext after = with_stand_in(before, table, rows_as_table(*table, altered, {}));
  for (const MaterializedView& view : views) {
    const std::string reason = why_broken(view, commands, before, after);
    if (reason.empty()) continue;
    throw Error(ErrorCode::ALTER_OF_COLUMN_IS_FORBIDDEN,
                "Nothing was changed, because the materialized view {} would break. {} First drop the view, or change "
                "it with ALTER TABLE ... MODIFY QUERY.",
                view.name.text(), reason);
  }
}

}  // namespace varve
