// The catalog and its journal, on a disk that crashes, fails, fills up and rots.
#include "storage/catalog/catalog.h"

#include <catch2/catch.hpp>
#include <thread>

#include "core/io/bytes.h"
#include "core/log.h"
#include "storage/catalog/lost_journal.h"
#include "tests/unit/support/memory_file_system.h"

namespace varve {
namespace {

using test::MemoryFileSystem;
using Names = std::vector<std::string>;

constexpr TableId kFirst{1, 1};
constexpr TableId kSecond{2, 2};
constexpr JournalOptions kSmallJournal{.min_fold_bytes = 600, .reserve_bytes = 4000};

struct Folder {
  Folder() {
    log::set_level(log::Level::error);
    reopen();
    Transaction create;
    create.create_database("db", "");
    create.create_table(kFirst, "db", "first", "one");
    create.create_table(kSecond, "db", "second", "two");
    catalog->commit(create);
  }

  void reopen() {
    catalog.reset();
    catalog.emplace(disk, "data", options);
  }

  DataFilePtr file(std::string_view bytes) {
    DataFilePtr made = catalog->new_file();
    const auto out = disk.create(made->path());
    out->write(bytes);
    out->sync();
    return made;
  }

  void insert(TableId table, std::string_view bytes) {
    Transaction record;
    record.append_part(table, "all", file(bytes));
    catalog->commit(record);
  }

  void insert_unsynced(TableId table, std::string_view bytes) {
    const DataFilePtr made = catalog->new_file();
    disk.create(made->path())->write(bytes);
    made->leave_unsynced();
    Transaction record;
    record.append_part(table, "all", made);
    catalog->commit(record);
  }

  Names parts(TableId table) const {
    Names names;
    for (const ActivePart& part : catalog->snapshot()->find_table(table)->parts) names.push_back(part.name.text());
    return names;
  }

  std::string contents(TableId table) {
    std::string all;
    for (const ActivePart& part : catalog->snapshot()->find_table(table)->parts) all += disk.bytes(part.file->path());
    return all;
  }

  std::string& journal(size_t copy) { return disk.bytes("data/journal/" + disk.list("data/journal")[copy]); }
  size_t part_files() { return disk.list("data/parts").size(); }

