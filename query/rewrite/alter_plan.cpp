#include "query/rewrite/alter_plan.h"

#include <algorithm>
#include <set>

#include "core/text/strings.h"
#include "expr/evaluator.h"
#include "query/engines/merge_tree_base.h"
#include "query/rewrite/row_scope.h"
#include "query/rewrite/sorting_key.h"
#include "query/rewrite/type_change.h"
#include "query/table/definition/column_rules.h"
#include "query/table/definition/modify_column.h"
#include "sql/printer.h"

namespace varve {
namespace {

using Command = ast::AlterCommand;
using Assignment = EditStep::Assignment;

const TableColumn* find_by_id(const TableDefinition& definition, uint32_t id) {
  const auto found = std::ranges::find(definition.columns, id, &TableColumn::id);
  return found == definition.columns.end() ? nullptr : &*found;
}

Assignment assign(const RowScope& scope, const TableColumn& column, const std::function<ExpressionPtr()>& bind) {
  const std::string place = "Column " + backquote_if_needed(column.name);
  try {
    return {scope.slot_of(column), bind(), place};
  } catch (Error& error) {
    error.add_place(place);
    throw;
  }
}

Assignment assign_default(const RowScope& scope, const TableColumn& column) {
  return assign(scope, column, [&] { return scope.default_of(column); });
}

// The slot still holds values of the type `from`. Where the new type has no NULL, the default takes its place. Where
// it has, and is not text, NULL takes the place of an empty string.
Assignment assign_conversion(const RowScope& scope, const TableColumn& column, const Type& from) {
  return assign(scope, column, [&] {
    if (reads_alike(from, column.type)) return scope.value_of(column);
    ExpressionPtr old = make_column(scope.slot_of(column), from, column.name);
    if (from.id() == TypeId::string && column.type.is_nullable() && !column.type.is_string() &&
        !column.type.is_enum()) {
      old = make_call("nullIf", {old, make_literal("")});
    }
    if (!from.is_nullable() || column.type.is_nullable()) return convert_strictly(old, column.type);
    const Expressions choice{make_call("isNull", {old}), scope.default_of(column),
                             make_cast(old, column.type, CastMode::checked)};
    return make_cast(make_call("if", choice), column.type);
  });
}

// What an added column holds in the rows that were there before it.
Assignment assign_absent(const RowScope& scope, TableColumn column) {
  if (column.absent_value)
    return assign(scope, column, [&] { return make_constant(column.type, *column.absent_value); });
  column.default_value = column.absent_expression;
  return assign_default(scope, column);
}

// The slots that decide where a row lies, or which of equal rows is kept.
std::set<ColumnId> key_slots(const TableSchema& schema) {
  Expressions keys = schema.key_expressions();
  keys.insert(keys.end(), schema.partition_key.begin(), schema.partition_key.end());
  const std::vector<ColumnId> used = columns_used(keys);
  std::set<ColumnId> slots(used.begin(), used.end());
  for (const std::optional<size_t>& column : {schema.combining.version, schema.combining.sign}) {
    if (column) slots.insert(*column);
  }
  return slots;
}

ast::TableName name_of(const StoredTable& table) {
  const TableStatePtr state = table.current_state();
  return {state->database, state->name};
}

class Planner {
 public:
  Planner(const StoredTable& table, const DefinitionPtr& before, const QueryContext& context)
      : context_(context),
        merge_tree_(dynamic_cast<const MergeTreeBase*>(&table)),
        schema_(merge_tree_ ? merge_tree_->schema_of(before) : std::make_shared<TableSchema>()),
        key_slots_(key_slots(*schema_)),
        scope_(*before, name_of(table), table.virtual_columns(), context),
        plan_{.before = before, .after = before} {}

  void add(const Command& command) {
    const size_t steps_before = needed_steps_;
    switch (command.kind) {
      case Command::Kind::update: add_update(command); break;
      case Command::Kind::delete_: add_delete(command); break;
      case Command::Kind::clear_column: add_clear(command); break;
      case Command::Kind::materialize_column: add_materialize(command); break;
      case Command::Kind::materialize_ttl:
      case Command::Kind::materialize_index:
      case Command::Kind::clear_index:
        if (merge_tree_) break;  // materialize() carries them out.
        [[fallthrough]];
      default: redefine(command);
    }
    if (needed_steps_ > steps_before) plan_.mutations.push_back(to_sql(command));
  }

  AlterPlan finish() && {
    plan_.changes_sorting_key |= merge_tree_ && check_sorting_key_change(*plan_.before, scope_.definition());
    if (needed_steps_ == 0 && !plan_.changes_sorting_key) plan_.rows.steps.clear();
    plan_.rows.results = scope_.stored_slots();
    if (!is_redefined_) return std::move(plan_);

    TableDefinition after = scope_.definition();
    after.version = plan_.before->version + 1;
    const auto is_rewritten = [&](const TableColumn& column) { return rewritten_.contains(column.id); };
    if (std::ranges::any_of(after.columns, is_rewritten) || plan_.changes_sorting_key)
      after.layout_version = after.version;
    plan_.after = std::make_shared<TableDefinition>(definition_from_text(definition_to_text(after)));
    return std::move(plan_);
  }

