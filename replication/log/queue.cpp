#include "replication/log/queue.h"

#include <algorithm>

namespace varve {
namespace {

// A merge's result may span a part that an earlier entry drops, and cannot be shown while that part is. Gives, by the
// index of an entry, the merges that span a part which it removes.
std::multimap<uint64_t, uint64_t> spanning_merges(const std::map<uint64_t, QueueEntry>& entries,
                                                  const std::map<PartName, uint64_t>& removers) {
  std::multimap<uint64_t, uint64_t> merges;
  for (const auto& [index, entry] : entries) {
    if (entry.kind != EntryKind::merge) continue;
    const PartName& result = entry.adds.front().name;
    const auto end = removers.lower_bound({result.partition, result.max_block + 1});
    for (auto removed = removers.lower_bound({result.partition, result.min_block}); removed != end; ++removed) {
      if (removed->second < index) merges.emplace(removed->second, index);
    }
  }
  return merges;
}

// A statement that changes rows names only the parts that the earlier ones have left for it. Shown ahead of them it
// would seem half done, as a DELETE that spares some of its rows. Gives, by the index of one, that of the next.
std::map<uint64_t, uint64_t> next_changes(const std::map<uint64_t, QueueEntry>& entries) {
  std::map<uint64_t, uint64_t> next;
  std::optional<uint64_t> previous;
  for (const auto& [index, entry] : entries) {
    if (entry.kind != EntryKind::rewrite && entry.kind != EntryKind::truncate) continue;
    if (previous) next.emplace(*previous, index);
    previous = index;
  }
  return next;
}

}  // namespace

void ReplicaQueue::add(QueueEntry entry) {
  for (const LogPart& part : entry.adds) adders_[part.name] = entry.index;
  for (const PartName& name : entry.removes) removers_[name] = entry.index;
  for (const auto& [result, recipe] : entry.recipes) {
    recipes_[result] = recipe;
    for (const LogPart& source : recipe.sources) sources_.insert(source.name);
  }
  const uint64_t index = entry.index;
  if (entry.schema_before) barriers_.insert(index);
  entries_.emplace(index, std::move(entry));
}

void ReplicaQueue::finish(uint64_t index) {
  const QueueEntry& entry = entries_.at(index);
  for (const LogPart& part : entry.adds) adders_.erase(part.name);
  for (const PartName& name : entry.removes) removers_.erase(name);
  for (const auto& [result, recipe] : entry.recipes) {
    recipes_.erase(result);
    for (const LogPart& source : recipe.sources) sources_.erase(source.name);
  }
  barriers_.erase(index);
  entries_.erase(index);
}

const LogPart* ReplicaQueue::find_added(const PartName& part) const {
  const QueueEntry* adder = find_adder(part);
  return adder ? &*std::ranges::find(adder->adds, part, &LogPart::name) : nullptr;
}

const QueueEntry* ReplicaQueue::find_adder(const PartName& part) const {
  const auto adder = adders_.find(part);
  return adder == adders_.end() ? nullptr : &entries_.at(adder->second);
}

const QueueEntry* ReplicaQueue::first_barrier(const QueueStep& step) const {
  for (const uint64_t index : barriers_) {
    if (!step.entries.contains(index)) return &entries_.at(index);
  }
  return nullptr;
}

bool ReplicaQueue::has_before(uint64_t end, bool merges) const {
  return std::any_of(entries_.begin(), entries_.lower_bound(end),
                     [&](const auto& item) { return merges || item.second.kind != EntryKind::merge; });
}

// An entry is blocked by a missing part that nothing replaces. That spreads forward to the entries that replace or
// span its parts or that follow a barrier, from one change of rows to the next, and backward to those that were
// counting on it to replace a missing part.
std::set<uint64_t> ReplicaQueue::blocked_entries(const std::function<bool(const LogPart&)>& is_on_hand,
                                                 const std::set<uint64_t>& kept_back) const {
  std::set<uint64_t> blocked;
  std::vector<uint64_t> to_spread;
  const auto block = [&](uint64_t index) {
    if (blocked.insert(index).second) to_spread.push_back(index);
  };

  std::ranges::for_each(kept_back, block);
  std::set<PartName> missing;
  for (const auto& [index, entry] : entries_) {
    for (const LogPart& part : entry.adds) {
      if (is_on_hand(part)) continue;
      missing.insert(part.name);
      if (!is_replaced(part.name)) block(index);
    }
  }
  const std::multimap<uint64_t, uint64_t> spanning = spanning_merges(entries_, removers_);
  const std::map<uint64_t, uint64_t> changes = next_changes(entries_);
  while (!to_spread.empty()) {
    const QueueEntry& entry = entries_.at(to_spread.back());
    to_spread.pop_back();
    for (auto [merge, end] = spanning.equal_range(entry.index); merge != end; ++merge) block(merge->second);
    if (const auto next = changes.find(entry.index); next != changes.end()) block(next->second);
    if (entry.schema_before) {
      for (auto later = entries_.upper_bound(entry.index); later != entries_.end(); ++later) block(later->first);
    }
    for (const LogPart& part : entry.adds) {
      if (is_replaced(part.name)) block(removers_.at(part.name));
    }
    for (const PartName& name : entry.removes) {
      if (missing.contains(name)) block(adders_.at(name));
    }
  }
  return blocked;
}

QueueStep ReplicaQueue::next_step(const std::function<bool(const LogPart&)>& is_on_hand,
                                  const std::set<uint64_t>& kept_back) const {
  const std::set<uint64_t> blocked = blocked_entries(is_on_hand, kept_back);
  QueueStep step;
  for (const auto& [index, entry] : entries_) {
    if (blocked.contains(index)) continue;
    step.entries.insert(index);
    for (const LogPart& part : entry.adds) {
      if (!is_replaced(part.name) || blocked.contains(removers_.at(part.name))) step.adds.push_back(part);
    }
    for (const PartName& name : entry.removes) {
      if (!adders_.contains(name)) step.removes.push_back(name);
    }
  }
  return step;
}

}  // namespace varve
