#include "tests/simulator/workload.h"

#include "core/text/strings.h"
#include "tests/simulator/trace.h"

namespace varve::sim {
namespace {

constexpr uint64_t kPartitions = 3;
constexpr size_t kMaxAttempts = 4;
constexpr Time kLongestRecovery = 60s;
constexpr const char* kSequential = " SETTINGS select_sequential_consistency = 1";
constexpr const char* kShowEvents = "SHOW CREATE TABLE events FORMAT TabSeparatedRaw";

// The errors that a fault may cause. Any other one is a bug.
constexpr std::array kRefusals{ErrorCode::ALL_CONNECTION_TRIES_FAILED, ErrorCode::TABLE_IS_READ_ONLY,
                               ErrorCode::TOO_FEW_LIVE_REPLICAS, ErrorCode::NOT_ENOUGH_SPACE,
                               ErrorCode::CANNOT_WRITE_TO_FILE_DESCRIPTOR};
constexpr std::array kDoubts{ErrorCode::NETWORK_ERROR,       ErrorCode::UNKNOWN_STATUS_OF_INSERT,
                             ErrorCode::KEEPER_EXCEPTION,    ErrorCode::TIMEOUT_EXCEEDED,
                             ErrorCode::NO_REPLICA_HAS_PART, ErrorCode::UNFINISHED};

bool is_among(std::span<const ErrorCode> codes, ErrorCode code) { return std::ranges::count(codes, code) > 0; }

Reply send(Machine& machine, const std::string& sql, std::span<const ErrorCode> also_allowed = {}) {
  trace("{} is sent: {}", machine.name, sql);
  Reply reply = machine.execute(sql);
  if (!reply.error) {
    trace("{} has done: {}", machine.name, sql);
    return reply;
  }
  const std::string failure =
      fmt::format("{} answers {} to {}: {}", machine.name, error_code_name(*reply.error), sql, reply.text);
  if (!is_among(kRefusals, *reply.error) && !is_among(kDoubts, *reply.error) && !is_among(also_allowed, *reply.error))
    exit_with_failure(failure);
  write_trace(failure);
  return reply;
}

std::string require(Machine& machine, const std::string& sql) {
  const Reply reply = machine.execute(sql);
  if (reply.error) fail("With no fault, {} fails {}: {}", machine.name, sql, reply.text);
  return reply.text;
}

std::string create_table_sql(const std::string& table, std::string_view engine) {
  return fmt::format(
      "CREATE TABLE {} ON CLUSTER main (batch UInt32, item UInt8, marks UInt64) "
      "ENGINE = {} PARTITION BY item % {} ORDER BY batch",
      table, engine, kPartitions);
}

std::string select_sql(const std::string& table) {
  return fmt::format("SELECT batch, item, marks FROM {} ORDER BY batch, item, marks", table);
}

std::string on_cluster_or_not(const std::string& table) { return one_in(2) ? table + " ON CLUSTER main" : table; }

}  // namespace

Workload::Workload(Cluster& cluster, Faults& faults) : cluster_(cluster), faults_(faults) {
  kinds_.assign(8, &Workload::insert_events);
  const auto take_some = [&](std::initializer_list<Statement> kinds) {
    std::ranges::copy_if(kinds, std::back_inserter(kinds_), [](Statement) { return one_in(2); });
  };
  take_some({&Workload::insert_notes, &Workload::insert_notes, &Workload::read_events, &Workload::read_notes,
             &Workload::optimize, &Workload::add_column, &Workload::modify_column, &Workload::create_and_drop_table});
  if (!has_view_)
    take_some({&Workload::truncate, &Workload::drop_partition, &Workload::delete_rows, &Workload::update_rows,
               &Workload::visit_as_guest, &Workload::visit_as_guest});

  Machine& machine = *cluster.members.front();
  while (!machine.is_up()) sleep(10ms);
  require(machine, create_table_sql("events", "ReplicatedMergeTree"));
  require(machine, create_table_sql("notes", "MergeTree"));
  if (!has_view_) return;
  require(machine, create_table_sql("copies", "ReplicatedMergeTree"));
  require(machine,
          "CREATE MATERIALIZED VIEW copier ON CLUSTER main TO copies AS SELECT batch, item, marks FROM events");
}

void Workload::send_any() {
  const Statement kind = pick(kinds_);
  (this->*kind)(*pick(cluster_.members));
}

void Workload::attempt(Machine& machine, const std::string& sql, Span& span) {
  const Reply reply = send(machine, sql);
  span.is_refused = reply.error && is_among(kRefusals, *reply.error);
  if (reply.error) return;
  span.acknowledged = now();
  faults_.after_acknowledgement(machine);
}

// ---- Rows

void Workload::insert_events(Machine& machine) { insert(machine, "events", events_); }
void Workload::insert_notes(Machine& machine) { insert(machine, "notes", notes_[machine.name]); }

bool Workload::insert(Machine& machine, const std::string& table, TableModel& model) {
  const uint64_t id = ++last_number_;
  Batch& batch = model.batches[id];
  const bool is_replicated = &model == &events_;
  std::string sql = "INSERT INTO " + table + " (batch, item, marks)";
  if (!is_replicated) sql += fmt::format(" SETTINGS insert_deduplication_token = '{}'", id);
  if (is_replicated && one_in(8)) sql += " SETTINGS insert_quorum = 'auto'";
  sql += " VALUES";
  for (uint64_t item = random_below(kPartitions), end = item + 1 + random_below(4); item < end; ++item) {
    batch.items.insert(item);
    sql += fmt::format(" ({}, {}, 0)", id, item);
  }

  bool was_in_doubt = false;
  for (Machine* target = &machine;; target = is_replicated ? pick(cluster_.members) : target) {
    ++batch.attempts;
    batch.is_refused = false;
    attempt(*target, sql, batch);
    was_in_doubt |= !batch.is_refused;
    batch.is_refused = !was_in_doubt;
    if (batch.acknowledged != kNever || batch.attempts == kMaxAttempts || one_in(4))
      return batch.acknowledged != kNever;
    sleep(random_time(0ms, 1s));
  }
}

void Workload::read_events(Machine& machine) { read(machine, "events", events_); }
void Workload::read_notes(Machine& machine) { read(machine, "notes", notes_[machine.name]); }

void Workload::read(Machine& machine, const std::string& table, const TableModel& model,
                    std::span<const ErrorCode> also_allowed) {
  const Time start = now();
  const Reply reply = send(machine, select_sql(table) + kSequential, also_allowed);
  if (!reply.error) model.check(reply.text, start, fmt::format("a read of {} on {}", table, machine.name));
}

std::pair<std::string, TableModel*> Workload::pick_table(const Machine& machine) {
  if (one_in(4)) return {"notes", &notes_[machine.name]};
  return {on_cluster_or_not("events"), &events_};
}

void Workload::optimize(Machine& machine) {
  const std::string table = pick_table(machine).first;
  send(machine, fmt::format("OPTIMIZE TABLE {}{}", table, one_in(2) ? " FINAL" : ""));
}

void Workload::truncate(Machine& machine) {
  const auto [table, model] = pick_table(machine);
  Deletion& deletion = model->deletions.emplace_back();
  deletion.covers = [](uint64_t /*batch*/, uint64_t /*item*/) { return true; };
  attempt(machine, "TRUNCATE TABLE " + table, deletion);
}

void Workload::drop_partition(Machine& machine) {
  const auto [table, model] = pick_table(machine);
  const uint64_t partition = random_below(kPartitions);
  Deletion& deletion = model->deletions.emplace_back();
  deletion.covers = [partition](uint64_t /*batch*/, uint64_t item) { return item % kPartitions == partition; };
  attempt(machine, fmt::format("ALTER TABLE {} DROP PARTITION {}", table, partition), deletion);
}

void Workload::delete_rows(Machine& machine) {
  const auto [table, model] = pick_table(machine);
  const uint64_t rest = random_below(7);
  Deletion& deletion = model->deletions.emplace_back();
  deletion.covers = [rest](uint64_t batch, uint64_t item) { return (batch + item) % 7 == rest; };
  attempt(machine, fmt::format("ALTER TABLE {} DELETE WHERE (batch + item) % 7 = {}", table, rest), deletion);
}

void Workload::update_rows(Machine& machine) {
  const auto [table, model] = pick_table(machine);
  if (model->updates.size() == TableModel::kMaxUpdates) return;
  const uint64_t mark = uint64_t{1} << (2 * model->updates.size());
  Span& update = model->updates.emplace_back();
  attempt(machine, fmt::format("ALTER TABLE {} UPDATE marks = marks + {} WHERE 1", table, mark), update);
}

// ---- Definitions

// An INSERT's identity includes the types of its columns, so for a retry this is like a deletion of no rows.
void Workload::modify_column(Machine& machine) {
  const std::string table = on_cluster_or_not("events");
  Deletion& deletion = events_.deletions.emplace_back();
  deletion.covers = [](uint64_t /*batch*/, uint64_t /*item*/) { return false; };
  attempt(machine, fmt::format("ALTER TABLE {} MODIFY COLUMN marks {}", table, one_in(2) ? "Int64" : "UInt64"),
          deletion);
}

// Like the statements of the next function, these fail if they run twice.
void Workload::add_column(Machine& machine) {
  const bool is_replicated = one_in(2);
  const std::string table = is_replicated ? "events" : "notes";
  const std::string target = is_replicated ? on_cluster_or_not(table) : table + " ON CLUSTER main";
  const std::string column = fmt::format("c{}", ++last_number_);
  const std::string key = table + '.' + column;
  attempt(machine, fmt::format("ALTER TABLE {} ADD COLUMN {} UInt8", target, column), added_columns_[key]);
  if (added_columns_[key].acknowledged == kNever || one_in(2)) return;
  attempt(*pick(cluster_.members), fmt::format("ALTER TABLE {} DROP COLUMN {}", target, column), dropped_columns_[key]);
}

void Workload::create_and_drop_table(Machine& machine) {
  const std::string table = fmt::format("table{}", ++last_number_);
  const std::string key = table + ".batch";
  attempt(machine, create_table_sql(table, "ReplicatedMergeTree"), added_columns_[key]);
  if (added_columns_[key].acknowledged == kNever) return;
  send(*pick(cluster_.members), fmt::format("INSERT INTO {} VALUES (1, 1, 1)", table));
  if (one_in(4)) return;
  attempt(*pick(cluster_.members), fmt::format("DROP TABLE {} ON CLUSTER main", table), dropped_columns_[key]);
}

// Its statements race each other and its erasure, so they may find the table either way.
void Workload::visit_as_guest(Machine& member) {
  constexpr std::array kRaces{ErrorCode::UNKNOWN_TABLE, ErrorCode::TABLE_IS_DROPPED, ErrorCode::TABLE_ALREADY_EXISTS,
                              ErrorCode::INCOMPATIBLE_COLUMNS};
  Machine& guest = cluster_.guest();
  const Reply definition = send(member, kShowEvents);
  if (!definition.error) send(guest, definition.text, kRaces);
  sleep(random_time(0ms, 100ms));
  read(guest, "events", events_, kRaces);
  if (one_in(2)) send(guest, "DROP TABLE events", kRaces);
}

// ---- At rest

void Workload::check_at_rest() {
  sleep(kSessionTimeout);  // For messages that are late.
  await_rest();
  for (Machine* member : cluster_.members) {
    // A write that succeeds also settles what a failed journal left in doubt.
    require(*member, "SYSTEM SYNC REPLICA events");
    const bool takes_events = insert(*member, "events", events_);
    if (!takes_events || !insert(*member, "notes", notes_[member->name]))
      fail("With no fault, {} takes no INSERT.", member->name);

    const std::string notes = require(*member, select_sql("notes"));
    notes_[member->name].check(notes, now() + 1us, "notes on " + member->name);
    notes_[member->name].settle(notes);
  }
  await_rest();
  check_events();
  check_columns();
}

void Workload::check_events() {
  const std::string sql = select_sql("events") + kSequential;
  const std::string rows = read_from_members(sql);
  events_.check(rows, now(), "events");
  events_.settle(rows);
  if (has_view_ && read_from_members(select_sql("copies") + kSequential) != rows)
    fail("The view's rows differ from its source's.");
  const bool has_guest = require(cluster_.guest(), "EXISTS TABLE events") == "1\n";
  if (has_guest && require(cluster_.guest(), sql) != rows) fail("The guest's rows differ from the members'.");
}

// An ON CLUSTER statement may have failed only for lack of time (159) or of space (243), and then on every host.
void Workload::await_rest() {
  const std::array<std::string, 3> work_left{
      "SELECT any(query), groupArray((host, status, exception_text)) FROM system.distributed_ddl_queue GROUP BY entry "
      "HAVING countIf(status != 'Finished') > 0 OR uniqExact(exception_code) > 1 "
      "OR max(exception_code) NOT IN (0, 159, 243)",
      "SELECT table, new_part_name, last_exception FROM system.replication_queue",
      "SELECT table, queue_size, log_pointer, log_max_index, readonly_reason FROM system.replicas "
      "WHERE is_readonly OR queue_size > 0 OR log_pointer < log_max_index"};
  const Time deadline = now() + kLongestRecovery;
  for (const std::string& sql : work_left) {
    for (Machine& machine : cluster_.machines) {
      for (Reply reply = machine.execute(sql); reply.error || !reply.text.empty(); reply = machine.execute(sql)) {
        if (now() > deadline) fail("{} does not come to rest. {} gives:\n{}", machine.name, sql, reply.text);
        sleep(2s);
      }
    }
  }
}

std::string Workload::read_from_members(const std::string& sql) {
  Machine& first = *cluster_.members.front();
  std::string expected = require(first, sql);
  for (Machine* member : std::span(cluster_.members).subspan(1)) {
    const std::string answer = require(*member, sql);
    if (answer != expected) fail("{}\n{} gives:\n{}{} gives:\n{}", sql, first.name, expected, member->name, answer);
  }
  return expected;
}

void Workload::check_columns() {
  const std::string text =
      read_from_members("SELECT concat(table, '.', name) FROM system.columns WHERE database = 'default' ORDER BY 1");
  const std::vector<std::string_view> columns = split(text, '\n');
  for (const auto& [name, addition] : added_columns_) {
    const Span drop = dropped_columns_.contains(name) ? dropped_columns_.at(name) : Span{.is_refused = true};
    if (std::ranges::count(columns, name) > 0) {
      if (addition.is_refused || drop.acknowledged != kNever) fail("{} exists, but was refused or dropped.", name);
    } else if (addition.acknowledged != kNever && drop.is_refused) {
      fail("{} was added, but does not exist.", name);
    }
  }
}

}  // namespace varve::sim
