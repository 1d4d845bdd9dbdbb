// What a replica's journal keeps of a loss, or of a gap in its log: the files that it sets aside, and a report.
#include "core/text/strings.h"
#include "query/engines/merge_tree_base.h"
#include "query/repair/set_aside.h"
#include "replication/replica/healing/healing.h"
#include "replication/replica/replica.h"

namespace varve {
namespace {

constexpr std::string_view kLossKeys = "lost/";  // The entry's index follows. The value has the names, between spaces.

// The part itself, or what this replica has merged it into. It has one only if it was not asked, or for a lost
// statement's other parts.
std::optional<ActivePart> find_holder(const Replica& replica, const TableState& table, const PartName& lost) {
  if (const ActivePart* covering = table.find_covering(lost)) return *covering;
  const LogPart* added = replica.ledger.queue().find_added(lost);
  const DataFilePtr file = replica.shelf.find(added ? *added : LogPart{lost}).value_or(nullptr);
  return file ? std::optional(ActivePart{lost, file}) : std::nullopt;
}

void write_loss(const Replica& replica, const QueueEntry& entry, Transaction& record) {
  const TableStatePtr table = replica.storage.current_state();
  const std::string detail = fmt::format("Entry {} of the log went on without some or all of its rows.", entry.index);
  std::string names;
  for (const PartName& name : entry.detachment.lost) {
    names += (names.empty() ? "" : " ") + name.text();
    const std::optional<ActivePart> part = find_holder(replica, *table, name);
    if (!part || part->file->health() == DataFile::Health::damaged) continue;
    const DetachedPart kept{*part, entry.create_time, *table->definition};
    set_aside(replica.catalog, table->id, {kept, std::string(kLostReason), detail}, record);
  }
  record.put(table->id, sequence_name(kLossKeys, entry.index), std::move(names));
}

void write_ignored(const Replica& replica, const QueueEntry& entry, Transaction& record) {
  const std::set<PartName> ignored(entry.detachment.ignored.begin(), entry.detachment.ignored.end());
  const std::string detail = "It may have been attached or dropped while this replica was behind the log.";
  for (const DetachedPart& part : list_detached_parts(replica.catalog, replica.local_id)) {
    if (!ignored.contains(part.name)) continue;
    set_aside(replica.catalog, replica.local_id, {part, std::string(kIgnoredReason), detail}, record);
    erase_detached_part(record, replica.local_id, part.name);
  }
}

}  // namespace

void write_set_aside(const Replica& replica, const QueueEntry& entry, Transaction& record) {
  if (!entry.detachment.lost.empty()) write_loss(replica, entry, record);
  if (!entry.detachment.ignored.empty()) write_ignored(replica, entry, record);
}

std::vector<std::string> lost_part_names(const Replica& replica) {
  std::vector<std::string> names;
  for (const auto& [key, entry] : replica.catalog.entries(replica.local_id, kLossKeys)) {
    for (const std::string_view name : split(entry.value, ' ')) names.emplace_back(name);
  }
  return names;
}

std::string describe_losses(const Replica& replica) {
  const std::vector<std::string> names = lost_part_names(replica);
  if (names.empty()) return "";
  return fmt::format(
      "No replica had part {}{}, so the table went on without what that INSERT or ALTER wrote. Send the statement "
      "again. The server's log and the table's `lost` entries name every part.",
      names.back(), names.size() == 1 ? "" : fmt::format(" or {} others", names.size() - 1));
}

}  // namespace varve
