#include <catch2/catch.hpp>

#include "ddl/distributed/decisions.h"

namespace varve {
namespace {

using namespace std::chrono_literals;

HostProgress finished(std::string host, DdlOutcome outcome = {}) {
  return {.host = std::move(host), .outcome = std::move(outcome)};
}

TEST_CASE("an entry's text keeps any bytes, and no field can pose as another") {
  const DdlEntry entry{.query = "DROP TABLE `a\nhosts: ['x']\\`",
                       .hosts = {"one", "it's, two"},
                       .initiator = "one",
                       .id = "1f",
                       .database = "d\n",
                       .settings = {{"name", "a=b"}}};
  const auto read = DdlEntry::parse(entry.text());
  REQUIRE(read);
  CHECK(read->query == entry.query);
  CHECK(read->hosts == entry.hosts);
  CHECK(read->database == entry.database);
  CHECK(read->settings.at(0).value.string() == "a=b");
  CHECK(read->text() == entry.text());
}

TEST_CASE("an entry of a later version still tells its hosts, and a damaged one is not guessed at") {
  const auto later = DdlEntry::parse("version: 7\nnews: yes\nhosts: ['one']\n");
  REQUIRE(later);
  CHECK(later->version == 7);
  CHECK(later->lists("one"));
  CHECK_FALSE(DdlEntry::parse("version: 1\nhosts: ['one"));
  CHECK_FALSE(DdlEntry::parse("hosts: ['one']"));
  CHECK_FALSE(DdlOutcome::parse("").ok());
  CHECK(DdlOutcome::parse("57\nTwo\nlines").error == "Two\nlines");
}

TEST_CASE("an old entry goes only when no host is still owed it") {
  const DdlEntry entry{.hosts = {"a", "b", "c"}, .initiator = "a", .cluster = "main"};
  const std::vector<HostProgress> all_done = {finished("a"), finished("b"), finished("c", {57, ""})};
  const std::vector<HostProgress> without_c = {finished("a"), finished("b"), {.host = "c"}};
  const auto config = [](std::string node, std::vector<std::string> members) {
    return Config{.node = std::move(node), .clusters = {{"main", {{ShardConfig{std::move(members)}}}}}};
  };
  CHECK(is_removable(entry, all_done, Config{}));
  CHECK_FALSE(is_removable(entry, without_c, Config{}));
  CHECK_FALSE(is_removable(entry, without_c, config("a", {"a", "b", "c"})));
  CHECK(is_removable(entry, without_c, config("a", {"a", "b"})));
  CHECK_FALSE(is_removable(entry, without_c, config("b", {"a", "b"})));
  CHECK(is_removable(entry, without_c, config("b", {"b"})));
}

TEST_CASE("the initiator's answer accounts for every host") {
  const DdlPaths paths("query-0000000007");
  std::vector<HostProgress> progress = {finished("a")};
  CHECK_FALSE(overall_failure(paths, progress, 1s));

  progress.push_back({.host = "b", .active = true});
  CHECK(overall_failure(paths, progress, 1500ms)->code() == ErrorCode::TIMEOUT_EXCEEDED);
  CHECK_THAT(overall_failure(paths, progress, 1500ms)->message(),
             Catch::Contains("(=1.5) seconds. There are 1 unfinished hosts (1 of them are currently active)"));

  progress.push_back(finished("c", {57, "It exists."}));
  CHECK(overall_failure(paths, progress, 1s)->code() == ErrorCode::TABLE_ALREADY_EXISTS);
  CHECK(overall_failure(paths, progress, 1s)->message() ==
        "There was an error on c: It exists. Unfinished: b. Succeeded on: a.");
}

TEST_CASE("a fault passes unless the statement itself may cause it every time") {
  CHECK(is_passing_fault(ErrorCode::KEEPER_EXCEPTION, true));
  CHECK(is_passing_fault(ErrorCode::MEMORY_LIMIT_EXCEEDED, false));
  CHECK_FALSE(is_passing_fault(ErrorCode::MEMORY_LIMIT_EXCEEDED, true));
  CHECK_FALSE(is_passing_fault(ErrorCode::TABLE_ALREADY_EXISTS, false));
}

}  // namespace
}  // namespace varve
