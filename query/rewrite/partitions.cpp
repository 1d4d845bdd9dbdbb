#include "query/rewrite/partitions.h"

#include <algorithm>

#include "core/text/strings.h"
#include "query/repair/set_aside.h"
#include "query/rewrite/alter_parts.h"
#include "query/rewrite/detached_parts.h"
#include "query/rewrite/hold.h"
#include "query/rewrite/transplant.h"
#include "sql/printer.h"

namespace varve {
namespace {

using Command = ast::AlterCommand;
using Kind = Command::Kind;

using Selection = PartSelection;

const std::string& part_text(const ast::Partition& clause) { return clause.value->as<ast::Literal>()->value.string(); }

Selection select(const MergeTreeBase& table, const Command& command, const QueryContext& context) {
  const ast::Partition& clause = *command.partition;
  if (command.table) return {table.partition_id(clause, context)};
  const bool is_of_detached = command.kind == Kind::drop_detached || command.kind == Kind::attach_partition;
  if (is_of_detached && clause.kind == ast::Partition::Kind::part) {
    for (const SetAsidePart& part : list_set_aside(table.catalog(), table.id())) {
      if (part.label == part_text(clause)) return {part.name.partition, part.name, part.label};
    }
  }
  return select_parts(table, clause, context);
}

std::vector<Selection> select_all(const MergeTreeBase& table, std::span<const Command> commands,
                                  const QueryContext& context) {
  std::vector<Selection> selections;
  for (const Command& command : commands) {
    if (!is_partition_command(command) || (command.kind == Kind::move_partition && commands.size() > 1)) {
      throw Error(ErrorCode::NOT_IMPLEMENTED, "{} cannot share a statement with these commands. Run it by itself.",
                  to_sql(command));
    }
    const Selection selection = select(table, command, context);
    if (std::ranges::any_of(selections, [&](const Selection& earlier) { return earlier.overlaps(selection); })) {
      throw Error(ErrorCode::NOT_IMPLEMENTED, "{} names the same parts as an earlier command. Run it by itself.",
                  to_sql(command));
    }
    selections.push_back(selection);
  }
  return selections;
}

std::shared_ptr<MergeTreeBase> other_table(const Command& command, const QueryContext& context) {
  const TablePtr table = context.table(*command.table);
  if (auto merge_tree = std::dynamic_pointer_cast<MergeTreeBase>(table)) return merge_tree;
  throw Error(ErrorCode::NOT_IMPLEMENTED, "Table {} has no partitions: its engine is {}.",
              backquote_if_needed(command.table->table), table->definition(context)->engine.name);
}

// Turns commands into one swap of what a hold shows.
class SwapMaker {
 public:
  SwapMaker(MergeTreeBase& table, TableHold& hold, const QueryContext& context)
      : table_(table), hold_(hold), context_(context) {}

  void add(const Command& command, const Selection& selection) {
    if (command.kind == Kind::drop_partition) return remove(selection);
    if (command.kind == Kind::detach_partition) return detach(selection);
    if (command.kind == Kind::replace_partition) remove(selection);
    if (command.table) return copy_from(command, selection);
    if (command.kind == Kind::drop_detached || !selection.label.empty()) take_set_aside(command, selection);
    if (!selection.label.empty()) return;
    for (const DetachedPart& part : find_detached(selection)) {
      if (command.kind == Kind::attach_partition) attach(part);
      swap_.undetached.push_back(part.name);
    }
  }

  PartSwap finish() && { return std::move(swap_); }

 private:
  void remove(const Selection& selection) {
    const size_t before = swap_.replaced.size();
    for (const PartName& name : hold_.part_names(selection.partition)) {
      if (!selection.has(name)) continue;
      swap_.replaced.push_back({name, nullptr});
      swap_.forgotten.insert(name.partition);
    }
    if (selection.partition) swap_.forgotten.insert(*selection.partition);
    if (!selection.part || swap_.replaced.size() > before) return;
    throw Error(ErrorCode::NO_SUCH_DATA_PART, "The table has no part {}. system.parts lists those that it has.",
                selection.part->text());
  }

  // Waits for the files first, since the rows must be here to be set aside.
  void detach(const Selection& selection) {
    if (selection.part) remove(selection);
    for (const ActivePart& part : hold_.parts(selection.partition)) {
      if (!selection.has(part.name)) continue;
      if (!selection.part) swap_.replaced.push_back({part.name, nullptr});
      swap_.detached.push_back(part.name);
      swap_.forgotten.insert(part.name.partition);
    }
  }

  std::vector<DetachedPart> find_detached(const Selection& selection) const {
    std::vector<DetachedPart> parts = list_detached_parts(table_.catalog(), table_.id());
    std::erase_if(parts, [&](const DetachedPart& part) { return !selection.has(part.name); });
    if (!selection.part || !parts.empty()) return parts;
    throw Error(ErrorCode::BAD_DATA_PART_NAME,
                "The table has no detached part {}. system.detached_parts lists those that it has.",
                selection.part->text());
  }

  // They are this server's alone. Only its own label attaches one, since the table may have its rows already.
  void take_set_aside(const Command& command, const Selection& selection) {
    for (const SetAsidePart& part : list_set_aside(table_.catalog(), table_.id())) {
      if (selection.part ? part.label != selection.label : !selection.has(part.name)) continue;
      if (command.kind == Kind::attach_partition) attach(part);
      erase_set_aside(table_.id(), part, swap_.record);
    }
  }

