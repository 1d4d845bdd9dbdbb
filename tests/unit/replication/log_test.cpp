// The pure core of replication: entries, the state that they define, drafts, the queue and the decisions.
#include <catch2/catch.hpp>
#include <random>

#include "config/settings.h"
#include "core/error.h"
#include "query/table/lasting_token.h"
#include "replication/log/binary.h"
#include "replication/log/chunks.h"
#include "replication/log/decisions.h"
#include "replication/log/draft.h"
#include "replication/peers/protocol.h"

namespace varve {
namespace {

constexpr int64_t kNow = 1596810808;  // 2020-08-07 14:33:28.

using Names = std::vector<std::string>;

PartName name(std::string_view text) { return PartName::parse(text).value(); }

PreparedInsert rows(const Names& partitions, std::string data = {}, std::string token = {}) {
  PreparedInsert insert{.data_hash = std::move(data), .token_hash = std::move(token)};
  for (const std::string& partition : partitions) insert.parts.push_back({partition, 100, 0xabc});
  return insert;
}

Names texts(const std::vector<LogPart>& parts) {
  Names names;
  for (const LogPart& part : parts) names.push_back(part.name.text());
  return names;
}

// A log, and a replica that has read all of it. Entries pass through their text, as they do in ZooKeeper.
struct Table {
  void commit(const std::function<void(LogDraft&)>& fill) {
    LogDraft draft(state, "server1", now);
    fill(draft);
    for (const LogEntry& entry : draft.entries()) {
      REQUIRE(entry_from_text(entry_to_text(entry)) == entry);
      queue.add(state.apply(entry));
    }
  }
  InsertVerdict insert(const PreparedInsert& insert) {
    InsertVerdict verdict;
    commit([&](LogDraft& draft) { verdict = draft.add_insert(insert); });
    return verdict;
  }
  void merge(const Names& sources) {
    std::vector<PartName> names;
    for (const std::string& source : sources) names.push_back(name(source));
    commit([&](LogDraft& draft) { draft.add_merge(names); });
  }
  bool rewrite(const PreparedRewrite& rewrite) {
    bool fits = false;
    commit([&](LogDraft& draft) { fits = draft.add_rewrite(rewrite); });
    return fits;
  }
  void truncate() {
    commit([](LogDraft& draft) { draft.add_truncate(); });
  }
  QueueStep step(const std::set<std::string>& on_hand) const {
    return queue.next_step([&](const LogPart& part) { return on_hand.contains(part.name.text()); });
  }