 private:
  // A step that is not `needed` only gives later ones what parts would show of themselves after the ALTER.
  void add_step(EditStep step, bool needed = true) {
    plan_.rows.steps.push_back(std::move(step));
    needed_steps_ += needed;
  }

  EditStep step_for(const Command& command) const {
    if (!command.partition) return {};
    if (merge_tree_) return {.partition = merge_tree_->partition_id(*command.partition, context_)};
    throw Error(ErrorCode::BAD_ARGUMENTS, "The engine {} has no partitions.", scope_.definition().engine.name);
  }

  void require_outside_keys(const TableColumn& column, ErrorCode code, std::string_view action) const {
    if (!key_slots_.contains(scope_.slot_of(column))) return;
    throw Error(code, "Column {} cannot be {}, because the table's keys or engine use it.",
                backquote_if_needed(column.name), action);
  }

  const TableColumn& updated_column(const std::string& name) const {
    const TableColumn& column = scope_.definition().column(name);
    if (!column.is_stored()) {
      throw Error(ErrorCode::NO_SUCH_COLUMN_IN_TABLE, "Column {} is not stored, so it cannot be updated.",
                  backquote_if_needed(name));
    }
    if (!column.is_ordinary()) {
      throw Error(ErrorCode::CANNOT_UPDATE_COLUMN, "Column {} is MATERIALIZED. Update the columns that it reads.",
                  backquote_if_needed(name));
    }
    require_outside_keys(column, ErrorCode::CANNOT_UPDATE_COLUMN, "updated");
    return column;
  }

  void add_update(const Command& command) {
    ast::Expressions written{command.expression};
    std::set<std::string> names;
    for (const ast::Assignment& assignment : command.assignments) {
      if (!names.insert(updated_column(assignment.column).name).second) {
        throw Error(ErrorCode::MULTIPLE_ASSIGNMENTS_TO_COLUMN, "The UPDATE assigns column {} twice.",
                    backquote_if_needed(assignment.column));
      }
      written.push_back(assignment.value);
    }
    const Expressions bound = scope_.bind(written, "UPDATE");
    require_condition(*bound[0]);

    EditStep step = step_for(command);
    step.condition = bound[0];
    EditStep::Round& round = step.rounds.emplace_back();
    for (size_t i = 1; i < bound.size(); ++i) {
      const TableColumn& column = updated_column(command.assignments[i - 1].column);
      round.push_back(assign(scope_, column, [&] { return convert_strictly(bound[i], column.type); }));
    }
    follow_with_materialized(step);
    add_step(std::move(step));
  }

  void add_delete(const Command& command) {
    EditStep step = step_for(command);
    step.condition = scope_.bind({command.expression}, "DELETE")[0];
    step.deletes = true;
    require_condition(*step.condition);
    add_step(std::move(step));
  }

  // Null if it is missing and IF EXISTS allows that.
  const TableColumn* find_target(const Command& command) const {
    if (command.if_exists && !scope_.definition().find_column(command.name)) return nullptr;
    return &column_to_alter(scope_.definition(), command.name);
  }

  void add_clear(const Command& command) {
    const TableColumn* column = find_target(command);
    if (!column || !column->is_stored()) return;
    require_outside_keys(*column, ErrorCode::ALTER_OF_COLUMN_IS_FORBIDDEN, "cleared");
    EditStep step = step_for(command);
    step.rounds = {{assign_default(scope_, *column)}};
    follow_with_materialized(step);
    add_step(std::move(step));
  }

  // A DEFAULT may have been overridden by an INSERT, so it is computed only for the parts that lack the column.
  void add_materialize(const Command& command) {
    const TableColumn* column = find_target(command);
    if (!column) return;
    if (column->is_stored()) require_outside_keys(*column, ErrorCode::CANNOT_UPDATE_COLUMN, "materialized");
    if (!column->is_stored() || !column->default_value) {
      throw Error(ErrorCode::BAD_ARGUMENTS, "Column {} has no DEFAULT or MATERIALIZED expression to compute.",
                  backquote_if_needed(column->name));
    }
    EditStep step = step_for(command);
    if (column->is_ordinary()) step.only_without_column = column->id;
    step.rounds = {{assign_default(scope_, *column)}};
    add_step(std::move(step));
  }

