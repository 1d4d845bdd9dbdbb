#include "ddl/views/create_view.h"

#include "ddl/create_table.h"
#include "ddl/definition_rights.h"
#include "ddl/qualify.h"
#include "ddl/views/backfill.h"
#include "ddl/views/listing.h"
#include "ddl/views/pending_view.h"
#include "ddl/views/view_checks.h"
#include "query/engines/merge_tree_base.h"
#include "query/rewrite/hold.h"
#include "query/table/reserved_names.h"

namespace varve {
namespace {

using Mode = ast::CreateTable::Mode;

QualifiedName inner_name(const ast::CreateTable& create, const QueryContext& context) {
  return {context.database_of(create.name), inner_table_name(create.name.table)};
}

void check_form(const ast::CreateTable& create, const QueryContext& context) {
  const ast::Engine& engine = create.engine;
  const bool has_storage = !engine.name.empty() || engine.order_by || engine.primary_key || engine.partition_by ||
                           !engine.ttl.empty() || !create.indexes.empty() || !create.constraints.empty();
  if (create.to && (has_storage || !create.uuid.empty())) {
    throw Error(ErrorCode::SYNTAX_ERROR,
                "A materialized view takes either TO or an ENGINE with its clauses, not both.");
  }
  if (!create.to && context.snapshot->find(qualify(create.name, context))) {
    throw Error(ErrorCode::NOT_IMPLEMENTED,
                "OR REPLACE with a materialized view that has an ENGINE is not implemented. Drop the old one first, or "
                "use ALTER TABLE ... MODIFY QUERY.");
  }
}

// Under the DDL queue an earlier attempt may have made it.
TableDefinition create_inner_table(ast::CreateTable inner, const QueryContext& context) {
  inner.kind = ast::CreateTable::Kind::table;
  inner.comment.clear();
  if (inner.engine.name.empty() && !inner.engine.order_by && !inner.engine.primary_key) {
    inner.engine.order_by = ast::make_call("tuple", {});
  }
  apply_uuid(inner, inner_name(inner, context), context);
  TableDefinition definition = define_table(inner, context.functions);
  context.tables.create_table(inner_name(inner, context), definition,
                              context.ddl_record.empty() ? Mode::create : Mode::if_not_exists, side_context(context));
  return definition;
}

// Checks the statement, and makes the inner table.
MaterializedView prepare(ast::CreateTable create, const QueryContext& context) {
  check_form(create, context);
  create.as_select = qualify(create.as_select, context);
  if (create.to) create.to->database = context.database_of(*create.to);
  require_may_define(create, qualify(create.name, context), context);
  const Columns columns = describe_view_query(create.as_select, context);
  if (const TablePtr source = source_of(create.as_select, context);
      source && source->definition(context)->is_followed) {
    throw Error(ErrorCode::NOT_IMPLEMENTED,
                "A materialized view of a table that follows MySQL is not implemented: its rows come by no INSERT. "
                "Use an ordinary view.");
  }
  if (create.columns.empty()) take_columns(create, columns);

  TableDefinition definition;
  define_view(create, definition);
  definition.comment = create.comment;
  definition.columns =
      (create.to ? define_table(create, context.functions) : create_inner_table(create, context)).columns;
  return {qualify(create.name, context), std::make_shared<TableDefinition>(std::move(definition))};
}

void discard_inner_table(const ast::CreateTable& create, const QueryContext& context) {
  const bool has_view = context.tables.snapshot()->find(qualify(create.name, context)) != nullptr;
  if (!create.to && !has_view) discard_table(inner_name(create, context), context);
}

void populate_and_create(const MaterializedView& view, Mode mode, const QueryContext& context) {
  QueryContext side = side_context(context);
  const TablePtr source = source_of(view.definition->query, side);
  if (!source) throw Error(ErrorCode::NOT_IMPLEMENTED, "POPULATE needs a query that reads a table.");
  PendingView pending(view.name, *view.definition, mode, context);
  // A start keeps a replicated inner table for the DDL queue, so after a crash only the note gets this one dropped.
  const bool has_inner_replica = !view.definition->target && !target_of(view, side)->replication_path().empty();
  if (has_inner_replica && context.ddl_record.empty()) pending.note();
  auto* const with_parts = dynamic_cast<MergeTreeBase*>(source.get());
  const auto hold = with_parts ? with_parts->hold(side) : nullptr;
  QueryContext committing = side;
  committing.ddl_coordination = pending.companions();
  Backfill backfill(view, source, hold.get(), committing);
  backfill.catch_up();

  const ViewGate::Guard pause = context.tables.view_gate().pause(*source, context.execution);
  backfill.finish({.commit_record = [&](const Transaction& rows) { pending.create(rows); },
                   .before_replicated_commit = [&] { pending.note(); }});
}

}  // namespace

void create_materialized_view(const ast::CreateTable& create, const QueryContext& context) {
  const MaterializedView view = prepare(create, context);
  try {
    require_whole_fit(view, side_context(context));
    if (create.populate) return populate_and_create(view, create.mode, context);
    context.tables.create_table(view.name, *view.definition, create.mode, context);
  } catch (...) {
    discard_inner_table(create, context);
    throw;
  }
}

std::string SharedView::source_path(const ast::CreateTable& create, const QueryContext& context) {
  if (create.kind != ast::CreateTable::Kind::materialized_view ||
      !is_free_table_name(qualify(create.name, context), context))
    return "";
  const TablePtr target = create.to ? context.find_table(*create.to) : nullptr;
  const bool fills_replicas =
      target ? !storage_of(target, context)->replication_path().empty() : is_replicated(create.engine);
  const TablePtr source = source_of(qualify(create.as_select, context), context);
  return fills_replicas && source ? source->replication_path() : "";
}

SharedView::SharedView(const ast::CreateTable& create, std::string listing, const QueryContext& context)
    : create_(create), listing_(std::move(listing)), context_(context) {}

void SharedView::list_and_populate(const std::function<bool()>& is_decided) const {
  const MaterializedView view = prepare(create_, context_);
  const QueryContext side = side_context(context_);
  require_whole_fit(view, side);
  const TablePtr source = source_of(view.definition->query, side);
  const auto hold = dynamic_cast<MergeTreeBase&>(*source).hold(side);
  const ListedView listed{listing_, view.name.text()};
  if (is_decided() || has_namesake(*hold->definition(), listed)) return;
  if (!create_.populate) return list_view(*hold, listed);

  QueryContext committing = side_context(context_);
  committing.ddl_coordination = context_.ddl_coordination;
  Backfill backfill(view, source, hold.get(), committing);
  backfill.catch_up();
  list_view(*hold, listed);  // No replica has the view yet, so this pauses the INSERTs of all.
  backfill.finish({});
}

void SharedView::create() const {
  const MaterializedView view = prepare(create_, context_);
  QueryContext side = side_context(context_);
  TableDefinition definition = *view.definition;
  const TablePtr source = source_of(definition.query, side);
  if (!has_namesake(*source->definition(side), {listing_, view.name.text()})) definition.listing = listing_;
  context_.tables.create_table(view.name, std::move(definition), create_.mode, context_);

  side.settings.select_sequential_consistency = true;
  target_of(view, side)->before_read(side);  // A host reports success only once it shows the rows of POPULATE.
}

void SharedView::abandon() const {
  const QueryContext side = side_context(context_);
  if (const TablePtr source = source_of(qualify(create_.as_select, side), side)) unlist_view(*source, listing_, side);
  discard_inner_table(create_, context_);
}

}  // namespace varve