  LogState state;
  ReplicaQueue queue;
  int64_t now = kNow;
};

TEST_CASE("recent inserts survive records that no log gives") {
  RecentInserts recent;
  recent.add({1, INT64_MIN, "twice"});
  recent.add({1, INT64_MIN, "twice"});
  recent.add({2, kNow, "later"});
  CHECK(recent.passing().size() == 1);
}

}  // namespace

TEST_CASE("an entry is readable text that names its source and its parts") {
  const LogState state;
  LogDraft draft(state, "server1", kNow);
  draft.add_insert(rows({"202008", "202009", "202008"}, "5f"));
  CHECK(entry_to_text(draft.entries().at(0)) ==
        "format version: 1\ncreate_time: 2020-08-07 14:33:28\nsource replica: server1\nblock_id: 5f\nget\n"
        "202008_0_0_0\n202009_0_0_0\n202008_1_1_0\n"
        "file: 100 0000000000000abc\nfile: 100 0000000000000abc\nfile: 100 0000000000000abc\n");
}

TEST_CASE("the parts of a huge INSERT travel in chunks, and get the same names") {
  Table table;
  table.insert(rows({"a"}));
  const PreparedInsert insert = rows(Names(60'000, "a"));
  const Names chunks = parts_to_chunks(insert.parts);
  REQUIRE(chunks.size() == 3);
  LogDraft draft(table.state, "server1", kNow);
  draft.add_insert(insert, {"x", "y", "z"});
  const LogEntry logged = entry_from_text(entry_to_text(draft.entries().at(0)));
  CHECK((logged.parts.empty() && logged.chunks == Names{"x", "y", "z"}));
  CHECK((parts_from_chunks(chunks, table.state) == draft.entries().at(0).parts));
}

TEST_CASE("a damaged entry or one of another version is refused") {
  const std::string head = "format version: 1\ncreate_time: 2020-08-07 14:33:28\nsource replica: a\nblock_id: \n";
  const std::string merge = head + "merge\nall_0_0_0\nall_1_1_0\ninto\nall_0_1_1\nschema version: 0\nttl time: 0\n";
  CHECK(entry_from_text(merge).sources.size() == 2);
  for (size_t size = 0; size < merge.size(); ++size) CHECK_THROWS_AS(entry_from_text(merge.substr(0, size)), Error);
  CHECK_THROWS_WITH(entry_from_text("format version: 4\n"), Catch::Contains("format version 4"));
  CHECK_THROWS_AS(entry_from_text(head + "mutate\n"), Error);
  CHECK_THROWS_AS(entry_from_text(head + "truncate\nmore\n"), Error);
  CHECK_THROWS_AS(entry_from_text(head + "get\nall_0_0_0\nfile: 1\n"), Error);
  CHECK_THROWS_AS(
      entry_from_text(head + "merge\nall_0_0_0\nall_1_1_0\ninto\nall_0_2_1\nschema version: 0\nttl time: 0\n"), Error);
}

TEST_CASE("an entry that does not follow the state changes nothing") {
  Table table;
  table.insert(rows({"a", "a", "a"}));
  const LogState before = table.state;
  CHECK_THROWS_AS(table.state.apply({.parts = {{name("b_0_0_0")}, {name("a_1_1_0")}}}), Error);
  CHECK_THROWS_AS(table.state.apply({.kind = EntryKind::merge, .sources = {name("a_0_0_0"), name("a_2_2_0")}}), Error);
  CHECK(table.state == before);
}

TEST_CASE("block numbers are never used twice, even after TRUNCATE") {
  Table table;
  table.insert(rows({"a", "b"}));
  table.truncate();
  CHECK(table.state.parts.empty());
  table.insert(rows({"a"}));
  CHECK(table.state.parts.begin()->first.text() == "a_1_1_0");
}

TEST_CASE("a retry is recognized, also within one draft") {
  Table table;
  table.commit([](LogDraft& draft) {
    CHECK_FALSE(draft.add_insert(rows({"a"}, "A")).is_repetition);
    CHECK(draft.add_insert(rows({"a"}, "B")).index == 1);
    CHECK(draft.add_insert(rows({"a"}, "A")).is_repetition);
  });
  const InsertVerdict again = table.insert(rows({"a"}, "B"));
  CHECK((again.is_repetition && again.index == 1));
  CHECK_FALSE(table.insert(rows({"a"})).is_repetition);
  CHECK_FALSE(table.insert(rows({"a"})).is_repetition);
  CHECK(table.state.next_index == 4);
}

TEST_CASE("an identity is forgotten after an hour, after 10,000 others, and by TRUNCATE") {
  Table table;
  table.insert(rows({"a"}, "A"));
  SECTION("time") {
    table.now += 3600;
    CHECK(table.insert(rows({"a"}, "A")).is_repetition);
    table.now += 1;
  }
  SECTION("count") {
    for (uint64_t i = 1; i < RecentInserts::kCapacity; ++i)
      table.state.recent_inserts.add({i, kNow, std::to_string(i)});
    table.state.next_index = RecentInserts::kCapacity;
    CHECK(table.insert(rows({"a"}, "A")).is_repetition);
    table.insert(rows({"a"}, "B"));
  }
  SECTION("truncate") { table.truncate(); }
  CHECK_FALSE(table.insert(rows({"a"}, "A")).is_repetition);
  CHECK(table.insert(rows({"a"}, "A")).is_repetition);
}

TEST_CASE("a lasting token outlives time, other INSERTs and deletions, but not TRUNCATE") {
  Table table;
  PreparedInsert piece = rows({"a"}, "A");
  piece.token_hash = with_lasting_mark(std::string(32, 'f'));
  table.insert(piece);
  table.now += 30 * 24 * 3600;
  for (uint64_t i = 0; i <= RecentInserts::kCapacity; ++i) {
    table.state.recent_inserts.add({table.state.next_index++, table.now, std::to_string(i)});
  }
  table.state.recent_inserts.forget({"a"});
  CHECK(table.insert(piece).is_repetition);
  table.truncate();
  CHECK_FALSE(table.insert(piece).is_repetition);
}

TEST_CASE("where the newest row wins, only the newest INSERT can be repeated") {
  Table table;
  const auto repeats = [&](const std::string& data) {
    PreparedInsert insert = rows({"a"}, data);
    insert.newest_wins = true;
    return table.insert(insert).is_repetition;
  };
  CHECK_FALSE(repeats("A"));
  CHECK(repeats("A"));
  CHECK_FALSE(repeats("B"));
  CHECK_FALSE(repeats("A"));
  CHECK_FALSE(repeats(""));
  CHECK_FALSE(repeats("A"));
}

TEST_CASE("a token decides alone, and does not pass for other data") {
  Table table;
  table.insert(rows({"a"}, "A", "one"));
  CHECK(table.insert(rows({"a"}, "A", "one")).is_repetition);
  CHECK_FALSE(table.insert(rows({"a"}, "A", "two")).is_repetition);
  CHECK_THROWS_WITH(table.insert(rows({"a"}, "B", "one")), Catch::Contains("insert_deduplication_token"));
}

TEST_CASE("a merge is logged only over neighbours that are still there") {
  Table table;
  table.insert(rows({"a", "a", "a", "b"}));
  table.merge({"a_0_0_0", "a_2_2_0"});
  table.merge({"a_2_2_0", "b_0_0_0"});
  CHECK(table.state.next_index == 1);
  table.merge({"a_0_0_0", "a_1_1_0"});
  table.merge({"a_1_1_0", "a_2_2_0"});
  CHECK(table.state.next_index == 2);
  CHECK(table.state.parts.at(name("a_0_1_1")).bytes == 200);
}

TEST_CASE("OPTIMIZE leaves one part in a partition, however many there were") {
  Table table;
  table.insert(rows(Names(100, "a")));
  table.insert(rows({"b"}));
  CHECK(merges_for_optimize(table.state, "b", false).empty());
  CHECK(merges_for_optimize(table.state, "b", true).size() == 1);
  table.commit([](LogDraft& draft) {
    for (const auto& sources : merges_for_optimize(draft.state(), std::nullopt, false)) draft.add_merge(sources);
  });
  REQUIRE(table.state.parts.size() == 2);
  CHECK(table.state.parts.begin()->first.max_block == 99);
}

TEST_CASE("a state survives its checkpoint") {
  Table table;
  table.insert(rows({"a", "a", "b"}, "A", "one"));
  table.merge({"a_0_0_0", "a_1_1_0"});
  table.commit([](LogDraft& draft) { draft.add_alter(1, "two\nlines"); });
  CHECK(from_bytes<LogState>(to_bytes(table.state)) == table.state);
  for (const auto& [index, entry] : table.queue.entries()) CHECK(from_bytes<QueueEntry>(to_bytes(entry)) == entry);
}

TEST_CASE("the parts of one INSERT appear together, and a missing one blocks no other INSERT") {
  Table table;
  table.insert(rows({"a", "b"}));
  table.insert(rows({"a"}));
  CHECK(texts(table.step({"a_0_0_0", "a_1_1_0"}).adds) == Names{"a_1_1_0"});

  table.merge({"a_0_0_0", "a_1_1_0"});
  CHECK(table.step({"a_0_1_1"}).entries.empty());
  CHECK(texts(table.step({"a_0_1_1", "b_0_0_0"}).adds) == Names{"b_0_0_0", "a_0_1_1"});

  table.truncate();
  CHECK(table.step({}).entries.size() == 4);
  CHECK(table.step({}).adds.empty());
}

TEST_CASE("whatever arrives in whatever order, queries see each INSERT once or not at all") {
  std::mt19937 random(GENERATE(range(0U, 40U)));
  Table table;
  std::vector<std::vector<LogPart>> inserts;
  std::set<std::string> on_hand;
  std::set<PartName> visible;
  const auto publish = [&] {
    const QueueStep step = table.step(on_hand);
    for (const PartName& part : step.removes) REQUIRE(visible.erase(part) == 1);
    for (const LogPart& part : step.adds) visible.insert(part.name);
    for (const uint64_t index : step.entries) table.queue.finish(index);
    bool are_whole = true;
    for (const std::vector<LogPart>& parts : inserts) {
      const auto copies = [&](const LogPart& part) {
        return std::count_if(visible.begin(), visible.end(),
                             [&](const PartName& big) { return big.covers(part.name); });
      };
      are_whole &= copies(parts[0]) <= 1 && copies(parts[0]) == copies(parts[1]);
    }
    REQUIRE(are_whole);
  };

  for (int round = 0; round < 80; ++round) {
    const LogParts& parts = table.state.parts;
    if (const unsigned choice = random() % 20; choice == 0) {
      table.truncate();
    } else if (choice < 10 || parts.size() < 2) {
      table.insert(rows({std::to_string(random() % 2), std::to_string(random() % 3)}));
      inserts.push_back(table.queue.entries().rbegin()->second.adds);
    } else {
      const auto first = std::next(parts.begin(), random() % (parts.size() - 1));
      table.merge({first->first.text(), std::next(first)->first.text()});
    }
    for (const auto& [index, entry] : table.queue.entries()) {
      for (const std::string& part : texts(entry.adds)) {
        if (random() % 6 == 0) on_hand.insert(part);
      }
    }
    publish();
  }
  for (const auto& [part, description] : table.state.parts) on_hand.insert(part.text());
  publish();
  CHECK(table.queue.entries().empty());
  CHECK(visible.size() == table.state.parts.size());
}

TEST_CASE("a change of layout must name every part, and then keeps older INSERTs out") {
  Table table;
  table.insert(rows({"a", "b"}));
  PreparedRewrite rewrite{.sources = {name("a_0_0_0")},
                          .replacements = {{name("a_0_0_1"), 120, 0xdef}},
                          .schema = SharedSchema{1, "converted"},
                          .changes_layout = true,
                          .commands = {"MODIFY COLUMN v UInt8"}};
  CHECK_FALSE(table.rewrite(rewrite));
  rewrite.sources.push_back(name("b_0_0_0"));
  CHECK(table.rewrite(rewrite));
  CHECK_FALSE(table.rewrite(rewrite));
  CHECK(from_bytes<LogState>(to_bytes(table.state)) == table.state);

  PreparedInsert insert = rows({"a"});
  CHECK_THROWS_AS(table.insert(insert), Error);
  insert.schema_version = 1;
  table.insert(insert);

  // The new part is in the new type, so it waits for the converted one.
  const QueueStep early = table.step({"a_0_0_0", "b_0_0_0", "a_1_1_0"});
  CHECK(early.entries == std::set<uint64_t>{0});
  const QueueEntry* barrier = table.queue.first_barrier(early);
  REQUIRE(barrier != nullptr);
  CHECK(barrier->schema_before->version == 0);
  CHECK(from_bytes<QueueEntry>(to_bytes(*barrier)) == *barrier);
  const QueueStep whole = table.step({"a_0_0_1", "a_1_1_0"});
  CHECK(texts(whole.adds) == Names{"a_0_0_1", "a_1_1_0"});
  CHECK(table.queue.first_barrier(whole) == nullptr);
}

TEST_CASE("a deletion forgets the INSERTs into its partitions, and no others") {
  Table table;
  table.insert(rows({"a", "b"}, "1"));
  table.insert(rows({"c"}, "2"));
  CHECK(table.rewrite({.sources = {name("b_0_0_0")}, .forgotten = {"b"}}));
  CHECK_FALSE(table.insert(rows({"a", "b"}, "1")).is_repetition);
  CHECK(table.insert(rows({"c"}, "2")).is_repetition);
}

TEST_CASE("adopting a state keeps the parts that match, and can still finish a peer's merge") {
  Table peer;
  peer.insert(rows({"a", "a", "b", "c"}));
  peer.merge({"a_0_0_0", "a_1_1_0"});
  ReplicaQueue queue;
  queue.add(plan_adoption(peer.state, {name("a_0_0_0"), name("b_0_0_0")}, peer.queue.recipes()));
  CHECK(texts(queue.entries().at(1).adds) == Names{"a_0_1_1", "c_0_0_0"});
  CHECK(queue.entries().at(1).removes == std::vector{name("a_0_0_0")});
  CHECK(queue.wants(name("a_1_1_0")));
}

TEST_CASE("a fetch goes to the largest log_pointer, and then to the shortest queue") {
  Names order;
  for (const auto& source : rank_sources({{"behind", "", 4, 0}, {"busy", "", 9, 7}, {"idle", "", 9, 1}})) {
    order.push_back(source.name);
  }
  CHECK(order == Names{"idle", "busy", "behind"});
}

TEST_CASE("a replica merges for itself unless it lacks most of the bytes") {
  using Steps = std::vector<MergeStep>;
  CHECK(merge_steps({.source_bytes = 100, .missing_bytes = 10}) == Steps{MergeStep::merge, MergeStep::fetch});
  CHECK(merge_steps({.source_bytes = 100, .missing_bytes = 90}) == Steps{MergeStep::fetch, MergeStep::merge});
  CHECK(merge_steps({.merges_allowed = false}) == Steps{MergeStep::gather, MergeStep::fetch});
}

TEST_CASE("a quorum of auto is a majority") {
  CHECK(required_copies(0, 3) == 1);
  CHECK(required_copies(3, 3) == 3);
  CHECK(required_copies(Settings::kMajority, 2) == 2);
  CHECK(required_copies(Settings::kMajority, 5) == 3);
}

TEST_CASE("a peer's message that is cut short or of another version is refused") {
  const std::string bytes = encode(PeerRequest{.verb = PeerRequest::Verb::store, .pieces = {{7, 9, 4, "bytes"}}});
  CHECK(decode_request(bytes).pieces.at(0).bytes == "bytes");
  for (size_t size = 0; size < bytes.size(); ++size) CHECK_THROWS_AS(decode_request(bytes.substr(0, size)), Error);
  CHECK_THROWS_WITH(decode_request('\2' + bytes.substr(1)), Catch::Contains("version 2"));
}

TEST_CASE("a merge waits for the rewrite that drops a part between its sources") {
  Table table;
  table.insert(rows({"a", "b"}));
  table.insert(rows({"a"}));
  table.insert(rows({"a"}));
  for (const uint64_t index : {0, 1, 2}) table.queue.finish(index);
  REQUIRE(
      table.rewrite({.sources = {name("a_1_1_0"), name("b_0_0_0")}, .replacements = {{name("b_0_0_1"), 100, 0xdef}}}));
  table.merge({"a_0_0_0", "a_2_2_0"});

  CHECK(table.step({"a_0_2_1"}).entries.empty());
  CHECK(table.step({"a_0_2_1", "b_0_0_1"}).entries == std::set<uint64_t>{3, 4});
}

TEST_CASE("INSERTs that share an entry are each recognized, and forgotten with their own partitions") {
  Table table;
  PreparedInsert shared = rows({"a", "b"});
  shared.sharers = {{"A", "", {"a"}}, {}, {"token", "B", {"b"}}};
  CHECK(table.insert(shared).adds_entry());
  CHECK(from_bytes<LogState>(to_bytes(table.state)) == table.state);
  CHECK(table.insert(rows({"a"}, "A")).is_repetition);
  CHECK(table.insert(rows({"b"}, "B", "token")).is_repetition);
  CHECK_THROWS_AS(table.insert(rows({"b"}, "other", "token")), Error);

  shared.sharers = {{"C", "", {"a"}}, {"token", "other", {"b"}}, {"A", "", {"a"}}};
  CHECK(table.insert(shared).known_sharers == std::vector<size_t>{1, 2});
  CHECK(table.state.next_index == 1);

  CHECK(table.rewrite({.forgotten = {"a"}}));
  CHECK(table.insert(rows({"b"}, "B", "token")).is_repetition);
  CHECK(table.insert(rows({"a"}, "A")).adds_entry());
}

TEST_CASE("where the newest wins, only the last sharer of an entry can be repeated") {
  Table table;
  PreparedInsert shared = rows({"a"});
  shared.newest_wins = true;
  shared.sharers = {{"A", "", {"a"}}, {"B", "", {"a"}}};
  table.insert(shared);
  PreparedInsert again = rows({"a"}, "B");
  again.newest_wins = true;
  CHECK(table.insert(again).is_repetition);
  again.data_hash = "A";
  CHECK(table.insert(again).adds_entry());
}

TEST_CASE("a large merge is left to the replica that logged it, for a while") {
  using Steps = std::vector<MergeStep>;
  constexpr uint64_t kLarge = 10 << 20;
  CHECK(merge_steps({.source_bytes = kLarge, .has_active_author = true}) == Steps{MergeStep::await});
  CHECK(merge_steps({.source_bytes = kLarge, .has_active_author = true, .age_seconds = 600}) ==
        Steps{MergeStep::fetch, MergeStep::merge});
  CHECK(merge_steps({.source_bytes = kLarge}).front() == MergeStep::merge);
  CHECK(merge_steps({.source_bytes = 100, .has_active_author = true}).front() == MergeStep::merge);
}

}  // namespace varve
