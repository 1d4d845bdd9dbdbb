#include "query/table/table.h"

#include "storage/scan/scan.h"

namespace varve {

SourcePtr Table::scan(const TableScan& /*request*/, const QueryContext& context) const { refuse("A scan", context); }

std::optional<uint64_t> Table::row_count(const QueryContext& /*context*/) const { return std::nullopt; }

std::optional<uint64_t> Table::stored_bytes(const QueryContext& /*context*/) const { return std::nullopt; }

std::optional<ScanEstimate> Table::estimate(const TableScan& /*request*/, const QueryContext& /*context*/) const {
  return std::nullopt;
}

void Table::before_write(const QueryContext& context) { refuse("INSERT", context); }

// NOLINTNEXTLINE(performance-unnecessary-value-param): the engines take the chunks over.
void Table::stage(std::vector<Chunk> /*chunks*/, StagedRows& /*staged*/, const QueryContext& context) {
  refuse("INSERT", context);
}

void Table::alter(std::span<const ast::AlterCommand> /*commands*/, const QueryContext& context) {
  refuse("ALTER", context);
}

void Table::truncate(const QueryContext& context) { refuse("TRUNCATE", context); }

void Table::optimize(const ast::Optimize& /*statement*/, const QueryContext& context) { refuse("OPTIMIZE", context); }

void Table::sync_replica(const QueryContext& context) {
  throw Error(ErrorCode::BAD_ARGUMENTS, "The table is not replicated: its engine is {}.",
              definition(context)->engine.name);
}

void Table::refuse(std::string_view operation, const QueryContext& context) const {
  throw Error(ErrorCode::NOT_IMPLEMENTED, "{} is not supported by the engine {}.", operation,
              definition(context)->engine.name);
}

}  // namespace varve
