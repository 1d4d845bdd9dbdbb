// What a replica's journal keeps of a loss, or of a gap in its log: the files that it sets aside, and a report.
#include <algorithm>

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

std::string attaching_detail(const QueueEntry& entry) {
  return fmt::format("Entry {} of the log attached it.", entry.index);
}

// Its DETACH may be in the same record, and then the shelf still has it.
void list_attaching(const Replica& replica, const QueueEntry& entry, std::vector<SetAsidePart>& parts) {
  const std::vector<DetachedPart> detached = list_detached_parts(replica.catalog, replica.local_id);
  for (const PartName& name : entry.detachment.undetached) {
    DetachedPart part{{name, replica.shelf.find_visible(name).value_or(nullptr)},
                      entry.create_time,
                      *replica.storage.current_state()->definition};
    if (const auto found = std::ranges::find(detached, name, &DetachedPart::name); found != detached.end())
      part = *found;
    if (part.file) parts.push_back({part, std::string(kAttachingReason), attaching_detail(entry)});
  }
}

bool has_lost_a_part(const Replica& replica, const QueueEntry& entry) {
  std::vector<std::string> lost = lost_part_names(replica);
  for (const auto& [index, later] : replica.ledger.queue().entries()) {
    for (const PartName& name : later.detachment.lost) lost.push_back(name.text());
  }
  return std::ranges::any_of(entry.adds,
                             [&](const LogPart& part) { return std::ranges::count(lost, part.name.text()) > 0; });
}

// A detached part is let go only once its rows are back in the table here, since what ATTACH wrote may yet be lost.
void write_attaching(const Replica& replica, const QueueStep& step, SetAsidePart part, Transaction& record) {
  const auto& entries = replica.ledger.queue().entries();
  const auto finished =
      std::ranges::find(step.entries, part.detail, [&](uint64_t index) { return attaching_detail(entries.at(index)); });
  if (finished != step.entries.end()) {
    if (!part.label.empty()) erase_set_aside(replica.local_id, part, record);
    if (!has_lost_a_part(replica, entries.at(*finished))) return;
    part.reason = kLostReason;
  }
  set_aside(replica.catalog, replica.local_id, part, record);
}

}  // namespace

void write_set_aside(const Replica& replica, const QueueStep& step, Transaction& record) {
  std::vector<SetAsidePart> attaching = list_set_aside(replica.catalog, replica.local_id);
  std::erase_if(attaching, [](const SetAsidePart& part) { return part.reason != kAttachingReason; });
  const auto& entries = replica.ledger.queue().entries();
  for (auto item = entries.lower_bound(replica.ledger.log_pointer()); item != entries.end(); ++item) {
    const QueueEntry& entry = item->second;
    if (!entry.detachment.lost.empty()) write_loss(replica, entry, record);
    if (!entry.detachment.ignored.empty()) write_ignored(replica, entry, record);
    if (!entry.detachment.undetached.empty() && !entry.adds.empty()) list_attaching(replica, entry, attaching);
  }
  for (SetAsidePart& part : attaching) write_attaching(replica, step, std::move(part), record);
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
