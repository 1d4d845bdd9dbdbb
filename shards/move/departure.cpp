#include "shards/move/departure.h"

#include "core/error.h"
#include "replication/engine/replicated_table.h"
#include "replication/log/line_reader.h"
#include "replication/node/node.h"
#include "replication/replica/replica.h"

namespace varve::shards {
namespace {

constexpr int kFormatVersion = 1;
constexpr const char* kKeyPrefix = "move/";

std::string to_text(const Departure& departure) {
  std::string text = fmt::format("move format version: {}\nid: {}\ncluster: {}\nto shard: {}\n", kFormatVersion,
                                 departure.id, escape_znode_name(departure.cluster), departure.to_shard);
  for (const PartName& name : departure.parts) text += fmt::format("part: {}\n", name.text());
  return text;
}

Departure from_text(std::string_view text) {
  LineReader in(text, "The note of a move to another shard");
  in.require_version("move format version", kFormatVersion);
  Departure departure{.id = std::string(in.field("id")),
                      .cluster = unescape_znode_name(in.field("cluster")),
                      .to_shard = static_cast<uint32_t>(in.number(in.field("to shard")))};
  while (!in.rest().empty()) {
    const std::string_view written = in.field("part");
    const std::optional<PartName> name = PartName::parse(written);
    if (!name) in.fail("the name of a part", written);
    departure.parts.push_back(*name);
  }
  return departure;
}

Task<std::vector<Departure>> read_notes(const Replica& replica) {
  Coordinator& coordinator = replica.node.coordinator();
  const std::optional<std::vector<std::string>> names = co_await coordinator.children(replica.paths.root);
  if (!names) fail_table_is_gone(replica.paths);
  std::vector<Departure> departures;
  for (const std::string& name : *names) {
    if (!name.starts_with(TablePaths::kMoveMarker)) continue;
    const std::optional<Znode> note = co_await coordinator.get(replica.paths.child(name));
    if (note) departures.push_back(from_text(note->data));
  }
  co_return departures;
}

}  // namespace

Replica* replica_of(const Table& table) {
  const auto* replicated = dynamic_cast<const ReplicatedTable*>(&table);
  return replicated ? &replicated->replica() : nullptr;
}

bool has_journaled_departure(const StoredTable& table) {
  return !table.catalog().entries(table.id(), kKeyPrefix).empty();
}

DepartureHold::DepartureHold(MergeTreeBase& table, const QueryContext& context)
    : table_(table), context_(context), hold_(table.hold(context_)) {
  context_.settings.select_sequential_consistency = true;
  context_.settings.alter_sync = 1;  // Waiting for other replicas would prolong the time that the rows are nowhere.
  context_.renew_snapshot();
  table_.before_read(context_);
}

std::vector<Departure> DepartureHold::pending() const {
  if (Replica* replica = replica_of(table_)) return replica->scope.block_on(read_notes(*replica), &context_.execution);
  std::vector<Departure> departures;
  for (const auto& [key, note] : table_.catalog().entries(table_.id(), kKeyPrefix)) {
    departures.push_back(from_text(note.value));
  }
  return departures;
}

// The table does not forget the INSERTs that brought the rows, so their retries are still recognized.
bool DepartureHold::begin(const Departure& departure) {
  PartSwap swap{.detached = departure.parts};
  for (const PartName& name : departure.parts) swap.replaced.push_back({name, nullptr});
  if (const Replica* replica = replica_of(table_)) {
    context_.ddl_coordination = ZnodeOps{ZnodeOp::create(replica->paths.move(departure.id), to_text(departure))};
  } else {
    swap.record.put(table_.id(), kKeyPrefix + departure.id, to_text(departure));
  }
  return hold_->commit(swap);
}

void DepartureHold::end(const Departure& departure) {
  PartSwap swap{.undetached = departure.parts};
  if (const Replica* replica = replica_of(table_)) {
    context_.ddl_coordination = ZnodeOps{ZnodeOp::remove(replica->paths.move(departure.id))};
  } else {
    swap.record.erase(table_.id(), kKeyPrefix + departure.id);
  }
  while (!hold_->commit(swap)) context_.execution.check();
}

}  // namespace varve::shards
