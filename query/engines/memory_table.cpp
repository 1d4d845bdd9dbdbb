#include "query/engines/memory_table.h"

#include <algorithm>

#include "core/vector/builder.h"
#include "query/rewrite/alter_plan.h"
#include "query/rewrite/insert_gate.h"
#include "query/table/chunk_table.h"
#include "query/table/committer.h"

namespace varve {
namespace {

// Rows with the stored columns of the definition that they were inserted under.
struct Block {
  DefinitionPtr definition;
  Chunk chunk;
};

// A copy that keeps nothing else alive, such as the request that its strings point into.
Chunk own_copy(const Chunk& chunk) {
  Chunk copy{.rows = chunk.rows};
  for (const Vector& column : chunk.columns) {
    VectorBuilder builder(column.type(), chunk.rows);
    builder.append_rows(column, 0, chunk.rows);
    copy.columns.push_back(builder.finish());
  }
  return copy;
}

// The layouts differ only for a query that began before an ALTER converted the rows.
Vector read_column(const Block& block, const TableColumn& wanted, bool has_same_layout) {
  size_t position = 0;
  for (const TableColumn& column : block.definition->columns) {
    if (column.id == wanted.id) {
      const Vector& values = block.chunk.columns[position];
      return has_same_layout ? values.with_type(wanted.type) : cast(values, wanted.type, CastMode::checked);
    }
    position += column.is_stored();
  }
  return Vector::constant(wanted.type, wanted.absent_value.value_or(wanted.type.default_value()), block.chunk.rows);
}

Chunk read_block(const Block& block, const DefinitionPtr& definition) {
  if (block.definition == definition) return block.chunk;
  const bool has_same_layout = block.definition->layout_version == definition->layout_version;
  Chunk chunk{.rows = block.chunk.rows};
  for (const TableColumn& column : definition->columns) {
    if (column.is_stored()) chunk.columns.push_back(read_column(block, column, has_same_layout));
  }
  return chunk;
}

Block edit_block(const Block& block, const AlterPlan& plan) {
  const Chunk stored = read_block(block, plan.before);
  EditedRows rows(stored.rows, std::nullopt, [&](ColumnId slot) { return stored.columns.at(slot); });
  bool is_changed = false;
  for (const EditStep& step : plan.rows.steps) {
    const auto& columns = block.definition->columns;
    if (step.only_without_column && std::ranges::count(columns, *step.only_without_column, &TableColumn::id) > 0)
      continue;
    is_changed |= rows.apply(step);
  }
  return is_changed ? Block{plan.after, own_copy(rows.live_rows_of(plan.rows.results))} : block;
}

class MemoryTable final : public StoredTable {
 public:
  MemoryTable(const TableToOpen& table, std::shared_ptr<MemoryBudget> memory)
      : StoredTable(table.catalog, table.id), memory_(std::move(memory)) {}

  SourcePtr scan(const TableScan& request, const QueryContext& context) const override {
    const DefinitionPtr seen = definition(context);
    std::vector<Chunk> chunks;
    const std::lock_guard lock(mutex_);
    chunks.reserve(blocks_.size());
    for (const Block& block : blocks_) chunks.push_back(read_block(block, seen));
    return apply_scan(make_chunk_source(std::move(chunks)), seen->stored_columns(), request);
  }

  std::optional<uint64_t> row_count(const QueryContext& /*context*/) const override {
    const std::lock_guard lock(mutex_);
    uint64_t rows = 0;
    for (const Block& block : blocks_) rows += block.chunk.rows;
    return rows;
  }

  void before_write(const QueryContext& /*context*/) override {}

  void stage(std::vector<Chunk> chunks, StagedRows& staged, const QueryContext& /*context*/) override {
    const BudgetScope budget(memory_);
    for (const Chunk& chunk : chunks) staged.chunks.push_back(own_copy(chunk));
  }

  std::shared_ptr<void> admit(const QueryContext& context) override { return gate_.pass(context.execution); }

  void convert_staged(StagedRows& staged, const QueryContext& context) override {
    const DefinitionPtr now = definition_of(*current_state());
    if (staged.definition->version >= now->layout_version) return;
    const AlterPlan plan = plan_conversion(staged.definition, now, context);
    const BudgetScope budget(memory_);
    for (Chunk& chunk : staged.chunks) chunk = edit_block({plan.before, chunk}, plan).chunk;
    staged.definition = now;
  }

  void after_commit(const StagedRows& staged) override {
    const std::lock_guard lock(mutex_);
    for (const Chunk& chunk : staged.chunks) blocks_.push_back({staged.definition, chunk});
  }

  // INSERTs wait for all of it, which takes no longer than a query over the table.
  void alter(std::span<const ast::AlterCommand> commands, const QueryContext& context) override {
    const auto turn = wait_for_turn(change_mutex_, context.execution);
    const AlterPlan plan = plan_alter(*this, definition_of(*current_state()), commands, context);
    check_definition(*plan.after);
    const std::shared_ptr<void> closed = gate_.close(context.execution);
    std::vector<Block> blocks = blocks_;
    if (plan.touches_rows()) {
      const BudgetScope budget(memory_);
      context.execution.for_each(blocks.size(),
                                 [&](size_t /*worker*/, size_t i) { blocks[i] = edit_block(blocks[i], plan); });
      std::erase_if(blocks, [](const Block& block) { return block.chunk.rows == 0; });
    }
    Transaction record = context.ddl_record;
    if (plan.after != plan.before) record.set_definition(id(), definition_to_text(*plan.after));
    const std::lock_guard lock(mutex_);
    if (!record.empty()) catalog().commit(record);
    blocks_ = std::move(blocks);
  }

  void truncate(const QueryContext& context) override {
    const auto turn = wait_for_turn(change_mutex_, context.execution);
    if (!context.ddl_record.empty()) catalog().commit(context.ddl_record);
    const std::lock_guard lock(mutex_);
    blocks_.clear();
  }

 private:
  void check_definition(const TableDefinition& definition) const override {
    if (std::ranges::none_of(definition.columns,
                             [](const TableColumn& column) { return !!column.absent_expression; })) {
      return;
    }
    throw Error(ErrorCode::NOT_IMPLEMENTED,
                "Adding a column whose default reads other columns is not implemented for the engine Memory.");
  }

  const std::shared_ptr<MemoryBudget> memory_;
  std::timed_mutex change_mutex_;  // One ALTER or TRUNCATE at a time.
  InsertGate gate_;
  mutable std::mutex mutex_;
  std::vector<Block> blocks_;
};

}  // namespace

std::shared_ptr<StoredTable> open_memory_table(const TableToOpen& table, std::shared_ptr<MemoryBudget> memory) {
  return std::make_shared<MemoryTable>(table, std::move(memory));
}

}  // namespace varve
