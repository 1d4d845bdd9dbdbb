#include <catch2/catch.hpp>

#include "ddl/healing/recovery.h"
#include "replication/log/lineage.h"

namespace varve {
namespace {

using Keys = std::vector<std::string>;

TEST_CASE("an older data folder takes the mirror's changes, and keeps its own") {
  const ItemHashes recorded{
      {"same", "1"}, {"altered", "1"}, {"dropped", "1"}, {"altered here", "1"}, {"dropped here", "1"}};
  const ItemHashes local{{"same", "1"}, {"altered", "1"}, {"dropped", "1"}, {"altered here", "2"}, {"new here", "1"}};
  const ItemHashes mirrored{
      {"same", "1"}, {"altered", "2"}, {"new", "1"}, {"altered here", "3"}, {"dropped here", "1"}};
  const LostKeys keys = find_lost_keys(local, recorded, mirrored);
  CHECK(keys.changed == Keys{"altered", "new"});
  CHECK(keys.dropped == Keys{"dropped"});
  CHECK(find_lost_keys(local, {}, mirrored).dropped.empty());
}

TEST_CASE("an item of the mirror keeps any name") {
  const MirrorItem item{MirrorItem::Kind::database, "a/b.c\nkind: table", "\\", "\n", "x\ny\n", "CREATE\n"};
  CHECK(MirrorItem::parse(item.text()).id == item.id);
  CHECK(MirrorItem::parse(item.text()).text() == item.text());
  CHECK(item.key().find_first_of("/.\n") == std::string::npos);
}

TEST_CASE("a replica follows a log only if it has read nothing else") {
  const LogHead log{.entries = 20, .epochs = {9, 15}};
  CHECK(kinship({{}, 9}, log) == Kinship::follows);
  CHECK(kinship({{}, 10}, log) == Kinship::diverged);
  CHECK(kinship({{9}, 15}, log) == Kinship::follows);
  CHECK(kinship({{8}, 8}, log) == Kinship::diverged);
  CHECK(kinship({{9, 15}, 20}, log) == Kinship::follows);
  CHECK(kinship({{9, 15}, 21}, log) == Kinship::log_is_behind);
  CHECK(kinship({{9, 15, 18}, 18}, log) == Kinship::log_is_behind);
}

TEST_CASE("INSERTs that share an entry are no sign of divergence, also if one is forgotten") {
  LogState earlier;
  earlier.recent_inserts.add({.index = 3, .block_id = "a", .partitions = {"1"}});
  earlier.recent_inserts.add({.index = 3, .block_id = "b", .partitions = {"2"}});
  LogState later = earlier;
  CHECK(can_precede(earlier, later));
  later.recent_inserts.forget({"1"});
  CHECK(can_precede(earlier, later));

  LogState other;
  other.recent_inserts.add({.index = 3, .block_id = "c", .partitions = {"1"}});
  CHECK(!can_precede(earlier, other));
}

TEST_CASE("a restore goes on from the furthest replica that has not diverged") {
  const std::vector<Standing> replicas{{{9}, 3}, {{}, 9}, {{}, 12}};
  const Restoration plan = plan_restoration(replicas);
  CHECK(plan.source == 1);
  CHECK(plan.log.entries == 9);
  CHECK(plan.log.epochs == Epochs{9, 9});
}

}  // namespace
}  // namespace varve
