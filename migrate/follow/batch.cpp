#include "migrate/follow/batch.h"

namespace varve::follow {
namespace {

constexpr size_t kChunkRows = 4 * kVectorRows;
constexpr size_t kBytesPerValue = 8;  // In memory, beyond what it takes in the binlog.

}  // namespace

void Batch::TableRows::end_chunk() {
  if (versions.size() == 0) return;
  Chunk chunk = decoder->finish();
  chunk.columns.push_back(versions.finish());
  staging.add(std::move(chunk));
}

void Batch::TableRows::stage() {
  end_chunk();
  staging.stage(definition);
}

// Parts know their columns by id, so those staged before an ALTER need no change.
Batch::TableRows& Batch::rows_of(const FollowedTable& table) {
  auto found = rows_.find(table.id);
  if (found == rows_.end()) found = rows_.emplace(table.id, TableRows{Staging(tables_, execution_, table)}).first;
  TableRows& rows = found->second;
  if (rows.definition != table.definition) {
    rows.stage();
    rows.definition = table.definition;
    rows.decoder = std::make_unique<mysql::RowDecoder>(*table.schema);
  }
  return rows;
}

std::optional<Error> Batch::add(const FollowedTable& table, const mysql::TableMap& map, const mysql::RowsEvent& event,
                                uint64_t version) {
  TableRows& rows = rows_of(table);
  try {
    rows.decoder->decode(map, event);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::MEMORY_LIMIT_EXCEEDED) throw;
    rows_.erase(table.id);
    return error;
  }
  const size_t added = rows.decoder->size() - rows.versions.size();
  for (size_t i = 0; i < added; ++i) rows.versions.append(version);
  if (rows.versions.size() >= kChunkRows) rows.end_chunk();
  bytes_ += event.images.size() + added * table.definition->columns.size() * kBytesPerValue;
  if (bytes_ >= kStagedBytes) stage_all();
  return std::nullopt;
}

void Batch::truncate(const FollowedTable& table) {
  TableRows& rows = rows_of(table);
  rows.end_chunk();
  rows.staging.truncate();
}

void Batch::stage_all() {
  for (auto& [id, rows] : rows_) rows.stage();
  bytes_ = 0;
}

Transaction Batch::finish(const State& state) {
  std::set<TableId> kept;
  for (const auto& [name, table] : state.tables) {
    if (rows_.contains(table->id)) kept.insert(table->id);
  }
  std::erase_if(rows_, [&](const auto& entry) { return !kept.contains(entry.first); });
  stage_all();
  Transaction record;
  for (auto& [id, rows] : rows_) rows.staging.write(record);
  return record;
}

void Batch::after_commit() {
  for (auto& [id, rows] : rows_) rows.staging.after_commit();
}

}  // namespace varve::follow
