#include "query/views/stand_in.h"

#include "query/table/chunk_table.h"
#include "query/table/tables.h"

namespace varve {
namespace {

class SomeRows final : public Table {
 public:
  SomeRows(bool allows_final, DefinitionPtr definition, std::vector<Chunk> chunks)
      : allows_final_(allows_final), definition_(std::move(definition)), chunks_(std::move(chunks)) {}

  DefinitionPtr definition(const QueryContext& /*context*/) const override { return definition_; }
  TableAbilities abilities() const override { return {.final = allows_final_}; }

  SourcePtr scan(const TableScan& request, const QueryContext& /*context*/) const override {
    return apply_scan(make_chunk_source(chunks_), definition_->stored_columns(), request);
  }

  std::optional<uint64_t> row_count(const QueryContext& /*context*/) const override {
    uint64_t rows = 0;
    for (const Chunk& chunk : chunks_) rows += chunk.rows;
    return rows;
  }

 private:
  const bool allows_final_;
  const DefinitionPtr definition_;
  const std::vector<Chunk> chunks_;
};

class SomeParts final : public Table {
 public:
  SomeParts(const StoredTable& table, std::vector<ActivePart> parts, const QueryContext& context)
      : table_(table.shared_from_this()), context_(context) {
    context_.snapshot = context.snapshot->with_parts(table.id(), std::move(parts));
  }

  DefinitionPtr definition(const QueryContext& /*context*/) const override { return table_->definition(context_); }
  TableAbilities abilities() const override { return table_->abilities(); }

  SourcePtr scan(const TableScan& request, const QueryContext& /*context*/) const override {
    return table_->scan(request, context_);
  }

  std::optional<uint64_t> row_count(const QueryContext& /*context*/) const override {
    return table_->row_count(context_);
  }

 private:
  const std::shared_ptr<const Table> table_;
  QueryContext context_;
};

}  // namespace

TablePtr rows_as_table(const Table& table, DefinitionPtr definition, std::vector<Chunk> chunks) {
  return std::make_shared<SomeRows>(table.abilities().final, std::move(definition), std::move(chunks));
}

TablePtr parts_as_table(const StoredTable& table, std::vector<ActivePart> parts, const QueryContext& context) {
  return std::make_shared<SomeParts>(table, std::move(parts), context);
}

QueryContext with_stand_in(const QueryContext& context, TablePtr table, TablePtr stand_in) {
  QueryContext changed = context;
  changed.hidden_table = std::move(table);
  changed.stand_in = std::move(stand_in);
  return changed;
}

}  // namespace varve
