// Small stored records: those of backups, loads, followers and the query log, and the znodes beside a table's log.
#include "backup/manifest.h"
#include "ddl/distributed/entry.h"
#include "ddl/healing/mirror_znodes.h"
#include "migrate/follow/state.h"
#include "migrate/load/checkpoint.h"
#include "replication/engine/replica_identity.h"
#include "replication/log/lineage.h"
#include "replication/log/loss.h"
#include "replication/node/directory.h"
#include "replication/node/receipts.h"
#include "server/watch/query_log_row.h"
#include "storage/catalog/lost_journal.h"
#include "tests/fuzz/target.h"

namespace varve::fuzz {
namespace {

template <typename Record>
Target text_target(std::string name, const Record& sample) {
  return {std::move(name), [](std::string_view text) { Record::parse(text).text(); },
          [text = sample.text()] { return Seeds{text}; }};
}

template <typename Record>
Target bytes_target(std::string name, const Record& sample) {
  return {std::move(name), [](std::string_view bytes) { Record::from_bytes(bytes).to_bytes(); },
          [bytes = sample.to_bytes()] { return Seeds{bytes}; }};
}

template <typename Record>
Target follower_target(std::string name, Record (*parse)(std::string_view), const Record& sample) {
  return {std::move(name), [=](std::string_view bytes) { parse(bytes); },
          [bytes = follow::to_bytes(sample)] { return Seeds{bytes}; }};
}

// Its text is made only once checksums are ignored.
Seeds manifest_seeds() {
  const backup::Manifest manifest{
      .id = "a",
      .base = backup::Manifest::Base{"b", {"File", "earlier"}},
      .shards = 2,
      .files = {{"1f-7.part", {7, 9}}},
      .databases = {{"d", "a\tcomment"}},
      .tables = {{{"d", "t"}, {"/path", "CREATE TABLE t", {{"all", {"1f-7.part", "2f-8.part"}}}, "3f.rows"}}}};
  return {manifest.text()};
}

void parse_ddl_entry(std::string_view text) {
  if (const std::optional<DdlEntry> entry = DdlEntry::parse(text)) entry->text();
}

Seeds ddl_entry_seeds() {
  const DdlEntry entry{.query = "DROP TABLE t\n",
                       .hosts = {"a", "b'"},
                       .acting_user = "u",
                       .settings = {{"max_threads", std::string("1")}},
                       .first_queued_ms = 1};
  return {entry.text()};
}

void parse_query_log_row(std::string_view bytes) {
  ByteReader in(bytes);
  QueryLogRow().read(in);
}

Seeds query_log_seeds() {
  std::string bytes;
  ByteWriter out(bytes);
  QueryLogRow{.sql = "SELECT 1", .settings = {{"max_threads", "1"}}, .tables = {{"d", "t"}}}.write(out);
  return {bytes};
}

void add_znode_targets(Targets& targets) {
  const std::string id = TableId::generate().text();
  targets.push_back({"ddl-entry", parse_ddl_entry, ddl_entry_seeds});
  targets.push_back(text_target("ddl-outcome", DdlOutcome{60, "No such table"}));
  targets.push_back(text_target("mirror-head", MirrorHead{"a", id, 1, 2}));
  targets.push_back(text_target("mirror-item", MirrorItem{.id = id, .database = "d", .name = "t", .content = "text"}));
  targets.push_back(text_target("node", NodeDescription::own("127.0.0.1:9009", 8123)));
  targets.push_back(text_target("receipts", Receipts::parse(fmt::format("committed: {} 1f\n", id))));
  targets.push_back({"table-metadata", metadata_from_text, [] { return Seeds{metadata_to_text({})}; }});
}

void add_follower_targets(Targets& targets) {
  const mysql::Position position = mysql::Position::parse("binlog.000001:4;0-1-7");
  const follow::FollowedTable table{.phase = follow::Phase::following,
                                    .id = TableId::generate(),
                                    .schema = std::make_shared<mysql::Table>(mysql::parse_create_table(
                                        "CREATE TABLE t (id INT PRIMARY KEY, kind ENUM('a'), price DECIMAL(5,2))")),
                                    .from = position};
  targets.push_back(follower_target("follower-state", follow::state_from_bytes, {.position = position}));
  targets.push_back(follower_target("follower-table", follow::table_from_bytes, table));
  targets.push_back(follower_target("follower-progress", follow::progress_from_bytes, {.rows = 1}));
}

}  // namespace

void add_record_targets(Targets& targets) {
  const load::CheckpointState checkpoint{{{"a.csv", {"id", {{5, "edition", "hash"}}, "version", 1}}}, {{"a", "b"}}};
  const LostJournal lost{.databases = {{"d", "CREATE DATABASE d"}},
                         .tables = {{TableId::generate(), {"d", "t", "CREATE TABLE t", {{1, {RandomId::generate()}}}}}},
                         .files = {RandomId::generate()}};
  targets.push_back({"manifest", [](std::string_view text) { backup::Manifest::parse(text).text(); }, manifest_seeds,
                     /*ignores_checksums=*/true});
  targets.push_back(text_target("checkpoint", checkpoint));
  targets.push_back(text_target("replica-identity", ReplicaIdentity{{"/path", "id"}, "a"}));
  targets.push_back(text_target("standing", Standing{{3}, 7, "mark", {{"a", {"node", "127.0.0.1:9009"}}}}));
  targets.push_back(bytes_target("inventory", Inventory{{PartName::parse("all_0_0_0").value()}, {}, {7}}));
  targets.push_back(bytes_target("lost-journal", lost));
  targets.push_back({"query-log", parse_query_log_row, query_log_seeds});
  add_znode_targets(targets);
  add_follower_targets(targets);
}

}  // namespace varve::fuzz
