#include <catch2/catch.hpp>

#include "migrate/load/files/find_files.h"
#include "migrate/load/files/hive_layout.h"
#include "migrate/load/table_load.h"
#include "migrate/tool/progress_line.h"

namespace varve::load {

TEST_CASE("a checkpoint reads back, also when its last line is cut anywhere") {
  CheckpointState state{.notes = {{"table", ""}}};
  state.inputs["a\tb\n\\N"] = {"id", {{5, "e1", "hash"}, {7, "e2", ""}}, "", 0};
  const std::string unfinished = state.text();
  CheckpointState later = state;
  later.inputs["z"] = {.finished_version = "v", .rejected_rows = 3};
  const std::string text = later.text();

  CHECK(CheckpointState::parse(text) == later);
  for (size_t size = unfinished.size(); size < text.size(); ++size) {
    CHECK(CheckpointState::parse(text.substr(0, size)) == state);
  }
  CHECK_THROWS_WITH(CheckpointState::parse(text + "piece\tz\tid\t4\t1\te\t\n"), Catch::Contains("Line 6"));
  CHECK_THROWS_WITH(CheckpointState::parse("varve load checkpoint, format version 2\n"), Catch::Contains("version 2"));
}

TEST_CASE("earlier runs count only while the table can still have their rows") {
  const auto judge = [](uint64_t recorded, uint64_t of_these, std::optional<uint64_t> in_table, bool is_same = true) {
    return judge_history({recorded, of_these, in_table, true, is_same});
  };
  CHECK(judge(0, 0, 0) == Verdict::continue_earlier_runs);
  CHECK(judge(9, 9, 9) == Verdict::continue_earlier_runs);
  CHECK(judge(9, 0, 0) == Verdict::start_over);
  CHECK(judge(9, 4, 5) == Verdict::continue_earlier_runs);
  CHECK(judge(9, 9, 5) == Verdict::rows_are_missing);
  CHECK(judge(9, 9, 9, false) == Verdict::table_is_another);
  CHECK(judge_history({9, 9, 5}) == Verdict::continue_earlier_runs);
}

TEST_CASE("the values of partition folders keep their spelling") {
  const auto type_of = [](const std::vector<std::optional<std::string>>& values) {
    return type_of_partition_values(values).name();
  };
  CHECK(type_of({"-1", "2020"}) == "Int64");
  CHECK(type_of({"01", "12"}) == "String");
  CHECK(type_of({"2020-08-19", std::nullopt}) == "Nullable(Date)");
  CHECK(type_of({"2020-02-30"}) == "String");
  CHECK(type_of({std::nullopt}) == "Nullable(String)");
}

TEST_CASE("a table is named after its file or folder") {
  CHECK(suggest_table_name("data/flights-3m.csv.gz") == "flights_3m");
  CHECK(suggest_table_name("s3://lake/shop.db/sales/day=2020-08-19/") == "sales");
  CHECK(suggest_table_name("data/*.csv").empty());
}

TEST_CASE("the time left goes by this run's rate") {
  const JobProgress progress{.total = 4 << 20, .done_before = 1 << 20, .done = 1 << 20, .rows = 1'234'500};
  CHECK(describe_progress(progress, 100) ==
        "50% of 4.00 MiB, 1,234,500 rows, 12,345 rows/s, 10.24 KiB/s, 3 min 20 s left");
  CHECK(describe_progress({}, 0) == "0 rows, 0 rows/s, 0.00 B/s");
}

TEST_CASE("a server's URL gives up its password") {
  const ServerAddress address = parse_server_url("https://ann:p%40ss@db.example/varve?database=shop");
  CHECK(address.url == "https://db.example/varve");
  CHECK((address.user == "ann" && address.password == "p@ss" && address.parameters.at("database") == "shop"));
  CHECK(parse_server_url("db.example?password=x").url == "http://db.example:8123/");
  CHECK_THROWS_AS(parse_server_url("ftp://db.example"), UsageError);
}

}  // namespace varve::load
