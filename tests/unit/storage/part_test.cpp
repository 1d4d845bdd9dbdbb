// Parts are written to real files, and what comes back is compared with the same work done on rows in memory.
#include <algorithm>
#include <catch2/catch.hpp>
#include <filesystem>
#include <fstream>
#include <map>

#include "expr/binder.h"
#include "expr/evaluator.h"
#include "sql/parser.h"
#include "storage/encoding/segment.h"
#include "storage/merge/merge.h"
#include "storage/merge/write_parts.h"
#include "storage/overlay/edit_part.h"
#include "tests/unit/storage/random_columns.h"

namespace varve::testing {
namespace {

using Kind = CombiningPolicy::Kind;

class TestTable {
 public:
  TestTable(const Columns& columns, std::string_view order_by, std::string_view partition_by = "") : columns_(columns) {
    std::string pattern = std::filesystem::temp_directory_path() / "varve-parts-XXXXXX";
    directory_ = mkdtemp(pattern.data());
    for (const auto& [name, type] : columns) {
      schema->columns.push_back({static_cast<uint32_t>(schema->columns.size()), name, type});
    }
    for (const auto& element : parse_expression_list(order_by)) {
      schema->sorting_key.push_back({bind_to_columns(element, columns)});
    }
    for (const auto& element : parse_expression_list(partition_by)) {
      schema->partition_key.push_back(bind_to_columns(element, columns));
    }
  }
  ~TestTable() { std::filesystem::remove_all(directory_); }

  ExpressionPtr bind(std::string_view text) const { return bind_to_columns(parse_expression(text), columns_); }
  size_t file_count() const { return local_file_system().list(directory_).size(); }

  void insert(const Chunk& rows) {
    for (PartPtr& part : write_parts(*schema, {rows}, target(), execution)) parts.push_back({std::move(part)});
  }

  void merge() { parts = {{merge_parts(schema, parts, target(), execution)}}; }

  // Adds to each part the overlay that `step` makes of it.
  void edit(const EditStep& step) {
    const RowEdit rows{{step}, schema->layout()};
    for (VisiblePart& visible : parts) {
      const std::string path = target().new_path();
      const PartTarget file{local_file_system(), [&] { return std::string(path); }, "test"};
      const EditOutcome outcome = edit_part({schema, schema, rows}, visible, file, execution);
      if (outcome == EditOutcome::emptied) visible.part = nullptr;
      if (outcome != EditOutcome::written) continue;
      std::vector<PartPtr> stack = layers_.contains(visible.part) ? layers_[visible.part] : std::vector{visible.part};
      stack.push_back(Part::open(local_file_system(), path));
      visible.part = Part::stack(stack);
      layers_[visible.part] = stack;
    }
    std::erase_if(parts, [](const VisiblePart& visible) { return !visible.part; });
  }

  ScanRequest request(std::string_view filter = "") const {
    ScanRequest request{.schema = schema, .parts = parts, .output_columns = schema->columns.size()};
    for (size_t i = 0; i < schema->columns.size(); ++i) request.columns.push_back({.column = i});
    if (!filter.empty()) request.filter = bind(filter);
    return request;
  }

  Chunk scan(const ScanRequest& request) {
    std::vector<Chunk> chunks(1);
    for (const StoredColumn& column : schema->columns) chunks[0].columns.push_back(make_vector(column.type, {}));
    const SourcePtr source = make_scan(request, execution);
    OrderedReader reader(*source, execution);
    while (std::optional<Chunk> chunk = reader.next()) chunks.push_back(*chunk);
    return concatenate(chunks);
  }

  Chunk filtered(const Chunk& rows, std::string_view filter) const {
    return rows.take(RowFilter(bind(filter), schema->layout()).select(rows));
  }

  Chunk sorted(const Chunk& rows) const {
    const Chunk keys = Evaluator(schema->key_expressions(), schema->layout()).evaluate(rows);
    return rows.take(sort_rows(keys.columns, rows.rows, schema->key_order()));
  }

  std::shared_ptr<TableSchema> schema = std::make_shared<TableSchema>();
  std::vector<VisiblePart> parts;
  ThreadPool pool{2};
  Execution execution{pool, 3};

 private:
  PartTarget target() {
    return {local_file_system(), [this] { return directory_ + "/" + std::to_string(files_made_++); }, "test"};
  }

