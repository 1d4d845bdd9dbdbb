// Which parts count as lost, and what takes their place.
#include "replication/log/loss.h"

#include <catch2/catch.hpp>

#include "replication/log/decisions.h"
#include "replication/log/draft.h"

namespace varve {
namespace {

using Names = std::vector<std::string>;

PartName name(std::string_view text) { return PartName::parse(text).value(); }

// A replica that has read a log and finished none of it. The checksum of part number N is N + 1.
struct Waiting {
  void commit(const std::function<void(LogDraft&)>& fill) {
    LogDraft draft(state, "server1", 0);
    fill(draft);
    for (const LogEntry& entry : draft.entries()) {
      REQUIRE(entry_from_text(entry_to_text(entry)) == entry);
      queue.add(state.apply(entry));
    }
  }
  void insert(const Names& partitions, std::string identity = {}) {
    PreparedInsert insert{.data_hash = std::move(identity)};
    for (const std::string& partition : partitions) insert.parts.push_back({partition, 100, ++files});
    commit([&](LogDraft& draft) { draft.add_insert(insert); });
  }
  void merge(std::string_view left, std::string_view right) {
    commit([&](LogDraft& draft) { draft.add_merge({name(left), name(right)}); });
  }
  void update(std::string_view part, std::string_view result) {
    commit([&](LogDraft& draft) {
      draft.add_rewrite({.sources = {name(part)}, .replacements = {{name(result), 100, ++files}}});
    });
  }

  // Each casualty, followed by its survivors.
  Names casualties(std::set<uint64_t> void_entries = {}) {
    all.recipes = queue.recipes();
    plan = plan_loss({queue, state.next_index, Inventory::from_bytes(all.to_bytes()), std::move(void_entries)});
    Names lines;
    for (const auto& [part, survivors] : plan.casualties) {
      lines.push_back(part.text());
      for (const LogPart& survivor : survivors) lines.back() += ' ' + survivor.name.text();
    }
    return lines;
  }

  LogState state;
  ReplicaQueue queue;
  uint64_t files = 0;
  Inventory all;
  LossPlan plan;
};

}  // namespace

TEST_CASE_METHOD(Waiting, "a part is not lost while anyone has it, its sources, or what it was merged into") {
  insert({"a"});
  insert({"a"});
  merge("a_0_0_0", "a_1_1_0");
  SECTION("the result") { all.hidden = {name("a_0_1_1")}; }
  SECTION("one source by name, and a prepared copy of the other") {
    all.visible = {name("a_0_0_0")};
    all.whole_files = {2};
  }
  CHECK(casualties().empty());
}

TEST_CASE_METHOD(Waiting, "a lost merge keeps its other sources, and only the lost INSERT is forgotten") {
  insert({"a"}, "kept");
  insert({"a"}, "gone");
  merge("a_0_0_0", "a_1_1_0");
  all.visible = {name("a_0_0_0")};
  CHECK(casualties() == Names{"a_0_1_1 a_0_0_0"});
  CHECK(plan.lost == std::set{name("a_1_1_0")});
  REQUIRE(plan.entries == std::set<uint64_t>{1});

  commit([&](LogDraft& draft) {
    draft.add_loss({{name("a_0_1_1")}, {{name("a_0_1_2"), 50, 9}}, {name("a_1_1_0")}, {1}});
  });
  CHECK(state.recent_inserts.find("kept") != nullptr);
  CHECK(state.recent_inserts.find("gone") == nullptr);
  CHECK(queue.next_step([](const LogPart& part) { return part.name == name("a_0_1_2"); }).entries.size() == 4);
}

TEST_CASE_METHOD(Waiting, "an overlay is of use only with the part beneath it") {
  insert({"a"});
  update("a_0_0_0", "a_0_0_1");
  all.overlays = {2};
  CHECK(casualties() == Names{"a_0_0_1"});
  all.visible = {name("a_0_0_0")};
  CHECK(casualties().empty());
  all.overlays.clear();
  CHECK(casualties() == Names{"a_0_0_1 a_0_0_0"});
  CHECK(plan.entries.empty());
}

TEST_CASE_METHOD(Waiting, "an INSERT that has lost one part loses the others too") {
  insert({"a", "b"});
  all.hidden = {name("a_0_0_0")};
  CHECK(casualties() == Names{"b_0_0_0"});
  CHECK(casualties(plan.entries) == Names{"a_0_0_0", "b_0_0_0"});
}

TEST_CASE_METHOD(Waiting, "a lost INSERT is taken out of a merged part, unless that would cost other rows") {
  insert({"a"});
  insert({"a", "b"});
  merge("a_0_0_0", "a_1_1_0");
  all.hidden = {name("a_0_1_1")};
  CHECK(casualties({1}) == Names{"b_0_0_0"});
  all.visible = {name("a_0_0_0")};
  CHECK(casualties({1}) == Names{"b_0_0_0", "a_0_1_1 a_0_0_0"});
}

TEST_CASE_METHOD(Waiting, "after an adoption the largest older parts survive") {
  state.next_index = 2000;
  state.parts[name("a_0_9_3")] = {name("a_0_9_3")};
  all.visible = {name("a_0_0_0"), name("a_0_3_1"), name("a_2_2_0"), name("a_7_7_0"), name("b_0_0_0")};
  queue.add(plan_adoption(state, {}, {}));
  CHECK(casualties() == Names{"a_0_9_3 a_0_3_1 a_7_7_0"});
  CHECK(loses_rows_of(plan, name("a_5_5_0")));
  CHECK_FALSE(loses_rows_of(plan, name("a_2_2_0")));
}

}  // namespace varve
