#include "query/rewrite/alter_parts.h"

#include <algorithm>
#include <map>

#include "query/rewrite/alter_plan.h"
#include "query/rewrite/hold.h"
#include "query/rewrite/materialize.h"
#include "query/rewrite/partitions.h"
#include "storage/catalog/origin.h"
#include "storage/overlay/edit_part.h"

namespace varve {
namespace {

// INSERTs are paused once a round finds this few new parts, or after so many rounds if it never does.
constexpr size_t kFewParts = 4;
constexpr size_t kMostRoundsUnpaused = 4;

// What takes the part's place, which is null if no row is left. Nothing if the part stays as it is.
std::optional<DataFilePtr> edit_file(const MergeTreeBase& table, const PartEdit& edit, const ActivePart& part,
                                     Execution& execution) {
  const DataFilePtr file = table.catalog().new_file();
  const PartTarget target{table.catalog().files(), [&] { return file->path(); },
                          rewrite_origin(file->id(), {&part, 1})};
  const EditOutcome outcome = edit_part(edit, make_visible(part), target, execution);
  if (outcome == EditOutcome::unchanged) return std::nullopt;
  if (outcome == EditOutcome::emptied) return nullptr;
  return edit.writes_whole_part ? file : part.file->with_overlay(file);
}

// The id of the one partition that all steps are for, if there is one.
std::optional<std::string> only_partition(const AlterPlan& plan) {
  if (plan.changes_layout()) return std::nullopt;
  const std::optional<std::string>& first = plan.rows.steps.front().partition;
  return std::ranges::all_of(plan.rows.steps, [&](const EditStep& step) { return step.partition == first; })
             ? first
             : std::nullopt;
}

// One plan, carried out. It keeps what it has written for a part, should it have to look at the table again.
class Rewrite {
 public:
  Rewrite(const MergeTreeBase& table, TableHold& hold, AlterPlan plan, Execution& execution)
      : table_(table),
        hold_(hold),
        plan_(std::move(plan)),
        execution_(execution),
        edit_{table.schema_of(plan_.before), table.schema_of(plan_.after), plan_.rows, plan_.changes_sorting_key} {}

  // False if the definition has changed under it.
  bool run(std::span<const ast::AlterCommand> commands, const QueryContext& context) {
    if (plan_.changes_layout()) catch_up_with_inserts();
    do {
      execution_.check();
      if (plan_.touches_rows()) edit_new_parts();
      PartSwap swap = make_swap();
      materialize(table_, hold_, commands, swap, context);
      if (hold_.commit(swap)) return true;
    } while (hold_.definition()->version == plan_.before->version);
    return false;
  }

 private:
  void catch_up_with_inserts() {
    edit_new_parts();
    for (size_t round = 1; round < kMostRoundsUnpaused && edit_new_parts() > kFewParts;) ++round;
    hold_.pause_inserts();
  }

  // Returns how many there were.
  size_t edit_new_parts() {
    std::map<PartName, std::optional<DataFilePtr>> older = std::exchange(results_, {});
    size_t count = 0;
    for (const ActivePart& part : hold_.parts(only_partition(plan_))) {
      if (results_.insert(older.extract(part.name)).inserted) continue;
      results_[part.name] = edit(part);
      ++count;
    }
    return count;
  }

  std::optional<DataFilePtr> edit(const ActivePart& part) const {
    try {
      return edit_file(table_, edit_, part, execution_);
    } catch (Error& error) {
      error.add_place("Nothing was changed. Part " + part.name.text());
      throw;
    }
  }

  PartSwap make_swap() const {
    PartSwap swap{.definition = plan_.after == plan_.before ? nullptr : plan_.after,
                  .changes_layout = plan_.changes_layout(),
                  .mutations = plan_.mutations};
    const bool deletes = std::ranges::any_of(plan_.rows.steps, &EditStep::deletes);
    for (const auto& [name, file] : results_) {
      if (!file) continue;
      swap.replaced.push_back({name, *file});
      if (deletes) swap.forgotten.insert(name.partition);
    }
    return swap;
  }

  const MergeTreeBase& table_;
  TableHold& hold_;
  const AlterPlan plan_;
  Execution& execution_;
  const PartEdit edit_;
  std::map<PartName, std::optional<DataFilePtr>> results_;  // For each part that the hold showed last.
};

}  // namespace

void alter_parts(MergeTreeBase& table, std::span<const ast::AlterCommand> commands, const QueryContext& context) {
  if (std::ranges::any_of(commands, is_partition_command)) return alter_partitions(table, commands, context);
  const std::unique_ptr<TableHold> hold = table.hold(context);
  for (bool is_done = false; !is_done;) {
    is_done = Rewrite(table, *hold, plan_alter(table, hold->definition(), commands, context), context.execution)
                  .run(commands, context);
  }
}

void convert_staged_parts(const MergeTreeBase& table, StagedRows& staged, const DefinitionPtr& now,
                          const QueryContext& context) {
  if (staged.definition->version >= now->layout_version) return;
  try {
    const AlterPlan plan = plan_conversion(staged.definition, now, context);
    const PartEdit edit{table.schema_of(plan.before), table.schema_of(now), plan.rows, true};
    for (StagedPart& part : staged.parts) {
      part.file = edit_file(table, edit, {{part.partition}, part.file}, context.execution).value();
    }
  } catch (Error& error) {
    error.add_place("The table was altered while the INSERT ran, and nothing was written");
    throw;
  }
  staged.definition = now;
}

}  // namespace varve