  Columns columns_;
  std::string directory_;
  size_t files_made_ = 0;
  std::map<PartPtr, std::vector<PartPtr>> layers_;
};

bool same_rows(const Chunk& left, const Chunk& right) {
  return left.rows == right.rows &&
         std::equal(left.columns.begin(), left.columns.end(), right.columns.begin(), same_values);
}

Chunk random_rows(RandomColumns& random, const TestTable& table, const std::vector<Shape>& shapes, size_t rows) {
  Chunk chunk{.rows = rows};
  for (const Shape shape : shapes) {
    chunk.columns.push_back(random.column(table.schema->columns[chunk.columns.size()].type, shape, rows));
  }
  return chunk;
}

// Each column is an expression of `n`, which counts the rows.
Chunk computed_rows(const TestTable& table, std::string_view expressions, size_t rows) {
  Vector numbers = Vector::allocate(TypeId::int64, rows);
  std::iota(numbers.mutable_values<int64_t>().begin(), numbers.mutable_values<int64_t>().end(), 0);
  Expressions bound;
  for (const auto& node : parse_expression_list(expressions)) {
    const Type& type = table.schema->columns[bound.size()].type;
    bound.push_back(make_cast(bind_to_columns(node, {{"n", TypeId::int64}}), type));
  }
  return Evaluator(bound, std::array{ColumnId{0}}).evaluate({{numbers}, rows});
}

ErrorCode error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.code();
  }
  return {};
}

}  // namespace

