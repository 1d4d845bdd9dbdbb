#include "replication/log/loss.h"

#include <algorithm>

#include "replication/log/binary.h"

namespace varve {
namespace {

// What can be had of one part.
struct Remains {
  bool is_whole = false;
  std::vector<LogPart> survivors;
  std::set<PartName> lost;
};

class Survey {
 public:
  explicit Survey(const LossFacts& facts) : facts_(facts), all_(facts.all) {
    for (const auto& [index, entry] : facts.queue.entries()) {
      for (const LogPart& part : entry.adds) adders_[part.name] = &entry;
    }
  }

  LossPlan plan() const {
    LossPlan plan;
    for (const auto& [index, entry] : facts_.queue.entries()) {
      if (facts_.void_entries.contains(index)) add_void_entry(entry, plan);
      for (const LogPart& part : entry.adds) {
        if (index >= facts_.end || facts_.queue.is_replaced(part.name)) continue;
        Remains remains = remains_of(part);
        if (remains.is_whole) continue;
        plan.casualties.push_back({part.name, std::move(remains.survivors)});
        for (const PartName& name : remains.lost) add_lost(name, plan);
      }
    }
    return plan;
  }

 private:
  const QueueEntry* adder_of(const PartName& name) const {
    const auto found = adders_.find(name);
    return found == adders_.end() ? nullptr : found->second;
  }

  void add_lost(const PartName& name, LossPlan& plan) const {
    plan.lost.insert(name);
    const QueueEntry* adder = adder_of(name);
    if (adder == nullptr || adder->kind == EntryKind::adopt) {
      plan.has_unknown_inserts = true;
    } else if (name.level == 0) {
      plan.entries.insert(adder->index);
    }
  }

  // The rows that a MOVE or a REPLACE took out have not arrived anywhere, so they are set aside and not deleted.
  static void add_void_entry(const QueueEntry& entry, LossPlan& plan) {
    plan.entries.insert(entry.index);
    std::set<PartName> removed(entry.removes.begin(), entry.removes.end());
    for (const LogPart& part : entry.adds) {
      if (part.is_rewritten()) removed.erase(name_before_rewrite(part.name));
    }
    plan.lost.merge(removed);
  }

  bool is_void(const LogPart& part) const {
    const QueueEntry* adder = adder_of(part.name);
    return part.is_inserted() && adder != nullptr && facts_.void_entries.contains(adder->index);
  }

  bool is_held(const LogPart& part) const {
    if (is_void(part) || part.name == facts_.given_up) return false;
    return all_.visible.contains(part.name) || all_.hidden.contains(part.name) ||
           all_.whole_files.contains(part.checksum);
  }

  LogPart as_logged(const PartName& name) const {
    const LogPart* added = facts_.queue.find_added(name);
    return added != nullptr ? *added : LogPart{name};
  }

  bool loses_only_void_rows(const Remains& remains) const {
    const auto is_void_name = [&](const PartName& name) { return is_void(as_logged(name)); };
    return !remains.lost.empty() && std::ranges::all_of(remains.lost, is_void_name);
  }

  // A part with rows of a void statement is made anew without them, unless that would cost other rows or a change to
  // them.
  Remains remains_of_held(const LogPart& part) const {
    if (facts_.void_entries.empty()) return {true, {part}};
    if (const auto recipe = all_.recipes.find(part.name); recipe != all_.recipes.end()) {
      Remains merged = remains_of_all(recipe->second.sources);
      if (loses_only_void_rows(merged)) return merged;
    } else if (part.is_rewritten()) {
      Remains beneath = remains_of(as_logged(name_before_rewrite(part.name)));
      if (beneath.survivors.empty() && loses_only_void_rows(beneath)) return beneath;
    }
    return {true, {part}};
  }

  Remains remains_of(const LogPart& part) const {
    if (is_held(part)) return remains_of_held(part);
    if (const auto recipe = all_.recipes.find(part.name); recipe != all_.recipes.end()) {
      return remains_of_all(recipe->second.sources);
    }
    if (const QueueEntry* adder = adder_of(part.name); adder != nullptr && adder->kind == EntryKind::merge) {
      std::vector<LogPart> sources;
      sources.reserve(adder->removes.size());
      for (const PartName& name : adder->removes) sources.push_back(as_logged(name));
      Remains remains = remains_of_all(sources);
      remains.is_whole = false;  // Nobody has the schema to merge them under.
      return remains;
    }
    if (!part.is_rewritten()) return {false, visible_pieces_of(part.name), {part.name}};

    Remains beneath = remains_of(as_logged(name_before_rewrite(part.name)));
    if (beneath.is_whole && all_.overlays.contains(part.checksum)) return {true, {part}};
    beneath.is_whole = false;
    if (beneath.lost.empty() || !beneath.survivors.empty()) beneath.lost.insert(part.name);
    return beneath;
  }