  // Computes again the MATERIALIZED columns that read what `step` assigns. The input of an EPHEMERAL column is gone,
  // so one that reads it keeps its value.
  void follow_with_materialized(EditStep& step) const {
    const std::vector<TableColumn>& columns = scope_.definition().columns;
    std::set<ColumnId> changed;
    for (const Assignment& assignment : step.rounds[0]) changed.insert(assignment.slot);
    const auto is_changed = [&](ColumnId slot) { return changed.contains(slot); };
    for (const size_t position : order_by_dependency(columns)) {
      const TableColumn& column = columns[position];
      if (column.default_kind != ast::DefaultKind::materialized || reads_ephemeral(column)) continue;
      Assignment assignment = assign_default(scope_, column);
      if (std::ranges::none_of(columns_used(assignment.value), is_changed)) continue;
      require_outside_keys(column, ErrorCode::CANNOT_UPDATE_COLUMN, "computed again from the new values");
      changed.insert(assignment.slot);
      step.rounds.push_back({std::move(assignment)});
    }
  }

  bool reads_ephemeral(const TableColumn& column) const {
    return std::ranges::any_of(names_used(column.default_value), [&](const std::string& name) {
      const TableColumn* input = scope_.definition().find_column(name);
      return input && input->default_kind == ast::DefaultKind::ephemeral;
    });
  }

  void redefine(const Command& command) {
    const TableDefinition before = scope_.definition();
    TableDefinition after = alter_definition(before, {&command, 1}, context_.functions);
    is_redefined_ = true;
    scope_.redefine(after);
    for (const size_t position : order_by_dependency(after.columns)) {
      TableColumn& column = after.columns[position];
      if (!column.is_stored()) continue;
      if (const TableColumn* old = find_by_id(before, column.id)) {
        if (old->type != column.type) change_type(*old, column);
        if (column.absent_expression && !computes_alike(*old, before, after)) store_everywhere(column);
      } else {
        add_step({.rounds = {{assign_absent(scope_, column)}}}, false);
      }
    }
    scope_.redefine(std::move(after));
  }

  void change_type(const TableColumn& old, TableColumn& column) {
    const ColumnId slot = scope_.slot_of(column);
    if (widens_version(*schema_, slot, column.type)) {
      plan_.changes_sorting_key = true;
    } else if (key_slots_.contains(slot)) {
      require_same_keys(*schema_, slot, column.type);
    }
    const bool is_alike = reads_alike(old.type, column.type);
    if (old.type.is_nullable() && !column.type.is_nullable() && !column.default_value) {
      throw Error(ErrorCode::BAD_ARGUMENTS, "Column {} would lose its NULLs. Give it a DEFAULT to take their place.",
                  backquote_if_needed(column.name));
    }
    add_step({.rounds = {{assign_conversion(scope_, column, old.type)}}}, !is_alike);
    if (!is_alike) {
      forget_absent_value(column);
    } else if (!column.absent_value && !column.absent_expression && column.type.is_enum()) {
      column.absent_value = old.type.default_value();  // A new member may come before the one that was first.
    }
  }

  // Whether the expression that `old` has in older rows gives the same values `after`.
  static bool computes_alike(const TableColumn& old, const TableDefinition& before, const TableDefinition& after) {
    std::set<std::string> names = names_used(old.absent_expression);
    names.insert(old.name);
    return std::ranges::all_of(names, [&](const std::string& name) {
      const TableColumn* input = before.find_column(name);
      const TableColumn* now = input ? find_by_id(after, input->id) : nullptr;
      return !input || (now && now->type == input->type);
    });
  }

  void store_everywhere(TableColumn& column) {
    add_step({.rounds = {{assign(scope_, column, [&] { return scope_.value_of(column); })}}});
    forget_absent_value(column);
  }

  // Once a step gives the column to every part.
  void forget_absent_value(TableColumn& column) {
    column.absent_value.reset();
    column.absent_expression = nullptr;
    rewritten_.insert(column.id);
  }

  const QueryContext& context_;
  const MergeTreeBase* const merge_tree_;  // Null for another engine, which has no keys or partitions.
  const TableSchemaPtr schema_;
  const std::set<ColumnId> key_slots_;
  RowScope scope_;
  AlterPlan plan_;
  size_t needed_steps_ = 0;
  bool is_redefined_ = false;
  std::set<uint32_t> rewritten_;  // The ids of the columns that older parts cannot give. A later command may drop one.
};

}  // namespace

AlterPlan plan_alter(const StoredTable& table, const DefinitionPtr& before, std::span<const Command> commands,
                     const QueryContext& context) {
  Planner planner(table, before, context);
  for (const Command& command : commands) planner.add(command);
  return std::move(planner).finish();
}

AlterPlan plan_conversion(const DefinitionPtr& before, const DefinitionPtr& after, const QueryContext& context) {
  RowScope scope(*before, {}, {}, context);
  scope.redefine(*after);
  EditStep step;
  for (const size_t position : order_by_dependency(after->columns)) {
    const TableColumn& column = after->columns[position];
    const TableColumn* old = find_by_id(*before, column.id);
    if (!column.is_stored() || (old && old->type == column.type)) continue;
    step.rounds.push_back({old ? assign_conversion(scope, column, old->type) : assign_default(scope, column)});
  }
  return {.before = before, .after = after, .rows = {{std::move(step)}, scope.stored_slots()}};
}

}  // namespace varve