TEST_CASE("inserts and merges give the rows of a stable sort, whatever the key") {
  const std::string_view key =
      GENERATE("", "few", "few, text", "wide, small", "maybe, real", "small % 3, code", "list");
  CAPTURE(key);
  TestTable table({{"few", TypeId::int64},
                   {"wide", TypeId::uint64},
                   {"small", TypeId::int8},
                   {"text", TypeId::string},
                   {"code", Type::fixed_string(3)},
                   {"maybe", Type(TypeId::int16).nullable()},
                   {"real", TypeId::float32},
                   {"list", Type::array(TypeId::uint8)}},
                  key);
  if (table.schema->sorting_key.size() == 2) table.schema->sorting_key[1].order.descending = true;
  RandomColumns random(7);
  const std::vector shapes = {Shape::few,    Shape::runs, Shape::random,      Shape::stepped,
                              Shape::narrow, Shape::few,  Shape::around_zero, Shape::few};
  static const std::vector<Chunk> batches = {random_rows(random, table, shapes, 140'000),
                                             random_rows(random, table, shapes, 1),
                                             random_rows(random, table, shapes, 150'000)};
  table.insert(batches[0]);
  REQUIRE(same_rows(table.scan(table.request()), table.sorted(batches[0])));
  table.insert(batches[1]);
  table.insert(batches[2]);
  table.merge();
  table.parts[0].part = Part::open(local_file_system(), table.parts[0].part->path());
  table.parts[0].part->verify();
  REQUIRE(same_rows(table.scan(table.request()), table.sorted(concatenate(batches))));
}

TEST_CASE("a filter gives exactly its rows, and reads only the granules that can have them") {
  TestTable table({{"id", TypeId::int32},
                   {"name", TypeId::string},
                   {"maybe", Type(TypeId::int32).nullable()},
                   {"real", TypeId::float64},
                   {"noise", TypeId::uint8}},
                  "id");
  const Chunk rows = computed_rows(table,
                                   "n - 8192, if(n % 5 = 0, '', toString(1000 + intDiv(n, 100))),"
                                   "if(n < 12000, NULL, n), if(n = 20000, nan, n / 2), n * 7 % 11",
                                   10 * kGranuleRows);
  table.insert(rows);
  const std::pair<std::string_view, size_t> cases[] = {
      {"id = 5", 1},
      {"id != 5", 10},
      {"id < 0", 1},
      {"id <= 0", 2},
      {"id > 1e9", 0},
      {"id < -0.5 OR id > 70000", 2},
      {"NOT (id >= 8192)", 2},
      {"id IN (-1, 8192, 999999)", 2},
      {"id NOT IN (1, 2)", 10},
      {"id", 10},
      {"id > 60000 AND noise = 3 AND name != ''", 2},
      {"name = ''", 10},
      {"name > '1800'", 1},
      {"name LIKE '18%'", 1},
      {"name LIKE '18_1'", 1},
      {"name NOT LIKE '1%'", 10},
      {"length(name) = 4 AND noise < 2", 10},
      {"maybe IS NULL", 2},
      {"maybe IS NOT NULL", 9},
      {"maybe > 0", 9},
      {"NOT (maybe > 0)", 0},
      {"maybe IN (5, 13000)", 1},
      {"NOT (maybe IN (5, 13000))", 10},
      {"maybe NOT IN (5, 13000)", 10},
      {"ifNull(maybe, 0) < 1", 10},
      {"real >= 0", 10},
      {"NOT (real >= 0)", 1},
      {"real != real", 10},
      {"noise != 0 AND intDiv(10, noise) = 1", 10},
      {"0", 0},
  };
  for (const auto& [filter, granules] : cases) {
    CAPTURE(filter);
    CHECK(same_rows(table.scan(table.request(filter)), table.filtered(rows, filter)));
    CHECK(estimate_scan(table.request(filter)).after_indexes.granules == granules);
  }
}

TEST_CASE("partitions and key expressions prune where columns cannot") {
  TestTable table({{"id", TypeId::int64}, {"day", TypeId::date}}, "id % 1000", "id % 2, toYYYYMM(day)");
  table.insert(computed_rows(table, "n, toDate('2020-08-07') + (n >= 100000) * 30", 100'010));
  REQUIRE(table.parts.size() == 4);
  CHECK(table.parts[3].part->footer().partition.id == "1-202009");
  CHECK(estimate_scan(table.request("id % 2 = 1")).after_partition_key.parts == 2);
  CHECK(estimate_scan(table.request("id = 100001")).after_partition_key.parts == 2);
  CHECK(estimate_scan(table.request("toYYYYMM(day) = 202009")).after_partition_key.rows == 10);
  CHECK(estimate_scan(table.request("toYear(day) > 2020")).after_indexes.rows == 0);
  CHECK(estimate_scan(table.request("id % 1000 = 500")).after_indexes.granules == 2);
  CHECK(table.scan(table.request("id % 1000 = 500 AND id % 2 = 0")).rows == 100);
}

TEST_CASE("partition ids are ClickHouse's") {
  const auto id_of = [](std::string_view key) {
    TestTable table({{"unused", TypeId::uint8}}, "", key);
    std::vector<Value> values;
    for (const ExpressionPtr& element : table.schema->partition_key) values.push_back(element->value());
    return make_partition(*table.schema, values).id;
  };
  CHECK(id_of("") == "all");
  CHECK(id_of("toDate('2020-08-07'), -3") == "20200807--3");
  CHECK(id_of("'a', 1, -1") == "1bb6ca14cb258f83bb04157c708bc300");
  CHECK(id_of("(1, 'a'), 2") == "7fb2f16d259217733a05db9b8b1b0cce");
  CHECK(id_of("1.5") == "11876ff8640afac37203e8651c527cea");
  CHECK(id_of("[1, 2]") == "3f00cdd1684ab009c87e93c9e33ec12e");
  CHECK(id_of("toDecimal32(1.5, 2)") == "5a693d6b11ee645c737d2fa6e60e123c");
  CHECK(id_of("toInt128(5)") == "6a7e34f09c319df0b795e317979d66b3");
  CHECK(id_of("toUUID('00000000-0000-0001-0000-000000000002')") == "c02f979fc9c14f22e63def7b5ccd59dd");
  CHECK(id_of("toIPv6('::1')") == "1ebc31932a947b7ca9e898a271e7f028");
  CHECK(id_of("CAST(NULL AS Nullable(UInt8))") == "2b16b490a87466b6a6d34fd9027f3c3d");
}

TEST_CASE("a top bound skips granules and rows that sort after it") {
  TestTable table({{"id", TypeId::int32}}, "id");
  table.insert(computed_rows(table, "n", 200'000));
  const auto bound = std::make_shared<TopBound>(SortOrder{.descending = true});
  ScanRequest request = table.request();
  request.bound = bound;
  CHECK(table.scan(request).columns[0].value(0).as<int>() > 150'000);

  bound->offer({199'990});
  table.execution.progress().read_rows = 0;
  CHECK(table.scan(request).rows == 10);
  CHECK(table.execution.progress().read_rows <= kGranuleRows);
}

TEST_CASE("FINAL gives the rows of a full merge, and both give the policy's") {
  const Kind kind = GENERATE(Kind::replacing, Kind::summing, Kind::collapsing, Kind::versioned_collapsing);
  CAPTURE(kind);
  TestTable table({{"id", TypeId::int32}, {"sign", TypeId::int8}, {"amount", TypeId::int32}, {"note", TypeId::string}},
                  "id");
  table.schema->combining = {.kind = kind};
  if (kind == Kind::replacing) table.schema->combining.version = 2;
  if (kind == Kind::summing) table.schema->combining.summed = {2};
  if (kind == Kind::collapsing || kind == Kind::versioned_collapsing) table.schema->combining.sign = 1;
  table.insert(computed_rows(table, "n, 1, 5, toString(n % 7)", 300'000));
  table.insert(computed_rows(table, "n * 3, -1, -5, 'older'", 50'000));
  table.insert(computed_rows(table, "n * 2 + 100000, 1, 5, 'newer'", 40'000));

  const std::map<Kind, size_t> rows_left = {{Kind::replacing, 300'000},
                                            {Kind::summing, 300'000 - 50'000 + 8'333},
                                            {Kind::collapsing, 300'000 - 50'000 + 8'333},
                                            {Kind::versioned_collapsing, 300'000 - 50'000 + 40'000}};
  const auto final_rows = [&](std::string_view filter) {
    ScanRequest request = table.request(filter);
    request.final = true;
    return table.sorted(table.scan(request));
  };
  const std::string_view filters[] = {"1", "note = 'newer'", "note != ''", "id BETWEEN 99990 AND 100020", "amount > 5"};
  std::vector<Chunk> results;
  for (const std::string_view filter : filters) results.push_back(final_rows(filter));

  table.merge();
  const Chunk merged = table.scan(table.request());
  CHECK(merged.rows == rows_left.at(kind));
  CHECK(table.parts[0].part->footer().keys_are_unique == (kind != Kind::versioned_collapsing));
  for (size_t i = 0; i < results.size(); ++i) {
    CAPTURE(filters[i]);
    CHECK(same_rows(results[i], table.filtered(merged, filters[i])));
    CHECK(same_rows(final_rows(filters[i]), results[i]));
  }
}

TEST_CASE("a column that a part lacks has its stated value, in scans and after a merge") {
  TestTable table({{"id", TypeId::int64}}, "id");
  table.insert(computed_rows(table, "n", 3));
  table.schema->columns.push_back({.id = 7, .name = "label", .type = TypeId::string, .absent_value = "none"});
  table.schema->columns.push_back(
      {.id = 8, .name = "twice", .type = TypeId::int64, .absent_expression = table.bind("id * 2")});
  const Chunk before = table.scan(table.request("id > 0"));
  CHECK(same_values(before.columns[1], make_vector(TypeId::string, {"none", "none"})));
  CHECK(same_values(before.columns[2], make_vector(TypeId::int64, {2, 4})));
  table.merge();
  CHECK(same_rows(table.scan(table.request("id > 0")), before));
}

TEST_CASE("scans, FINAL and merges of parts with overlays give what the same edits give in memory") {
  const uint64_t seed = GENERATE(range(0, 6));
  CAPTURE(seed);
  RandomColumns random(seed);
  TestTable table({{"k", TypeId::int64}, {"a", Type(TypeId::int64).nullable()}, {"s", TypeId::string}}, "k");
  if (seed % 2 == 1) table.schema->combining.kind = Kind::replacing;
  table.insert(computed_rows(table, "n * 2, nullIf(n % 1000, 7), toString(n)", 70'000 + random.below(150'000)));
  table.insert(computed_rows(table, "n * 3, n, 'second'", 1 + random.below(20'000)));
  Chunk model = table.scan(table.request());

  for (int round = 0; round < 6; ++round) {
    const uint64_t n = random.below(140'000);
    const std::string conditions[] = {fmt::format("k = {}", n * 2), fmt::format("k > {}", n + 100'000),
                                      fmt::format("a % 13 = {}", n % 13),
                                      fmt::format("k BETWEEN {} AND {}", n, n + 20'000)};
    const std::string& condition = conditions[random.below(4)];
    CAPTURE(round, condition);
    EditStep step{.condition = table.bind(condition), .deletes = random.below(2) == 0};
    if (step.deletes) {
      model = table.filtered(model, fmt::format("NOT ifNull({}, 0)", condition));
    } else {
      const ColumnId column = 1 + random.below(2);
      const std::string value = column == 1 ? "a - 5000" : "concat(s, ' was changed')";
      step.rounds = {{{column, table.bind(value)}}};
      const auto choice =
          table.bind(fmt::format("if({}, {}, {})", condition, value, table.schema->columns[column].name));
      model.columns[column] = Evaluator({choice}, table.schema->layout()).evaluate(model).columns[0];
    }
    table.edit(step);
    REQUIRE(same_rows(table.scan(table.request()), model));
    REQUIRE(same_rows(table.scan(table.request("a < 0")), table.filtered(model, "a < 0")));
    uint64_t live_rows = 0;
    for (const VisiblePart& visible : table.parts) live_rows += visible.part->live_rows();
    REQUIRE(live_rows == model.rows);
  }

  TestTable unedited({{"k", TypeId::int64}, {"a", Type(TypeId::int64).nullable()}, {"s", TypeId::string}}, "k");
  unedited.schema->combining = table.schema->combining;
  unedited.insert(model);
  const Chunk combined = unedited.scan(unedited.request());
  ScanRequest final = table.request();
  final.final = true;
  CHECK(same_rows(table.sorted(table.scan(final)), combined));
  table.merge();
  CHECK(same_rows(table.scan(table.request()), combined));
}

TEST_CASE("any changed or missing byte is an error that names the file") {
  TestTable table({{"id", TypeId::int32}, {"text", TypeId::string}}, "id");
  const Chunk rows = computed_rows(table, "n, toString(n % 9)", 40);
  table.insert(rows);
  const std::string path = table.parts[0].part->path();
  std::ifstream file(path);
  const std::string intact(std::istreambuf_iterator<char>(file), {});
  REQUIRE(intact.size() == table.parts[0].part->footer().file_bytes);

  const auto reopen = [&](const std::string& bytes) {
    local_file_system().create(path)->write(bytes);
    table.parts[0].part = Part::open(local_file_system(), path);
  };
  for (size_t at = 0; at < intact.size(); ++at) {
    CAPTURE(at);
    std::string changed = intact;
    changed[at] ^= 1 << at % 8;
    CHECK(error_of([&] { reopen(intact.substr(0, at)); }) == ErrorCode::CORRUPTED_DATA);
    CHECK_THROWS_WITH((reopen(changed), table.parts[0].part->verify()), Catch::Contains(path + " is damaged"));
    try {
      reopen(changed);
      const Chunk found = table.scan(table.request("id >= 0"));
      CHECK(same_rows(found, rows));  // The byte is in a block that this scan does not need.
    } catch (const Error& error) {
      CHECK(error.code() == ErrorCode::CORRUPTED_DATA);
    }
  }
}

TEST_CASE("a failed insert and a cancelled merge leave no file") {
  TestTable table({{"id", TypeId::int32}, {"sign", TypeId::int8}}, "id", "id");
  table.schema->combining = {.kind = Kind::collapsing, .sign = 1};
  CHECK(error_of([&] { table.insert(computed_rows(table, "n, if(n = 9, 0, 1)", 10)); }) == ErrorCode::INCORRECT_DATA);
  CHECK(table.file_count() == 0);

  table.insert(computed_rows(table, "1, 1", 1));
  table.execution.cancel();
  CHECK(error_of([&] { table.merge(); }) == ErrorCode::QUERY_WAS_CANCELLED);
  CHECK(table.file_count() == 1);
}

TEST_CASE("many parts share a few file descriptors, and close them when they go") {
  const auto open_descriptors = [] { return local_file_system().list("/proc/self/fd").size(); };
  TestTable table({{"id", TypeId::int32}}, "id");
  table.insert(computed_rows(table, "n", 1));
  const size_t before = open_descriptors();
  const std::string path = table.parts[0].part->path();
  while (table.parts.size() < 3000) table.parts.push_back({Part::open(local_file_system(), path)});
  CHECK(table.scan(table.request()).rows == 3000);
  CHECK(open_descriptors() < before + 500);
  table.parts.clear();
  CHECK(open_descriptors() == before);
}

}  // namespace varve::testing
