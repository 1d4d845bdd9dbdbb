// The hold of a plain MergeTree table. It claims the parts that it shows, as OPTIMIZE does.
#include <algorithm>

#include "query/engines/followed_rows.h"
#include "query/engines/merge_tree.h"
#include "query/rewrite/detached_parts.h"
#include "query/rewrite/hold.h"
#include "query/rewrite/mutation_list.h"
#include "query/rewrite/waiting_parts.h"
#include "storage/catalog/lost_journal.h"

namespace varve {

class MergeTree::Hold final : public TableHold {
 public:
  Hold(MergeTree& table, const QueryContext& context)
      : table_(table), context_(context), turn_(wait_for_turn(table.hold_mutex_, context.execution)) {}

  ~Hold() override {
    claims_.clear();
    table_.look_for_merges();
  }

  DefinitionPtr definition() override { return table_.definition_of(*table_.current_state()); }

  std::vector<PartName> part_names(const std::optional<std::string>& partition) override {
    std::vector<PartName> names;
    for (const ActivePart& part : parts(partition)) names.push_back(part.name);
    return names;
  }

  std::vector<ActivePart> parts(const std::optional<std::string>& partition) override {
    if (!optimize_turn_) optimize_turn_ = wait_for_turn(table_.optimize_mutex_, context_.execution);
    std::unique_lock lock(table_.mutex_);
    std::map<std::string, std::vector<PartName>> by_partition;
    for (const TableStatePtr state = table_.current_state(); const ActivePart& part : state->parts) {
      if (!partition || part.name.partition == *partition) by_partition[part.name.partition].push_back(part.name);
    }
    std::map<std::string, PartName> claimed;
    for (const auto& [id, names] : by_partition) {
      claims_.emplace_back(table_, Claim{claimed[id] = PartName::merged(names)});
    }
    for (const auto& [id, blocks] : claimed) table_.drive_out_merges(blocks, lock);
    lock.unlock();

    std::vector<ActivePart> parts = table_.current_state()->parts;
    std::erase_if(parts, [&](const ActivePart& part) {
      const auto blocks = claimed.find(part.name.partition);
      return blocks == claimed.end() || !blocks->second.overlaps(part.name);
    });
    return parts;
  }

  void pause_inserts() override {
    if (!closed_gate_) closed_gate_ = table_.gate_.close(context_.execution);
    await_waiting_parts(table_.id(), context_);
  }

  bool commit(const PartSwap& swap) override {
    if (swap.changes_layout) pause_inserts();
    const TableStatePtr state = table_.current_state();
    if (swap.changes_layout && swap.replaced.size() != state->parts.size()) return false;
    if (swap.definition && swap.definition->version != table_.definition_of(*state)->version + 1) return false;
    try {
      table_.tokens_.commit_and_forget(to_record(swap, *state), swap.forgotten);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::NO_SUCH_DATA_PART) throw;
      return false;
    }
    return true;
  }

  bool commit_move(PartSwap swap, TableHold& target, const std::vector<StagedPart>& added) override {
    const TableId other = dynamic_cast<Hold&>(target).table_.id();
    for (const StagedPart& part : added) swap.record.append_part(other, part.partition, part.file);
    return commit(swap);
  }

 private:
  void write_detached(const PartSwap& swap, const TableState& state, Transaction& record) const {
    const int64_t now = std::chrono::system_clock::to_time_t(context_.functions.statement_time);
    for (const PartName& name : swap.detached) {
      const ActivePart* part = state.find_covering(name);
      if (part) put_detached_part(record, state.id, {*part, now, *state.definition});
    }
    for (const PartName& name : swap.undetached) erase_detached_part(record, state.id, name);
  }

  Transaction to_record(const PartSwap& swap, const TableState& state) const {
    const TableId id = table_.id();
    Transaction record = context_.ddl_record;
    record.add(swap.record);
    write_detached(swap, state, record);
    for (const auto& [part, file] : swap.replaced) {
      record.remove_part(id, part);
      if (file) record.add_part(id, PartName::merged({&part, 1}), file);
    }
    for (const StagedPart& part : swap.added) record.append_part(id, part.partition, part.file);
    if (swap.definition) record.set_definition(id, definition_to_text(*swap.definition));

    const std::vector<Mutation> listed = list_mutations(table_.catalog(), id);
    const Mutation mutation{std::max(state.next_block, listed.empty() ? 0 : listed.back().number + 1),
                            std::chrono::system_clock::to_time_t(context_.functions.statement_time), swap.mutations};
    note_mutation(table_.catalog(), id, mutation, record);
    return record;
  }

  MergeTree& table_;
  const QueryContext& context_;
  const std::unique_lock<std::timed_mutex> turn_;
  std::unique_lock<std::timed_mutex> optimize_turn_;
  std::list<ClaimGuard> claims_;
  std::shared_ptr<void> closed_gate_;
};

std::unique_ptr<TableHold> MergeTree::hold(const QueryContext& context) {
  require_journal(catalog());
  require_not_followed(*definition(context));
  return std::make_unique<Hold>(*this, context);
}

std::shared_ptr<void> MergeTree::admit(const QueryContext& context) { return gate_.pass(context.execution); }

}  // namespace varve
