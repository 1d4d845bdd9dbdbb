#include "migrate/follow/applier.h"

#include <algorithm>
#include <ctime>

namespace varve::follow {
namespace {

using Kind = mysql::StatementMeaning::Kind;

constexpr size_t kMostPreparedBytes = 16 << 20;

}  // namespace

Applier::Applier(State& state, Batch& batch, const Options& options, bool folds_case,
                 std::optional<mysql::Position> start)
    : state_(state),
      batch_(batch),
      changes_(state, {options, folds_case, !start, [this](const FollowedTable& table) { return applies(table); }}),
      position_(start ? *start : state.position.value()),
      settled_(position_) {}

Applier::OpenTransaction& Applier::transaction() {
  if (!transaction_) transaction_ = OpenTransaction{.inside = *place_};
  return *transaction_;
}

// A table that is catching up belongs to any stream that has not passed its position.
bool Applier::owns(const FollowedTable& table) const {
  return table.phase == Phase::catching_up ? table.from.value().includes(settled_) : changes_.scope().is_main;
}

bool Applier::applies(const FollowedTable& table) {
  if (!owns(table)) return false;
  if (!table.from) return true;
  const OpenTransaction& open = transaction();
  return !(table.from->gtids && open.gtid ? table.from->gtids->contains(*open.gtid)
                                          : table.from->includes(open.inside));
}

void Applier::apply(const mysql::Event& event, const mysql::Position& place) {
  place_ = &place;
  timestamp_ = event.timestamp;
  std::visit([this](const auto& body) { on(body); }, event.body);
  if (!transaction_ && !position_.includes(place))
    std::tie(position_.file, position_.offset) = std::tie(place.file, place.offset);
}

void Applier::settle() {
  VARVE_ASSERT(!transaction_);
  const bool is_main = changes_.scope().is_main;
  if (is_main) state_.position = position_;
  for (auto& [name, table] : state_.tables) {
    if (table->phase != Phase::catching_up || !owns(*table)) continue;
    FollowedTable moved = *table;
    moved.from.value().merge(position_);
    if (is_main && position_.includes(*moved.from)) {
      moved.phase = Phase::following;
      moved.from.reset();
    }
    if (moved.from != table->from) table = std::make_shared<FollowedTable>(std::move(moved));
  }
  settled_ = position_;
}

void Applier::on(const mysql::TransactionStart& start) {
  abandon();
  if (start.gtid && start.gtid->server && position_.gtids && position_.gtids->contains(*start.gtid)) distrust_gtids();
  OpenTransaction& open = transaction();
  open.gtid = start.gtid;
  open.has_begun = start.implies_begin;
  if (start.is_xa) open.prepared = std::make_shared<PreparedChanges>();
}

void Applier::on(const mysql::TableMap& map) {
  std::shared_ptr<mysql::TableMap> wanted;
  if (std::optional<std::string> name = changes_.scope().local_name(map.database, map.table)) {
    wanted = std::make_shared<mysql::TableMap>(map);
    wanted->table = std::move(*name);
  }
  transaction().maps[map.id] = std::move(wanted);
}

void Applier::on(const mysql::RowsEvent& rows) {
  OpenTransaction& open = transaction();
  const auto map = open.maps.find(rows.table_id);
  if (map == open.maps.end() && !rows.images.empty()) {
    throw Error(ErrorCode::CORRUPTED_DATA, "The binlog has rows without their table at {}.", place_->text());
  }
  if (map == open.maps.end() || !map->second) return;
  if (!open.prepared) return add_rows(*map->second, rows);
  open.prepared->bytes += rows.images.size();
  if (open.prepared->bytes > kMostPreparedBytes) {
    open.prepared->lost_tables.insert(map->second->table);
  } else {
    open.prepared->rows.push_back(
        {map->second, {rows.action, rows.table_id, rows.is_complete}, std::string(rows.images)});
  }
}

void Applier::add_rows(const mysql::TableMap& map, const mysql::RowsEvent& rows) {
  const FollowedTable* table = state_.find(map.table);
  if (!table || !table->has_rows() || !applies(*table)) return;
  if (!std::exchange(transaction().has_version, true)) ++state_.version;
  if (const std::optional<Error> error = batch_.add(*table, map, rows, state_.version))
    state_.copy_again(map.table, error->message());
}

void Applier::add_prepared(const PreparedChanges* changes) {
  if (!changes)
    return changes_.copy_all_again(
        "The source committed an XA transaction that was prepared before the follower started.");
  for (const std::string& name : changes->lost_tables) {
    changes_.copy_again(name, "An XA transaction was too large to keep, or went back to a savepoint.");
  }
  for (const auto& [map, event, images] : changes->rows)
    add_rows(*map, {event.action, event.table_id, event.is_complete, images});
}

void Applier::on(const mysql::LoggedStatement& statement) {
  const mysql::StatementMeaning meaning = mysql::interpret(statement);
  OpenTransaction& open = transaction();
  switch (meaning.kind) {
    case Kind::xa_start: open.prepared = std::make_shared<PreparedChanges>(); [[fallthrough]];
    case Kind::begin: open.has_begun = true; return;
    case Kind::xa_end: open.xid = meaning.xid; return;
    case Kind::rollback_to_savepoint: return take_back("The binlog has rows that ROLLBACK TO SAVEPOINT took back.");
    case Kind::rollback: take_back("The binlog has rows that ROLLBACK took back."); [[fallthrough]];
    case Kind::commit: return end_transaction();
    case Kind::xa_commit:
    case Kind::xa_rollback: {
      const auto held = prepared().extract(meaning.xid);
      if (meaning.kind == Kind::xa_commit) add_prepared(held ? held.mapped().get() : open.prepared.get());
      return end_transaction();
    }
    default:
      if (const FollowedTablePtr emptied = changes_.apply(meaning, statement)) batch_.truncate(*emptied);
      if (!open.has_begun) end_transaction();
  }
}

void Applier::on(const mysql::Commit& /*commit*/) {
  if (const std::shared_ptr<PreparedChanges> held = transaction().prepared) add_prepared(held.get());
  end_transaction();
}

void Applier::on(const mysql::XaPrepare& prepare) {
  if (prepare.commits) return on(mysql::Commit());
  prepared()[transaction().xid] = transaction().prepared;
  end_transaction();
}

void Applier::on(const mysql::Rotate& /*rotate*/) { abandon(); }

void Applier::on(const mysql::Heartbeat& /*heartbeat*/) {
  if (!transaction_) note_time(std::time(nullptr));
}

void Applier::on(const mysql::Incident& /*incident*/) {
  const bool stands_alone = !transaction().has_begun;
  changes_.copy_all_again("The source noted in its binlog that it failed to log some changes.");
  if (stands_alone) end_transaction();
}

// MariaDB's numbers have gone back, so they no longer tell which transactions an arriving table already has.
void Applier::distrust_gtids() {
  for (const auto& [name, table] : std::map(state_.tables)) {
    if (table->from && table->from->gtids && (changes_.scope().is_main || owns(*table)))
      state_.copy_again(name, "The source's GTIDs went out of order. Set gtid_strict_mode = ON there.");
  }
}

void Applier::take_back(const std::string& why) {
  OpenTransaction& open = transaction();
  for (const auto& [id, map] : open.maps) {
    if (map && open.prepared) open.prepared->lost_tables.insert(map->table);
    if (map && !open.prepared) changes_.copy_again(map->table, why);
  }
}

// A crash of the source can leave the start of a transaction at the end of a file.
void Applier::abandon() {
  if (!transaction_) return;
  take_back("The binlog has a transaction without an end.");
  transaction_.reset();
}

void Applier::end_transaction() {
  if (const std::optional<mysql::Gtid>& gtid = transaction().gtid; gtid && position_.gtids) position_.gtids->add(*gtid);
  position_.file = place_->file;
  position_.offset = place_->offset;
  transaction_.reset();
  note_time(timestamp_);
}

void Applier::note_time(int64_t seconds) {
  int64_t& time = changes_.scope().is_main ? state_.source_time : state_.catch_up_time;
  time = std::max(time, seconds);
}

}  // namespace varve::follow