  MemoryFileSystem disk;
  JournalOptions options{.reserve_bytes = 4000};
  std::optional<Catalog> catalog;
};

template <typename Action>
std::optional<ErrorCode> failure_of(const Action& action) {
  try {
    action();
    return std::nullopt;
  } catch (const Error& error) {
    return error.code();
  }
}

PartName name(std::string_view text) { return PartName::parse(text).value(); }

}  // namespace

TEST_CASE("part names read back, and cover by blocks and level") {
  CHECK(name("202008_1_5_2").text() == "202008_1_5_2");
  for (const char* bad : {"", "all_1_1", "all_2_1_0", "all_1_x_0", "_1_1_0", "all_01_1_0"})
    CHECK(!PartName::parse(bad));
  CHECK(name("all_1_5_1").covers(name("all_2_2_0")));
  CHECK(name("all_1_1_1").covers(name("all_1_1_0")));
  CHECK(!name("all_1_1_0").covers(name("all_1_1_1")));
  CHECK(!name("a_1_5_1").covers(name("b_2_2_0")));
  CHECK(PartName::merged(std::vector{name("all_1_3_1"), name("all_4_4_0")}) == name("all_1_4_2"));
}

TEST_CASE_METHOD(Folder, "a part replaces those that it covers, whose files stay while a snapshot has them") {
  insert(kFirst, "a");
  insert(kFirst, "b");
  insert(kFirst, "c");
  CatalogSnapshotPtr reader = catalog->snapshot();
  {
    Transaction merge;
    merge.add_part(kFirst, name("all_1_2_1"), file("ab"));
    merge.add_part(kFirst, name("all_2_2_0"), file("late"));
    catalog->commit(merge);
  }
  CHECK(parts(kFirst) == Names{"all_1_2_1", "all_3_3_0"});
  CHECK(reader->find_table(kFirst)->parts.size() == 3);
  CHECK(part_files() == 4);
  reader.reset();
  CHECK(part_files() == 2);
}

TEST_CASE_METHOD(Folder, "a transaction that fails in its last change has no effect") {
  {
    Transaction record;
    record.append_part(kFirst, "all", file("a"));
    record.put(kServerScope, "key", "value");
    record.remove_part(kSecond, name("all_1_1_0"));
    CHECK(failure_of([&] { catalog->commit(record); }) == ErrorCode::NO_SUCH_DATA_PART);
  }
  CHECK(parts(kFirst).empty());
  CHECK(!catalog->entry(kServerScope, "key"));
  CHECK(part_files() == 0);
}

TEST_CASE_METHOD(Folder, "names must be unique only at the end of a transaction") {
  Transaction record;
  record.rename_table(kFirst, "db", "second");
  CHECK(failure_of([&] { catalog->commit(record); }) == ErrorCode::TABLE_ALREADY_EXISTS);
  record.rename_table(kSecond, "db", "first");
  catalog->commit(record);
  reopen();
  CHECK(*catalog->snapshot()->find_table("db", "first")->definition == "two");
}

TEST_CASE_METHOD(Folder, "a prepared file is hidden, survives restarts, and goes with its table") {
  {
    Transaction prepare;
    prepare.put(kFirst, "attempt/1", "all", file("rows"));
    prepare.put(kFirst, "other", "");
    catalog->commit(prepare);
  }
  reopen();
  reopen();
  CHECK(parts(kFirst).empty());
  REQUIRE(catalog->entries(kFirst, "attempt/").size() == 1);
  CHECK(disk.bytes(catalog->entry(kFirst, "attempt/1")->file->path()) == "rows");

  Transaction drop;
  drop.drop_table(kFirst);
  catalog->commit(drop);
  CHECK(catalog->entries(kFirst).empty());
  CHECK(part_files() == 0);
  CHECK(failure_of([&] { insert(kFirst, "late"); }) == ErrorCode::TABLE_IS_DROPPED);
}

TEST_CASE_METHOD(Folder, "block numbers are not used again after TRUNCATE and restarts") {
  insert(kFirst, "a");
  Transaction truncate;
  truncate.remove_all_parts(kFirst);
  catalog->commit(truncate);
  reopen();
  reopen();
  insert(kFirst, "b");
  CHECK(parts(kFirst) == Names{"all_2_2_0"});
}

TEST_CASE_METHOD(Folder, "a deferred commit costs no sync, and removes no file before it is durable") {
  insert(kFirst, "a");
  const size_t syncs = disk.syncs();
  Transaction truncate;
  truncate.remove_all_parts(kFirst);
  catalog->commit(truncate, Durability::deferred);
  CHECK(parts(kFirst).empty());
  CHECK(disk.syncs() == syncs);
  CHECK(part_files() == 1);
  reopen();
  CHECK(parts(kFirst).empty());
  CHECK(part_files() == 0);
}

TEST_CASE_METHOD(Folder, "a second server cannot open the folder") {
  CHECK_THROWS_WITH(Catalog(disk, "data"), Catch::Contains("Another server"));
}

TEST_CASE_METHOD(Folder, "commits from many threads all land") {
  std::vector<std::jthread> writers(8);
  for (std::jthread& writer : writers) {
    writer = std::jthread([&] {
      for (int i = 0; i < 50; ++i) insert(kFirst, "x");
    });
  }
  writers.clear();
  reopen();
  CHECK(contents(kFirst) == std::string(400, 'x'));
  CHECK(parts(kFirst).back() == "all_400_400_0");
}

TEST_CASE("any one damaged byte of the journal is healed from the other copy") {
  const size_t size = Folder().journal(0).size();
  for (size_t offset = 0; offset < size; ++offset) {
    Folder folder;
    folder.insert(kFirst, "a");
    folder.journal(offset % 2)[offset] ^= 0x40;
    folder.reopen();
    REQUIRE_FALSE(LostJournal::find(*folder.catalog));
    REQUIRE(folder.contents(kFirst) == "a");
    REQUIRE(folder.journal(0) == folder.journal(1));
  }
}

TEST_CASE_METHOD(Folder, "damage to both copies is never taken for the end, and deletes no file") {
  insert(kFirst, "a");
  const size_t middle = journal(0).size() - 1;
  insert(kFirst, "b");
  const size_t offset = GENERATE_COPY(size_t{3}, middle, middle + 20);
  journal(0)[offset] ^= 1;
  journal(1)[offset] ^= 1;
  const std::string before = journal(0);
  reopen();
  reopen();
  CHECK_THAT(lost_journal_notice(*catalog), Catch::Contains("damaged"));
  CHECK(catalog->snapshot()->tables.empty());
  CHECK(LostJournal::find(*catalog)->files.size() == 2);
  CHECK(list_strays(*catalog).size() == 2);
  CHECK(disk.bytes("data/detached/" + disk.list("data/detached")[2]) == before);
}

TEST_CASE_METHOD(Folder, "a missing journal is damage, and an outdated one sets newer parts aside") {
  const std::string outdated = journal(0);
  insert(kFirst, "a");
  SECTION("missing") {
    for (const std::string& file : disk.list("data/journal")) disk.remove("data/journal/" + file);
    reopen();
    CHECK_THAT(lost_journal_notice(*catalog), Catch::Contains("missing"));
    CHECK(list_strays(*catalog).size() == 1);
  }
  SECTION("outdated") {
    journal(0) = journal(1) = outdated;
    reopen();
    CHECK(disk.list("data/detached").size() == 1);
  }
}

TEST_CASE_METHOD(Folder, "DROP works on a full disk, and makes room") {
  insert(kFirst, std::string(20'000, 'a'));
  disk.set_capacity(disk.used_bytes());
  CHECK(failure_of([&] { insert(kSecond, "b"); }) == ErrorCode::NOT_ENOUGH_SPACE);
  Transaction drop;
  drop.drop_table(kFirst);
  catalog->commit(drop);
  insert(kSecond, "b");
  reopen();
  CHECK(contents(kSecond) == "b");
}

TEST_CASE("after one failed write or sync, a commit's answer is true, also across a power cut") {
  for (size_t step = 0; step < 12; ++step) {
    Folder folder;
    folder.disk.fail_after(step, false);
    const bool failed = failure_of([&] { folder.insert(kFirst, "a"); }).has_value();
    folder.disk.fail_after(0, true);
    folder.catalog.reset();
    std::mt19937_64 random(step);
    folder.disk.cut_power(random);
    folder.disk.stop_failing();
    folder.reopen();
    REQUIRE(folder.contents(kFirst) == (failed ? "" : "a"));
  }
}

TEST_CASE("a deferred commit is recorded once, whichever step of a fold fails") {
  for (size_t step = 0; step < 20; ++step) {
    Folder folder;
    folder.disk.fail_after(0, true);
    folder.reopen();  // It cannot open the journal for writing, so the next synced commit folds.
    Transaction deferred;
    deferred.create_database("once", "");
    folder.catalog->commit(deferred, Durability::deferred);
    folder.disk.fail_after(step, false);
    failure_of([&] { folder.catalog->commit({}); });
    folder.disk.stop_failing();
    folder.reopen();
    REQUIRE(folder.catalog->snapshot()->find_database("once"));
  }
}

// Every commit appends one letter to both tables and counts it, or merges a table's parts.
TEST_CASE("crashes at any step keep every acknowledged commit, and no part of any other") {
  for (uint64_t seed = 0; seed < 150; ++seed) {
    INFO("seed " << seed);
    std::mt19937_64 random(seed);
    Folder folder;
    folder.options = kSmallJournal;
    std::string acknowledged;
    std::string attempted;

    const auto commit_something = [&] {
      Transaction record;
      const TableStatePtr first = folder.catalog->snapshot()->find_table(kFirst);
      if (first->parts.size() > 2 && random() % 2 == 0) {
        const PartName merged{"all", 1, first->parts.back().name.max_block, first->parts[0].name.level + 1};
        record.add_part(kFirst, merged, folder.file(folder.contents(kFirst)));
        return folder.catalog->commit(record, random() % 2 == 0 ? Durability::synced : Durability::deferred);
      }
      const std::string letter(1, 'a' + random() % 26);
      attempted = acknowledged + letter;
      for (const TableId table : {kFirst, kSecond}) record.append_part(table, "all", folder.file(letter));
      record.put(kServerScope, "letters", attempted);
      folder.catalog->commit(record);
      acknowledged = attempted;
    };

    for (int crash = 0; crash < 8; ++crash) {
      folder.catalog.reset();
      folder.disk.fail_after(random() % 90, true);
      failure_of([&] {
        folder.reopen();
        while (true) commit_something();
      });
      folder.catalog.reset();
      if (random() % 3 != 0) folder.disk.cut_power(random);
      folder.disk.stop_failing();

      folder.reopen();
      REQUIRE_FALSE(LostJournal::find(*folder.catalog));
      const std::string found = folder.contents(kFirst);
      REQUIRE((found == acknowledged || found == attempted));
      REQUIRE(folder.contents(kSecond) == found);
      REQUIRE(folder.catalog->entry(kServerScope, "letters").value_or(CatalogEntry()).value == found);
      REQUIRE(folder.part_files() == folder.parts(kFirst).size() + folder.parts(kSecond).size());
      acknowledged = attempted = found;
    }
  }
}

TEST_CASE_METHOD(Folder, "a commit of an unsynced file syncs only the journal, and a clean stop syncs the file") {
  const size_t before = disk.syncs();
  insert_unsynced(kFirst, "small rows");
  CHECK(disk.syncs() - before == 2);

  catalog.reset();
  std::mt19937_64 random(1);
  disk.cut_power(random);
  reopen();
  CHECK(contents(kFirst) == "small rows");
  CHECK(journal(0).find("small rows") == std::string::npos);
}

TEST_CASE_METHOD(Folder, "a torn file that the disk will not take back at the start is suspect until it is restored") {
  insert_unsynced(kFirst, "small rows");
  const auto stored = [&] { return catalog->snapshot()->find_table(kFirst)->parts.begin()->file; };
  disk.bytes(stored()->path()) = "small r0ws";
  disk.fail_after(0, true);
  reopen();
  CHECK(stored()->health() == DataFile::Health::suspect);

  disk.stop_failing();
  catalog->commit({});
  CHECK(contents(kFirst) == "small rows");
}

TEST_CASE("a record that adds a part without a file is refused") {
  Transaction record;
  record.add({.kind = Transaction::Change::Kind::append_part, .table = kFirst});
  std::string bytes;
  ByteWriter out(bytes);
  record.write(out);
  ByteReader in(bytes);
  CHECK(failure_of([&] { Transaction::read(in, nullptr); }) == ErrorCode::CORRUPTED_DATA);
}

TEST_CASE_METHOD(Folder, "unsynced files outlast a power cut at any step, and the journal carries only the newest") {
  const uint64_t seed = GENERATE(range(0, 30));
  std::mt19937_64 random(seed);
  options = kSmallJournal;
  reopen();
  std::string acknowledged;
  for (int crash = 0; crash < 3; ++crash) {
    disk.fail_after(random() % 1500, true);
    std::string rows;
    do {
      acknowledged += rows;
      rows = fmt::format("<{}>", acknowledged.size());
    } while (!failure_of([&] { insert_unsynced(kFirst, rows); }));
    catalog.reset();
    disk.cut_power(random);
    disk.stop_failing();
    reopen();
    const std::string found = contents(kFirst);
    REQUIRE((found == acknowledged || found == acknowledged + rows));
    acknowledged = found;
  }
  const size_t count = parts(kFirst).size();
  if (count > 200) CHECK(journal(0).find("<0>") == std::string::npos);
}

}  // namespace varve
