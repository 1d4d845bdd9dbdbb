#include "query/engines/memory_table.h"

#include <algorithm>

#include "core/vector/builder.h"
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

Vector read_column(const Block& block, const TableColumn& wanted) {
  size_t position = 0;
  for (const TableColumn& column : block.definition->columns) {
    if (column.id == wanted.id) return block.chunk.columns[position];
    position += column.is_stored();
  }
  return Vector::constant(wanted.type, wanted.absent_value.value_or(wanted.type.default_value()), block.chunk.rows);
}

Chunk read_block(const Block& block, const DefinitionPtr& definition) {
  if (block.definition == definition) return block.chunk;
  Chunk chunk{.rows = block.chunk.rows};
  for (const TableColumn& column : definition->columns) {
    if (column.is_stored()) chunk.columns.push_back(read_column(block, column));
  }
  return chunk;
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

  void after_commit(const StagedRows& staged) override {
    const std::lock_guard lock(mutex_);
    for (const Chunk& chunk : staged.chunks) blocks_.push_back({staged.definition, chunk});
  }

  void truncate(const QueryContext& context) override {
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
  mutable std::mutex mutex_;
  std::vector<Block> blocks_;
};

}  // namespace

std::shared_ptr<StoredTable> open_memory_table(const TableToOpen& table, std::shared_ptr<MemoryBudget> memory) {
  return std::make_shared<MemoryTable>(table, std::move(memory));
}

}  // namespace varve