  void attach(const DetachedPart& part) {
    if (const std::string damage = part.file->check([&] { context_.execution.check(); }); !damage.empty()) {
      throw Error(ErrorCode::CORRUPTED_DATA, "Part {} cannot be attached. {} Restore that file from a backup first.",
                  part.name.text(), damage);
    }
    StagedRows staged{.definition = std::make_shared<TableDefinition>(definition_from_text(part.definition))};
    staged.parts.push_back({part.name.partition, part.file});
    convert_staged_parts(table_, staged, hold_.definition(), context_);
    swap_.added.push_back(staged.parts.front());
  }

  void copy_from(const Command& command, const Selection& selection) {
    const std::shared_ptr<MergeTreeBase> source = other_table(command, context_);
    QueryContext reading = context_;
    reading.renew_snapshot();
    reading.settings.select_sequential_consistency = true;
    source->before_read(reading);
    std::vector<ActivePart> parts = source->state(reading)->parts;
    std::erase_if(parts, [&](const ActivePart& part) { return !selection.has(part.name); });
    const std::vector<StagedPart> copies = transplant(parts, source->schema_of(source->definition(reading)), table_,
                                                      table_.schema_of(hold_.definition()), context_.execution);
    if (parts.empty() && command.kind == Kind::replace_partition) {
      throw Error(ErrorCode::BAD_ARGUMENTS,
                  "Table {} has no rows in that partition, and nothing was changed. To empty it, use DROP PARTITION.",
                  backquote_if_needed(command.table->table));
    }
    swap_.added.insert(swap_.added.end(), copies.begin(), copies.end());
  }

  MergeTreeBase& table_;
  TableHold& hold_;
  const QueryContext& context_;
  PartSwap swap_;
};

// Holds are taken in an order that every server agrees on, so two opposite moves cannot wait for each other.
std::pair<std::unique_ptr<TableHold>, std::unique_ptr<TableHold>> hold_both(MergeTreeBase& first, MergeTreeBase& second,
                                                                            const QueryContext& context) {
  const bool in_order =
      std::pair(first.replication_path(), first.id()) < std::pair(second.replication_path(), second.id());
  std::unique_ptr<TableHold> earlier = (in_order ? first : second).hold(context);
  std::unique_ptr<TableHold> later = (in_order ? second : first).hold(context);
  if (!in_order) std::swap(earlier, later);
  return {std::move(earlier), std::move(later)};
}

void move_partition(MergeTreeBase& source, MergeTreeBase& target, const Selection& selection,
                    const QueryContext& context) {
  const std::string source_path = source.replication_path();
  if (source_path.empty() != target.replication_path().empty()) {
    throw Error(ErrorCode::NOT_IMPLEMENTED,
                "MOVE PARTITION between a replicated table and a plain one is not implemented. Use ATTACH PARTITION "
                "... FROM, and then DROP PARTITION.");
  }
  if (&source == &target || (!source_path.empty() && source_path == target.replication_path())) {
    for (const std::unique_ptr<TableHold> hold = source.hold(context); !hold->commit({});) context.execution.check();
    return;
  }
  const auto [from, to] = hold_both(source, target, context);
  while (true) {
    context.execution.check();
    const std::vector<ActivePart> parts = from->parts(selection.partition);
    const std::vector<StagedPart> moved = transplant(parts, source.schema_of(from->definition()), target,
                                                     target.schema_of(to->definition()), context.execution);
    PartSwap departure;
    for (const ActivePart& part : parts) {
      departure.replaced.push_back({part.name, nullptr});
      departure.forgotten.insert(part.name.partition);
    }
    if (from->commit_move(std::move(departure), *to, moved)) return;
  }
}

}  // namespace

bool PartSelection::overlaps(const PartSelection& other) const {
  if (part && other.part) return part == other.part && label == other.label;
  return !partition || !other.partition || partition == other.partition;
}

PartSelection select_parts(const MergeTreeBase& table, const ast::Partition& clause, const QueryContext& context) {
  if (clause.kind != ast::Partition::Kind::part) return {table.partition_id(clause, context)};
  if (const std::optional<PartName> name = PartName::parse(part_text(clause))) return {name->partition, name};
  throw Error(ErrorCode::BAD_DATA_PART_NAME, "{} is not the name of a part, such as '202008_1_5_1'.",
              quote_string(part_text(clause)));
}

bool is_partition_command(const Command& command) {
  constexpr Kind kKinds[] = {Kind::drop_partition,   Kind::drop_detached,     Kind::detach_partition,
                             Kind::attach_partition, Kind::replace_partition, Kind::move_partition};
  return std::ranges::count(kKinds, command.kind) > 0;
}

void alter_partitions(MergeTreeBase& table, std::span<const Command> commands, const QueryContext& context) {
  const std::vector<Selection> selections = select_all(table, commands, context);
  if (commands[0].kind == Kind::move_partition) {
    return move_partition(table, *other_table(commands[0], context), selections[0], context);
  }
  const std::unique_ptr<TableHold> hold = table.hold(context);
  for (bool is_done = false; !is_done;) {
    context.execution.check();
    SwapMaker maker(table, *hold, context);
    for (size_t i = 0; i < commands.size(); ++i) maker.add(commands[i], selections[i]);
    is_done = hold->commit(std::move(maker).finish());
  }
}

}  // namespace varve
