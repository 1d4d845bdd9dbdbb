// What is stored: parts, the journal with the catalog's records in it, and the log of a replicated table.
#include "core/text/write.h"
#include "expr/binder.h"
#include "replication/log/binary.h"
#include "replication/log/state.h"
#include "sql/parser.h"
#include "storage/catalog/catalog.h"
#include "storage/merge/write_parts.h"
#include "storage/scan/scan.h"
#include "tests/fuzz/target.h"
#include "tests/unit/support/memory_file_system.h"

namespace varve::fuzz {
namespace {

using test::MemoryFileSystem;

ExpressionPtr bind_to_sample(std::string_view text) {
  return bind_to_columns(parse_expression(text), sample_columns());
}

TableSchemaPtr make_schema() {
  auto schema = std::make_shared<TableSchema>();
  for (const auto& [name, type] : sample_columns()) {
    schema->columns.push_back({static_cast<uint32_t>(schema->columns.size()), name, type});
  }
  schema->sorting_key.push_back({bind_to_sample("id")});
  return schema;
}

// Reads all of it, and then through its indexes.
void parse_part(std::string_view bytes) {
  static const TableSchemaPtr schema = make_schema();
  static const ExpressionPtr filter = bind_to_sample("id > 1000 AND text != 'a'");
  MemoryFileSystem files;
  files.create("part")->write(bytes);
  ScanRequest request{
      .schema = schema, .parts = {{Part::open(files, "part")}}, .output_columns = schema->columns.size()};
  for (size_t i = 0; i < schema->columns.size(); ++i) request.columns.push_back({.column = i});
  for (const ExpressionPtr& condition : {ExpressionPtr(), filter}) {
    request.filter = condition;
    consume_in_parallel(*make_scan(request, execution()), execution(), [](size_t, size_t, const Chunk& rows) {
      for (const Vector& values : rows.columns) to_text(values);
    });
  }
}

Seeds part_seeds() {
  Seeds seeds;
  for (const size_t rows : {1, 2, 30, 31, 32, 33, 100, 101, 102, 103}) {
    MemoryFileSystem files;
    write_parts(*make_schema(), {sample_rows(rows)}, {files, [] { return "part"; }, "seed"}, execution());
    seeds.push_back(files.bytes("part"));
  }
  return seeds;
}

// The paths of both copies, in a catalog that it makes in the folder "data".
std::vector<std::string> make_journal(MemoryFileSystem& files) {
  Catalog catalog(files, "data", {.reserve_bytes = 0});
  const TableId table = TableId::generate();
  Transaction first;
  first.create_database("d", "CREATE DATABASE d");
  first.create_table(table, "d", "t", "CREATE TABLE t");
  first.put(table, "key", "value");
  catalog.commit(first);
  Transaction second;
  second.rename_table(table, "d", "u");
  second.erase(table, "key");
  second.drop_table(table);
  catalog.commit(second);

  std::vector<std::string> paths;
  for (const std::string& name : files.list("data/journal")) {
    if (name != "reserve") paths.push_back("data/journal/" + name);
  }
  return paths;
}

void parse_journal(std::string_view bytes) {
  MemoryFileSystem files;
  for (const std::string& path : make_journal(files)) files.create(path)->write(bytes);
  const Catalog recovered(files, "data", {.reserve_bytes = 0});
}

Seeds journal_seeds() {
  MemoryFileSystem files;
  return {files.bytes(make_journal(files).at(0))};
}

std::vector<LogEntry> sample_entries() {
  const auto name = [](std::string_view text) { return PartName::parse(text).value(); };
  return {
      {.source_replica = "a", .block_id = "5f", .parts = {{name("all_0_0_0"), 9, 7}, {name("all_1_1_0"), 9, 8}}},
      {.kind = EntryKind::merge,
       .source_replica = "a",
       .parts = {{name("all_0_1_1"), 18}},
       .sources = {name("all_0_0_0"), name("all_1_1_0")}},
      {.kind = EntryKind::alter, .source_replica = "a", .schema_version = 1, .definition = "CREATE TABLE t"},
      {.kind = EntryKind::rewrite, .source_replica = "a", .sources = {name("all_0_1_1")}, .commands = {"DELETE"}},
      {.kind = EntryKind::truncate, .source_replica = "a"},
  };
}

LogState state_with_parts() {
  LogState state;
  state.apply(sample_entries()[0]);
  return state;
}

void parse_entry(std::string_view text) {
  const LogEntry entry = entry_from_text(text);
  entry_to_text(entry);
  state_with_parts().apply(entry);
}

Seeds entry_seeds() {
  Seeds seeds;
  for (const LogEntry& entry : sample_entries()) seeds.push_back(entry_to_text(entry));
  return seeds;
}

}  // namespace

void add_storage_targets(Targets& targets) {
  targets.push_back({"part", parse_part, part_seeds, /*ignores_checksums=*/true});
  targets.push_back({"journal", parse_journal, journal_seeds, /*ignores_checksums=*/true});
  targets.push_back({"log_entry", parse_entry, entry_seeds});
  targets.push_back({"log_state", from_bytes<LogState>, [] { return Seeds{to_bytes(state_with_parts())}; }});
}

}  // namespace varve::fuzz
