#include "tests/simulator/activities/rows.h"

#include "replication/service.h"
#include "tests/simulator/trace.h"

namespace varve::sim {
namespace {

constexpr uint64_t kPartitions = 3;
constexpr size_t kMaxAttempts = 4;
constexpr const char* kShowEvents = "SHOW CREATE TABLE events FORMAT TabSeparatedRaw";

// Items from here on expire, so the model leaves them out. They are there to make TTL merge the others.
constexpr uint64_t kFirstMortalItem = 100;

std::string create_table_sql(const std::string& table, std::string_view engine, bool has_ttl) {
  std::string sql = fmt::format(
      "CREATE TABLE {} ON CLUSTER main (batch UInt32, item UInt8, marks UInt64) "
      "ENGINE = {} PARTITION BY item % {} ORDER BY batch",
      table, engine, kPartitions);
  if (!has_ttl) return sql;
  const int64_t start = calendar_time().time_since_epoch() / 1s;
  return fmt::format("{} TTL toDateTime({} + batch) WHERE item >= {}", sql, start, kFirstMortalItem);
}

std::string select_sql(const std::string& table, bool may_lag = false) {
  return fmt::format("SELECT batch, item, marks FROM {} WHERE item < {} ORDER BY batch, item, marks{}", table,
                     kFirstMortalItem, may_lag ? "" : kSequential);
}

}  // namespace

Rows::Rows(Client& client) : client_(client), plan_(client.cluster.plan) {
  Machine& machine = *client.cluster.members.front();
  require(machine, create_table_sql("events", "ReplicatedMergeTree", plan_.has_ttl));
  require(machine, create_table_sql("notes", "MergeTree", false));
  if (!plan_.has_view) return;
  require(machine, create_table_sql("copies", "ReplicatedMergeTree", false));
  require(machine,
          "CREATE MATERIALIZED VIEW copier ON CLUSTER main TO copies AS SELECT batch, item, marks FROM events");
}

std::vector<Activity::Statement> Rows::statements() {
  std::vector<Statement> all{
      [this](Machine& machine) { insert(machine, notes(machine)); },
      [this](Machine& machine) { insert_together(machine, one_in(3) ? notes(machine) : events()); },
      [this](Machine& machine) { insert_twice_at_once(machine, one_in(3) ? notes(machine) : events()); },
      [this](Machine& machine) { read(machine, events()); },
      [this](Machine& machine) { read(machine, notes(machine)); }};
  const auto add = [&](std::initializer_list<void (Rows::*)(Machine&)> methods) {
    for (const auto method : methods) all.emplace_back(std::bind_front(method, this));
  };
  add({&Rows::optimize, &Rows::modify_column});
  if (plan_.has_view) {
    // A replica that adopts a state does so for each table apart.
    const bool may_adopt = plan_.disaster != Disaster::none || plan_.kept_log_entries < NodeOptions().kept_log_entries;
    if (!may_adopt) add({&Rows::compare_with_view, &Rows::compare_with_view});
    return all;  // The rest would make `events` differ from `copies`.
  }
  add({&Rows::truncate, &Rows::drop_partition});
  if (!plan_.may_lose_parts()) add({&Rows::delete_rows, &Rows::update_rows});  // With its only copy, one is undone.
  if (plan_.disaster == Disaster::none) add({&Rows::visit_as_guest, &Rows::visit_as_guest});
  return all;
}

// ---- INSERT and SELECT

std::pair<std::string, Batch*> Rows::new_batch(const Target& target) {
  const uint64_t id = client_.new_number();
  Batch& batch = target.model.batches[id];
  const bool is_replicated = &target.model == &events_;
  std::string sql = "INSERT INTO " + target.table + " (batch, item, marks)";
  if (!is_replicated) sql += fmt::format(" SETTINGS insert_deduplication_token = '{}'", id);
  if (is_replicated && one_in(8)) sql += " SETTINGS insert_quorum = 'auto'";
  sql += " VALUES";
  for (uint64_t item = random_below(kPartitions), end = item + 1 + random_below(4); item < end; ++item) {
    batch.items.insert(item);
    sql += fmt::format(" ({}, {}, 0)", id, item);
  }
  if (is_replicated && plan_.has_ttl) sql += fmt::format(" ({}, {}, 0)", id, kFirstMortalItem + id % kPartitions);
  return {sql, &batch};
}

void Rows::insert_events(Machine& machine) { insert(machine, events()); }

bool Rows::insert(Machine& machine, const Target& target) {
  const auto [sql, batch] = new_batch(target);
  bool was_in_doubt = false;
  for (Machine* writer = &machine;; writer = &target.model == &events_ ? &client_.any_member() : writer) {
    ++batch->attempts;
    batch->is_refused = false;
    const Reply reply = client_.attempt(*writer, sql, *batch);
    if (reply.copies > 1) batch->is_copied = true;
    if (!reply.error) batch->writer = writer->name;
    was_in_doubt |= !batch->is_refused;
    batch->is_refused = !was_in_doubt;
    if (!reply.error || batch->attempts == kMaxAttempts || one_in(4)) return !reply.error;
    sleep(random_time(0ms, 1s));
  }
}

// These wait together, and so may share a part.
void Rows::insert_together(Machine& machine, const Target& target) {
  run_together(std::vector<std::function<void()>>(3 + random_below(4), [&] { insert(machine, target); }));
}

// As a client does that retries before its first attempt has ended.
void Rows::insert_twice_at_once(Machine& machine, const Target& target) {
  const std::pair<std::string, Batch*> made = new_batch(target);
  Batch& batch = *made.second;
  batch.attempts = 2;
  size_t refusals = 0;
  Machine* acknowledging = nullptr;
  const auto attempt_at = [&](Machine& writer) {
    Span span;
    if (!client_.attempt(writer, made.first, span).error) acknowledging = &writer;
    refusals += span.is_refused;
  };
  Machine& other = &target.model == &events_ ? client_.any_member() : machine;
  run_together({[&] { attempt_at(machine); }, [&] { attempt_at(other); }});
  batch.is_refused = refusals == batch.attempts;
  if (acknowledging == nullptr) return;
  batch.acknowledged = now();
  batch.writer = acknowledging->name;
}

void Rows::read(Machine& machine, const Target& target, std::span<const ErrorCode> also_allowed) {
  const bool may_lag = one_in(3);  // Then it must only see each statement whole.
  const Time since = may_lag ? 1us : now();
  const Reply reply = client_.send(machine, select_sql(target.table, may_lag), also_allowed);
  if (reply.error) return;
  target.model.check(reply.text, since, fmt::format("a read of {} on {}", target.table, machine.name));
}

void Rows::compare_with_view(Machine& machine) {
  const std::string sql =
      fmt::format("SELECT (SELECT countIf(item < {0}) FROM events) - (SELECT countIf(item < {0}) FROM copies){1}",
                  kFirstMortalItem, one_in(2) ? kSequential : "");
  const Reply reply = client_.send(machine, sql);
  if (!reply.error && reply.text != "0\n") fail("On {}, `events` is ahead of its view by {}", machine.name, reply.text);
}

// Its statements race each other and its erasure, so they may find the table either way.
void Rows::visit_as_guest(Machine& member) {
  constexpr std::array kRaces{ErrorCode::UNKNOWN_TABLE, ErrorCode::TABLE_IS_DROPPED, ErrorCode::TABLE_ALREADY_EXISTS,
                              ErrorCode::INCOMPATIBLE_COLUMNS};
  Machine& guest = client_.cluster.guest();
  const Reply definition = client_.send(member, kShowEvents);
  if (!definition.error) client_.send(guest, definition.text, kRaces);
  sleep(random_time(0ms, 100ms));
  read(guest, events(), kRaces);
  if (one_in(2)) client_.send(guest, "DROP TABLE events", kRaces);
}

// ---- Changes

Rows::Target Rows::pick_target(const Machine& machine) {
  return one_in(4) ? notes(machine) : Target{on_cluster_or_not("events"), events_};
}

void Rows::optimize(Machine& machine) {
  const std::string table = pick_target(machine).table;
  client_.send(machine, fmt::format("OPTIMIZE TABLE {}{}", table, one_in(2) ? " FINAL" : ""));
}

void Rows::truncate(Machine& machine) {
  const auto [table, model] = pick_target(machine);
  Deletion& deletion = model.add_deletion([](uint64_t /*batch*/, uint64_t /*item*/) { return true; });
  client_.attempt(machine, "TRUNCATE TABLE " + table, deletion);
}

void Rows::drop_partition(Machine& machine) {
  const auto [table, model] = pick_target(machine);
  const uint64_t partition = random_below(kPartitions);
  Deletion& deletion =
      model.add_deletion([partition](uint64_t /*batch*/, uint64_t item) { return item % kPartitions == partition; });
  client_.attempt(machine, fmt::format("ALTER TABLE {} DROP PARTITION {}", table, partition), deletion);
}

void Rows::delete_rows(Machine& machine) {
  const auto [table, model] = pick_target(machine);
  const uint64_t rest = random_below(7);
  Deletion& deletion = model.add_deletion([rest](uint64_t batch, uint64_t item) { return (batch + item) % 7 == rest; });
  client_.attempt(machine, fmt::format("ALTER TABLE {} DELETE WHERE (batch + item) % 7 = {}", table, rest), deletion);
}

void Rows::update_rows(Machine& machine) {
  const auto [table, model] = pick_target(machine);
  if (model.updates.size() == TableModel::kMaxUpdates) return;
  const uint64_t mark = uint64_t{1} << (2 * model.updates.size());
  Span& update = model.updates.emplace_back();
  client_.attempt(machine, fmt::format("ALTER TABLE {} UPDATE marks = marks + {} WHERE 1", table, mark), update);
}

// A change of sign must not keep a retry from being recognized, so the model hears nothing of it.
void Rows::modify_column(Machine& machine) {
  const std::string table = on_cluster_or_not("events");
  client_.send(machine, fmt::format("ALTER TABLE {} MODIFY COLUMN marks {}", table, one_in(2) ? "Int64" : "UInt64"));
}

// ---- Disasters

void Rows::note_erased_disk(const Machine& machine) {
  notes(machine).model.add_deletion([](uint64_t /*batch*/, uint64_t /*item*/) { return true; }).acknowledged = now();
  events_.losses.push_back({.machine = machine.name});
}

// ---- At rest

void Rows::finish_round() {
  for (Machine* member : client_.cluster.members) {
    // A write that succeeds also settles what a failed journal left in doubt.
    require(*member, "SYSTEM SYNC REPLICA events");
    const Target own = notes(*member);
    if (!insert(*member, events()) || !insert(*member, own)) fail("With no fault, {} takes no INSERT.", member->name);
    const std::string rows = require(*member, select_sql("notes"));
    own.model.check(rows, now() + 1us, "notes on " + member->name);
    own.model.settle(rows);
  }
}

void Rows::check_at_rest() {
  const std::string sql = select_sql("events");
  const std::string rows = client_.read_from_members(sql);
  events_.check(rows, now(), "events");
  events_.settle(rows);
  if (plan_.has_view && client_.read_from_members(select_sql("copies")) != rows) {
    fail("The view's rows differ from its source's.");
  }
  Machine& guest = client_.cluster.guest();
  const bool has_guest = require(guest, "EXISTS TABLE events") == "1\n";
  if (has_guest && require(guest, sql) != rows) fail("The guest's rows differ from the members'.");
}

}  // namespace varve::sim
