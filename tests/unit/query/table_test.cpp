// The pure parts of tables: definitions as text, the choice of merges, and the identity of an INSERT.
#include <catch2/catch.hpp>
#include <random>

#include "core/vector/builder.h"
#include "query/engines/merge_pace.h"
#include "query/insert/identity.h"
#include "query/table/definition/definition.h"
#include "sql/ast/statement.h"
#include "sql/parser.h"

namespace varve {
namespace {

TableDefinition define(std::string_view create) {
  return define_table(*parse_statement(create).as<ast::CreateTable>(), {});
}

TableDefinition alter(TableDefinition definition, const std::string& commands) {
  const ast::Statement statement = parse_statement("ALTER TABLE t " + commands);
  return alter_definition(std::move(definition), statement.as<ast::Alter>()->commands, {});
}

// Replaces the range with its result, and returns the bytes that this writes.
uint64_t merge(std::vector<MergeCandidate>& parts, MergeRange range) {
  for (size_t i = range.begin + 1; i < range.end; ++i) parts[range.begin].bytes += parts[i].bytes;
  parts.erase(parts.begin() + range.begin + 1, parts.begin() + range.end);
  return parts[range.begin].bytes;
}

std::string identity(const Columns& columns, const std::vector<InputChunk>& chunks) {
  ThreadPool pool(0);
  RowsIdentity hash(columns);
  hash.add(chunks, Execution(pool, 1));
  return hash.finish();
}

}  // namespace

TEST_CASE("a definition survives its text, whatever its names hold") {
  TableDefinition definition =
      define("CREATE TABLE t (`a\\nb` UInt8, gone String) ENGINE = MergeTree ORDER BY tuple()");
  definition = alter(definition, "DROP COLUMN gone, ADD COLUMN gone String DEFAULT 'x\\ny' FIRST");
  definition = alter(definition, "ADD COLUMN twice DEFAULT `a\\nb` * 2, RENAME COLUMN `a\\nb` TO `c\\nd`");
  const std::string text = definition_to_text(definition);
  const TableDefinition read = definition_from_text(text);
  CHECK(definition_to_text(read) == text);
  CHECK(read.version == 2);
  CHECK(read.column("gone").id == 2);
  CHECK(read.column("gone").absent_value == Value("x\ny"));
  CHECK(read.column("c\nd").id == 0);
  CHECK(read.column("twice").absent_expression->as_call("multiply")->arguments[0]->as<ast::Identifier>()->full_name() ==
        "c\nd");
  CHECK_THROWS_WITH(definition_from_text("format version: 99\n"), Catch::Contains("newer release"));
}

TEST_CASE("no merge crosses a partition or an unavailable part, or rewrites a large part for small ones") {
  std::vector<MergeCandidate> parts(6, {"a", 1000});
  CHECK(select_merge(parts)->end == 6);
  CHECK(!select_merge(parts, {.max_result_bytes = 1000}));
  parts[0].bytes = 1 << 30;
  CHECK(select_merge(parts)->begin == 1);
  parts[3].is_available = false;
  CHECK(!select_merge(parts));
  parts[3] = parts[4] = parts[5] = {"b", 1000};
  CHECK(!select_merge(parts));
  CHECK(select_merge(parts, kQuietMergeLimits)->begin == 3);
}

TEST_CASE("merges keep parts few and rewrite each byte only a few times") {
  const uint64_t largest = GENERATE(1000, 1'000'000, 20'000'000);
  std::mt19937_64 random(largest);
  std::vector<MergeCandidate> parts;
  uint64_t inserted = 0;
  uint64_t written = 0;
  size_t most_parts = 0;
  constexpr size_t kInserts = 3000;
  for (size_t i = 0; i < kInserts; ++i) {
    parts.push_back({"all", 1 + random() % largest});
    inserted += parts.back().bytes;
    while (const std::optional<MergeRange> range = select_merge(parts)) written += merge(parts, *range);
    most_parts = std::max(most_parts, parts.size());
  }
  CHECK(most_parts < 40);
  CHECK(written < 8 * inserted + kInserts * 64 * 1024);
}

TEST_CASE("OPTIMIZE reaches one part in merges of bounded width") {
  std::vector<MergeCandidate> parts(GENERATE(1, 32, 33, 1000), {"all", 1});
  const uint64_t total = parts.size();
  uint64_t written = 0;
  do {
    const MergeRange step = select_step_to_one_part(parts);
    REQUIRE(step.end - step.begin <= kMaxMergeInputs);
    written += merge(parts, step);
  } while (parts.size() > 1);
  CHECK(written <= 2 * total);
}

TEST_CASE("writers wait longer as parts pile up, but never for long") {
  CHECK(insert_delay(100).count() == 0);
  CHECK(insert_delay(300) < insert_delay(600));
  CHECK(insert_delay(1'000'000) == std::chrono::seconds(1));
  CHECK(group_delay(kFreeSmallParts).count() == 0);
  CHECK(group_delay(80) < group_delay(100));
  CHECK(group_delay(130) == std::chrono::seconds(1));
}

TEST_CASE("under load each byte is merged fewer times, and parts of uneven sizes do not pile up") {
  const bool is_uneven = GENERATE(false, true);
  std::vector<MergeCandidate> parts;
  uint64_t inserted = 0;
  uint64_t written = 0;
  for (size_t i = 0; i < 1000; ++i) {
    parts.push_back({"all", is_uneven && i % 10 == 0 ? 50'000'000U : 300'000U});
    inserted += parts.back().bytes;
    while (const std::optional<MergeRange> range = select_merge(parts, kBusyMergeLimits))
      written += merge(parts, *range);
    REQUIRE(parts.size() < 64);
  }
  CHECK(written < (is_uneven ? 4 : 2) * inserted);
}

TEST_CASE("a table is busy while it takes much, and at rest a minute after its last INSERT") {
  using namespace std::chrono_literals;
  MergePace pace;
  const MergePace::Time start(1h);
  pace.observe({.blocks = 1000, .bytes = 1 << 30}, start);
  pace.observe({.blocks = 1010, .bytes = 1 << 30}, start);
  CHECK(pace.limits(start).min_growth == MergeLimits().min_growth);

  pace.observe({.blocks = 1011, .bytes = 2U << 30}, start);
  CHECK(pace.limits(start).min_growth == kBusyMergeLimits.min_growth);
  CHECK(pace.time_to_change(start) == 10s);
  CHECK(pace.limits(start + 10s).min_growth == MergeLimits().min_growth);
  CHECK(pace.limits(start + 60s).min_growth == kQuietMergeLimits.min_growth);
  CHECK(!pace.time_to_change(start + 60s));
}

TEST_CASE("an INSERT's identity follows its values, and not its chunks") {
  const Columns columns{{"n", TypeId::uint32}, {"s", Type(TypeId::string).nullable()}};
  const auto rows = [&](const std::vector<Value>& numbers, const std::vector<Value>& strings) {
    return InputChunk{{{make_vector(columns[0].type, numbers), make_vector(columns[1].type, strings)}, numbers.size()}};
  };
  const std::string whole = identity(columns, {rows({1U, 0U, 3U}, {"ab", "c", Value()})});
  CHECK(identity(columns, {rows({1U}, {"ab"}), rows({0U, 3U}, {"c", Value()})}) == whole);
  CHECK(identity(columns, {rows({1U, 0U, 3U}, {"a", "bc", Value()})}) != whole);
  CHECK(identity(columns, {rows({1U, 0U, 3U}, {"ab", "c", ""})}) != whole);
  CHECK(identity(columns, {rows({0U, 1U, 3U}, {"ab", "c", Value()})}) != whole);

  const Columns widened{{"n", Type(TypeId::int64).nullable()}, columns[1]};
  const Chunk same{{make_vector(widened[0].type, {1, 0, 3}), make_vector(widened[1].type, {"ab", "c", Value()})}, 3};
  CHECK(identity(widened, {InputChunk{same}}) == whole);

  InputChunk omitting = rows({1U, 0U, 3U}, {"ab", "c", Value()});
  omitting.omitted = {Buffer::copy_of({"\0\1\0", 3}), Buffer()};
  CHECK(identity(columns, {omitting}) != whole);
}

}  // namespace varve
