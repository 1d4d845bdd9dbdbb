#include "tests/simulator/model.h"

#include <algorithm>
#include <sstream>
#include <utility>

#include "tests/simulator/trace.h"

namespace varve::sim {
namespace {

// A replica shows another's INSERT before it has synced that, so a power cut can make it lag behind it again.
constexpr Time kLongestUnsynced = 1s;

bool surely_follows(const Span& later, const Span& earlier, Time since) {
  return earlier.acknowledged < later.start && later.acknowledged < since;
}

bool may_follow(const Span& later, const Span& earlier) {
  return !later.is_refused && later.acknowledged >= earlier.start;
}

uint64_t times_applied(uint64_t marks, size_t update) { return marks >> (2 * update) & 3; }

}  // namespace

TableModel::Rows TableModel::parse(const std::string& text) {
  Rows rows;
  std::istringstream in(text);
  for (uint64_t batch = 0, item = 0, marks = 0; in >> batch >> item >> marks;) {
    Row& row = rows[{batch, item}];
    ++row.count;
    row.marks = marks;
  }
  return rows;
}

void TableModel::check(const std::string& text, Time since, const std::string& place) const {
  const Rows rows = parse(text);
  for (const auto& [key, row] : rows) {
    const auto batch = batches.find(key.first);
    if (batch == batches.end() || batch->second.is_refused || !batch->second.items.contains(key.second)) {
      fail("{} has item {} of batch {}, which was refused or deleted.", place, key.second, key.first);
    }
  }
  const std::vector<const Deletion*> possible = possible_deletions(rows);
  for (const auto& [id, batch] : batches) {
    const std::string fault = find_fault(id, rows, possible, since);
    if (!fault.empty()) fail("In {}, batch {} {}.", place, id, fault);
  }
  for (size_t number = 0; number < updates.size(); ++number) {
    const std::string fault = find_fault_in_update(number, rows, since);
    if (!fault.empty()) fail("In {}, update {} {}.", place, number, fault);
  }
}

// A deletion has not happened if it left a row that was surely there.
std::vector<const Deletion*> TableModel::possible_deletions(const Rows& rows) const {
  std::vector<const Deletion*> possible;
  for (const Deletion& deletion : deletions_) {
    const auto was_spared = [&](const auto& row) {
      const auto [batch, item] = row.first;
      return batches.at(batch).acknowledged < deletion.start && deletion.covers(batch, item);
    };
    if (std::ranges::none_of(rows, was_spared)) possible.push_back(&deletion);
  }
  return possible;
}

Deletion& TableModel::add_deletion(std::function<bool(uint64_t batch, uint64_t item)> covers) {
  return deletions_.emplace_back(Deletion{{}, std::move(covers)});
}

bool TableModel::may_be_lost(const Batch& batch) const {
  return std::ranges::any_of(losses, [&](const Loss& loss) {
    return !batch.is_copied && batch.start <= loss.time && (batch.writer.empty() || batch.writer == loss.machine);
  });
}

// A deletion makes the table forget the INSERTs that it has seen, so a retry after one is stored as new.
bool TableModel::may_be_stored_again(const Batch& batch) const {
  return batch.attempts > 1 && std::ranges::any_of(deletions_, [&](const Deletion& deletion) {
           return may_follow(deletion, batch) && may_follow(batch, deletion);
         });
}

std::string TableModel::find_fault(uint64_t id, const Rows& rows, std::span<const Deletion* const> possible,
                                   Time since) const {
  const Batch& batch = batches.at(id);
  const size_t most_stores = may_be_stored_again(batch) ? batch.attempts : 1;
  std::set<uint64_t> missing = batch.items;
  for (const uint64_t item : batch.items) {
    const auto row = rows.find({id, item});
    if (row == rows.end()) continue;
    missing.erase(item);
    const auto settled = settled_.find({id, item});
    const size_t most_copies = settled != settled_.end() ? settled->second.count : most_stores;
    if (row->second.count > most_copies) return fmt::format("has item {} {} times", item, row->second.count);
    for (const Deletion& deletion : deletions_) {
      if (surely_follows(deletion, batch, since) && deletion.covers(id, item)) {
        return fmt::format("has item {}, which was deleted", item);
      }
    }
  }
  if (missing == batch.items && (batch.acknowledged >= since || may_be_lost(batch))) return "";

  std::set<uint64_t> unexplained = missing;
  for (const Deletion* deletion : possible) {
    const auto is_covered = [&](uint64_t item) { return deletion->covers(id, item); };
    const auto was_spared = [&](uint64_t item) { return is_covered(item) && !missing.contains(item); };
    if (may_follow(*deletion, batch) && std::ranges::none_of(batch.items, was_spared)) {
      std::erase_if(unexplained, is_covered);
    }
  }
  return unexplained.empty() ? "" : fmt::format("lacks item {}", *unexplained.begin());
}

std::string TableModel::find_fault_in_update(size_t number, const Rows& rows, Time since) const {
  const Span& update = updates[number];
  std::optional<uint64_t> in_older_rows;
  for (const auto& [key, row] : rows) {
    const Batch& batch = batches.at(key.first);
    if (row.count > 1) continue;
    const uint64_t times = times_applied(row.marks, number);
    bool is_right = times <= may_follow(update, batch) && times >= surely_follows(update, batch, since);
    if (number < settled_updates_) {
      is_right = times == (settled_.contains(key) ? times_applied(settled_.at(key).marks, number) : 0);
    } else if (batch.acknowledged < update.start) {
      is_right &= std::exchange(in_older_rows, times).value_or(times) == times;
    }
    if (!is_right) return fmt::format("ran {} times on item {} of batch {}", times, key.second, key.first);
  }
  return "";
}

void TableModel::settle(const std::string& rows) {
  settled_ = parse(rows);
  settled_updates_ = updates.size();
  const auto earlier = std::exchange(batches, {});
  deletions_.clear();
  losses.clear();
  for (const auto& [key, row] : settled_) {
    Batch& batch = batches[key.first];
    const Time acknowledged = earlier.at(key.first).acknowledged;
    const bool is_fresh = acknowledged <= now() && now() - acknowledged < kLongestUnsynced;
    batch.start = {};
    batch.acknowledged = is_fresh ? acknowledged : Time();
    batch.is_copied = true;
    batch.items.insert(key.second);
  }
}

}  // namespace varve::sim
