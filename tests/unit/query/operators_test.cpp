// Each operator against the plainest program that does its job, on seeded rows.
#include <catch2/catch.hpp>
#include <map>
#include <numeric>
#include <thread>

#include "query/operators/aggregate.h"
#include "query/operators/join.h"
#include "query/operators/shapes/throttle.h"
#include "query/operators/shapes/transform.h"
#include "query/operators/sort.h"
#include "tests/unit/support/random_vectors.h"

using namespace varve;
using namespace varve::testing;

namespace {

struct RowOrder {
  bool operator()(const Row& left, const Row& right) const {
    return std::ranges::lexicographical_compare(left, right, [](auto& a, auto& b) { return compare(a, b) < 0; });
  }
};

std::vector<Row> sorted(std::vector<Row> rows) {
  std::ranges::sort(rows, RowOrder());
  return rows;
}

Chunk random_chunk(const std::vector<Type>& types, size_t rows, size_t variety, Random& random) {
  Chunk chunk{.rows = rows};
  for (const Type& type : types) chunk.columns.push_back(random_vector(type, rows, variety, random));
  return chunk;
}

struct Workers {
  ThreadPool pool{2};
  Execution execution{pool, 3};
};

// Rows are (key, value). They match if their keys are equal and the left value is not the greater.
std::vector<Row> join_by_loops(const std::vector<Row>& left, const std::vector<Row>& right, JoinKind kind) {
  const Row nothing = {Value(), Value(0)};
  std::vector<Row> joined;
  const auto give = [&](const Row& a, const Row& b) { joined.push_back({a[0], a[1], b[0], b[1]}); };
  std::vector<bool> used(right.size());
  for (const Row& a : left) {
    const size_t before = joined.size();
    for (size_t i = 0; i < right.size(); ++i) {
      if (a[0].is_null() || a[0] != right[i][0] || compare(a[1], right[i][1]) > 0) continue;
      give(a, right[i]);
      used[i] = true;
    }
    if (joined.size() == before && (kind == JoinKind::left || kind == JoinKind::full)) give(a, nothing);
  }
  for (size_t i = 0; i < right.size(); ++i) {
    if (!used[i] && (kind == JoinKind::right || kind == JoinKind::full)) give(nothing, right[i]);
  }
  return joined;
}

}  // namespace

TEST_CASE_METHOD(Workers, "GROUP BY counts each key of any type and form once") {
  Random random(1);
  const std::vector<Type> all = sample_types();
  for (size_t round = 0; round < 20; ++round) {
    const std::vector<Type> types = {all[round % all.size()], all[random() % all.size()]};
    std::vector<Chunk> chunks;
    std::map<Row, uint64_t, RowOrder> counts;
    for (int i = 0; i < 4; ++i) {
      chunks.push_back(random_chunk(types, 600, round % 3 ? 9 : 900, random));
      for (const Row& row : rows_of(chunks.back())) ++counts[row];
    }
    std::vector<Row> expected;
    expected.reserve(counts.size());
    for (const auto& [key, count] : counts) expected.push_back({key[0], key[1], count});

    const Aggregation counting{types, {0, 1}, {{bind_aggregate("count", {}, {}), {}}}};
    const SourcePtr groups = make_aggregate(make_chunk_source(chunks), counting, execution);
    REQUIRE((sorted(rows_of(*groups, execution)) == expected));
  }
}

TEST_CASE_METHOD(Workers, "GROUP BY merges keys that return after the index was emptied") {
  constexpr uint64_t kKeys = 150'000;
  constexpr uint64_t kRepeats = 12;
  Vector keys = Vector::allocate(TypeId::uint64, kKeys * kRepeats);
  for (size_t row = 0; row < keys.size(); ++row) keys.mutable_values<uint64_t>()[row] = row % kKeys * 1'000'003;
  const Aggregation counting{{TypeId::uint64}, {0}, {{bind_aggregate("count", {}, {}), {}}}};
  const SourcePtr groups = make_aggregate(make_chunk_source({{{keys}, keys.size()}}), counting, execution);
  const std::vector<Row> rows = rows_of(*groups, execution);
  CHECK(rows.size() == kKeys);
  CHECK(std::ranges::all_of(rows, [&](const Row& row) { return row[1] == Value(kRepeats); }));
}

TEST_CASE_METHOD(Workers, "a parallel sort gives the order of a plain one") {
  Random random(2);
  const Chunk chunk = random_chunk({Type(TypeId::int32).nullable(), TypeId::float64}, 200'000, 300, random);
  const std::vector<SortKey> keys = {{0, {.descending = true}}, {1}};
  CHECK((sort_in_parallel(chunk, keys, execution) == sort_rows(chunk.columns, chunk.rows, keys)));
}

TEST_CASE_METHOD(Workers, "top-N gives the first rows of the full order") {
  Random random(3);
  for (const Type& type : sample_types()) {
    for (const size_t count : {1, 40, 2500}) {
      const Chunk chunk = random_chunk({type, TypeId::int16}, 7000, count == 40 ? 5 : 3000, random);
      const std::vector<SortKey> keys = {{0, {random() % 2 == 0, random() % 2 == 0}}, {1}};
      const std::vector<uint32_t> order = sort_rows(chunk.columns, chunk.rows, keys);
      const SourcePtr top = make_top(make_chunk_source({chunk}), keys, count, nullptr, execution);
      INFO(type.name() << " " << count);
      REQUIRE((rows_of(*top, execution) == rows_of(chunk.take(Rows(order).first(count)))));
    }
  }
}

TEST_CASE_METHOD(Workers, "inner and outer joins with a condition agree with nested loops") {
  Random random(4);
  const std::vector<Type> types = {Type(TypeId::string).nullable(), TypeId::int16};
  const PairCondition not_greater = [](const Chunk& pairs) {
    VectorBuilder verdicts(TypeId::uint8);
    for (size_t row = 0; row < pairs.rows; ++row) {
      verdicts.append<uint8_t>(compare_rows(pairs.columns[1], row, pairs.columns[3], row) <= 0);
    }
    return verdicts.finish();
  };
  for (const JoinKind kind : {JoinKind::inner, JoinKind::left, JoinKind::right, JoinKind::full}) {
    const Chunk left = random_chunk(types, 700, 25, random);
    const Chunk right = random_chunk(types, 400, 30, random);
    Join join{.kind = kind,
              .left = {make_chunk_source({left}), types, {0}, {0, 1}},
              .right = {make_chunk_source({right}), types, {0}, {0, 1}},
              .make_condition = [&] { return PairCondition(not_greater); }};
    const SourcePtr joined = make_join(std::move(join), execution);
    CHECK((rows_of(*joined, execution) == join_by_loops(rows_of(left), rows_of(right), kind)));
  }
}

TEST_CASE_METHOD(Workers, "a throttle of one keeps a second thread out of its input") {
  std::atomic<int> inside = 0;
  std::atomic<bool> overlapped = false;
  const ChunkFunction linger = [&](Chunk chunk) {
    if (++inside > 1) overlapped = true;
    std::this_thread::sleep_for(std::chrono::microseconds(100));
    --inside;
    return chunk;
  };
  SourcePtr slow = make_transform(make_chunk_source({{.rows = 400'000}}), [&] { return ChunkFunction(linger); });
  std::atomic<size_t> rows = 0;
  consume_in_parallel(*make_throttle(std::move(slow), 1), execution,
                      [&](size_t, size_t, const Chunk& chunk) { rows += chunk.rows; });
  CHECK(rows == 400'000);
  CHECK(!overlapped);
}
