#include <catch2/catch.hpp>
#include <latch>
#include <numeric>

#include "core/error.h"
#include "core/log_context.h"
#include "core/memory/budget.h"
#include "core/vector/binary.h"
#include "core/vector/sort.h"
#include "tests/unit/support/random_vectors.h"

using namespace varve;
using namespace varve::testing;

TEST_CASE("a string reference holds strings of every length") {
  const std::string letters = "abcdefghijklmnopqrstuvwxyz";
  for (size_t size = 0; size <= letters.size(); ++size) {
    const std::string copy = letters.substr(0, size);
    const StringRef text(std::string_view(letters).substr(0, size));
    CHECK(text.view() == copy);
    CHECK(text == StringRef(copy));
  }
}

TEST_CASE("values of different kinds compare exactly") {
  CHECK(compare(Value(-1), Value(UINT64_MAX)) < 0);
  CHECK(compare(Value(0x1p63), Value(INT64_MAX)) > 0);
  CHECK(compare(Value(9007199254740993), Value(9007199254740992.0)) > 0);
  CHECK(Value(2.0) == Value(2U));
  CHECK(compare(Value(NAN), Value()) < 0);
}

TEST_CASE("slices, takes, copies and binary forms keep every value") {
  Random random(1);
  for (const Type& type : sample_types()) {
    for (int round = 0; round < 6; ++round) {
      INFO(type.name());
      const Vector source = random_vector(type, 100, 20, random);
      const Vector joined = concatenate(type, std::vector{source.slice(0, 30), source.slice(30, 70)});
      const Vector repeated = Vector::constant(source, 7, 100).flatten();
      std::vector<uint32_t> backwards(100);
      std::iota(backwards.rbegin(), backwards.rend(), 0);
      const Vector reversed = source.take(backwards);

      std::string bytes;
      ByteWriter out(bytes);
      for (size_t row = 0; row < 100; ++row) write_binary(source, row, out);
      ByteReader in(bytes);
      for (size_t row = 0; row < 100; ++row) {
        const Value expected = source.value(row);
        REQUIRE(joined.value(row) == expected);
        REQUIRE(reversed.value(99 - row) == expected);
        REQUIRE(read_binary(in, type) == expected);
        REQUIRE(repeated.value(row) == source.value(7));
      }
    }
  }
}

TEST_CASE("sorting agrees with a stable sort by comparison") {
  Random random(2);
  const std::vector<Type> types = sample_types();
  for (int round = 0; round < 120; ++round) {
    const size_t rows = 1 + random() % 700;
    std::vector<Vector> columns;
    std::vector<SortKey> keys;
    for (size_t i = 0; i < 3; ++i) {
      columns.push_back(random_vector(types[random() % types.size()], rows, round % 2 ? 6 : 5000, random));
      keys.push_back({i, {.descending = random() % 2 == 0, .nulls_first = random() % 2 == 0}});
    }
    std::vector<uint32_t> expected(rows);
    std::iota(expected.begin(), expected.end(), 0);
    std::ranges::stable_sort(expected, [&](auto a, auto b) { return compare_rows(columns, a, columns, b, keys) < 0; });
    REQUIRE(sort_rows(columns, rows, keys) == expected);
  }
}

TEST_CASE("a selection lists the rows that are neither zero nor NULL") {
  Random random(3);
  for (const Type& type : {Type(TypeId::uint8), Type(TypeId::int32).nullable()}) {
    const Vector condition = random_vector(type, 1003, 200, random);
    std::vector<uint32_t> expected;
    for (uint32_t row = 0; row < condition.size(); ++row) {
      if (!condition.is_null(row) && condition.value(row) != Value(0)) expected.push_back(row);
    }
    std::vector<uint32_t> selected(condition.size());
    selected.resize(select_true_rows(condition, selected.data()));
    CHECK(selected == expected);
  }
}

TEST_CASE("large buffers count against every budget above them until they are freed") {
  const auto server = std::make_shared<MemoryBudget>("max_server_memory", 3 << 20);
  const auto query = std::make_shared<MemoryBudget>("max_memory_usage", 0, server);
  const BudgetScope scope(query);
  ThreadPool pool(2);
  std::vector<Buffer> buffers(2);
  pool.for_each(2, 2, [&](size_t, size_t i) { buffers[i] = Buffer::allocate(1 << 20); });
  CHECK(server->used() >= 2 << 20);
  CHECK_THROWS_WITH(Buffer::allocate(1 << 20), Catch::Contains("max_server_memory"));
  buffers.clear();
  CHECK(query->used() == 0);
  CHECK(server->used() == 0);
}

TEST_CASE("threads that help a statement log with its id, and only meanwhile") {
  ThreadPool pool(1);
  const auto ids_of_both_threads = [&] {
    std::vector<std::string> ids(2);
    std::latch both_work(2);
    pool.for_each(2, 2, [&](size_t, size_t i) {
      both_work.arrive_and_wait();
      ids[i] = log::QueryScope::current_id();
    });
    return ids;
  };
  {
    const log::QueryScope scope("report");
    CHECK(ids_of_both_threads() == std::vector<std::string>(2, "report"));
  }
  CHECK(ids_of_both_threads() == std::vector<std::string>(2));
}

TEST_CASE("jobs nest, and a failure reaches the caller") {
  ThreadPool pool(3);
  std::atomic<size_t> total = 0;
  pool.for_each(50, 4, [&](size_t, size_t) { pool.for_each(100, 4, [&](size_t, size_t i) { total += i; }); });
  CHECK(total == 50 * 4950);
  const auto fail_once = [](size_t, size_t i) {
    if (i == 77) throw Error(ErrorCode::ABORTED, "planned");
  };
  CHECK_THROWS_WITH(pool.for_each(1000, 4, fail_once), "planned");
}

TEST_CASE("an ordered reader gives the rows of many morsels in order") {
  constexpr size_t kRows = 2'000'000;
  Vector numbers = Vector::allocate(TypeId::uint32, kRows);
  std::iota(numbers.mutable_values<uint32_t>().begin(), numbers.mutable_values<uint32_t>().end(), 0);
  ThreadPool pool(3);
  const Execution execution(pool, 4);
  const SourcePtr source = make_chunk_source({{{numbers}, kRows}});
  OrderedReader reader(*source, execution);
  size_t next = 0;
  while (const auto chunk = reader.next()) {
    REQUIRE(chunk->columns[0].values<uint32_t>()[0] == next);
    next += chunk->rows;
  }
  CHECK(next == kRows);
}