  Remains remains_of_all(const std::vector<LogPart>& sources) const {
    Remains all{true};
    for (const LogPart& source : sources) {
      Remains one = remains_of(source);
      all.is_whole &= one.is_whole;
      all.survivors.insert(all.survivors.end(), one.survivors.begin(), one.survivors.end());
      all.lost.merge(one.lost);
    }
    return all;
  }

  // For a part of which nothing is known but its name. Any two parts are disjoint or nested.
  std::vector<LogPart> visible_pieces_of(const PartName& whole) const {
    std::vector<LogPart> pieces;
    const auto end = all_.visible.lower_bound({whole.partition, whole.max_block + 1});
    for (auto name = all_.visible.lower_bound({whole.partition, whole.min_block}); name != end; ++name) {
      if (*name == whole || *name == facts_.given_up || !whole.covers(*name)) continue;
      if (!pieces.empty() && pieces.back().name.covers(*name)) continue;
      while (!pieces.empty() && name->overlaps(pieces.back().name)) pieces.pop_back();
      pieces.push_back({*name});
    }
    return pieces;
  }

  const LossFacts& facts_;
  const Inventory& all_;
  std::map<PartName, const QueueEntry*> adders_;
};

}  // namespace

std::string Inventory::to_bytes() const {
  std::string bytes;
  ByteWriter out(bytes);
  for (const std::set<PartName>* names : {&visible, &hidden, &detached, &lost}) {
    out.varint(names->size());
    for (const PartName& name : *names) write(out, LogPart{name});
  }
  for (const std::set<uint64_t>* checksums : {&whole_files, &overlays}) {
    out.varint(checksums->size());
    for (const uint64_t checksum : *checksums) out.fixed(checksum);
  }
  write(out, recipes);
  out.varint(is_adopting);
  out.varint(is_receiving);
  return bytes;
}

Inventory Inventory::from_bytes(std::string_view bytes) {
  ByteReader in(bytes);
  Inventory inventory;
  for (std::set<PartName>* names : {&inventory.visible, &inventory.hidden, &inventory.detached, &inventory.lost}) {
    for (size_t left = in.count(); left > 0; --left) {
      LogPart part;
      read(in, part);
      names->insert(std::move(part.name));
    }
  }
  for (std::set<uint64_t>* checksums : {&inventory.whole_files, &inventory.overlays}) {
    for (size_t left = in.count(); left > 0; --left) checksums->insert(in.fixed<uint64_t>());
  }
  read(in, inventory.recipes);
  inventory.is_adopting = in.varint() != 0;
  inventory.is_receiving = in.varint() != 0;
  return inventory;
}

void Inventory::add(const Inventory& other) {
  visible.insert(other.visible.begin(), other.visible.end());
  hidden.insert(other.hidden.begin(), other.hidden.end());
  whole_files.insert(other.whole_files.begin(), other.whole_files.end());
  overlays.insert(other.overlays.begin(), other.overlays.end());
  recipes.insert(other.recipes.begin(), other.recipes.end());
  is_adopting &= other.is_adopting;
  is_receiving |= other.is_receiving;
}

bool is_adopting(const ReplicaQueue& queue) {
  return std::ranges::any_of(queue.entries(), [](const auto& item) { return item.second.kind == EntryKind::adopt; });
}

LossPlan plan_loss(const LossFacts& facts) { return Survey(facts).plan(); }

bool loses_rows_of(const LossPlan& plan, const PartName& inserted) {
  const auto covers_it = [&](const PartName& name) { return name.covers(inserted); };
  return std::ranges::any_of(plan.lost, covers_it) &&
         std::ranges::none_of(plan.casualties, [&](const LossPlan::Casualty& casualty) {
           return std::ranges::any_of(casualty.survivors, covers_it, &LogPart::name);
         });
}

}  // namespace varve
