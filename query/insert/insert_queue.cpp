#include "query/insert/insert_queue.h"

#include <algorithm>

namespace varve {
namespace {

// A commit that is stuck, as on a peer that has gone silent, holds back those behind it no longer than this.
constexpr std::chrono::seconds kLongestWaitForTurn{2};

// Whether a table would take one for a repetition of the other.
bool are_alike(const std::optional<InsertIdentity>& left, const std::optional<InsertIdentity>& right) {
  return left && right && left->token == right->token && (!left->token.empty() || left->data == right->data);
}

}  // namespace

bool InsertQueue::Group::has_room_for(const QueuedInsert& insert) const {
  return members.size() < kMaxMembers && bytes + insert.bytes <= kMaxBytes && slices + insert.slices <= kMaxSlices;
}

void InsertQueue::Group::add(QueuedInsert& insert) {
  members.push_back(&insert);
  bytes += insert.bytes;
  slices += insert.slices;
}

InsertQueue::GroupPtr InsertQueue::first_group(const std::string& kind) const {
  const auto found = std::ranges::find(groups_, kind, &Group::kind);
  return found == groups_.end() ? nullptr : *found;
}

InsertQueue::GroupPtr InsertQueue::open_group(const std::string& kind) const {
  const auto is_open = [&](const GroupPtr& group) { return !group->is_closed && group->kind == kind; };
  const auto found = std::ranges::find_if(groups_, is_open);
  return found == groups_.end() ? nullptr : *found;
}

void InsertQueue::pass(QueuedInsert& self, const Leader& leader) {
  std::unique_lock lock(mutex_);
  if (const GroupPtr open = open_group(self.kind)) {
    const auto is_twin = [&](const QueuedInsert* other) {
      return are_alike(other->insert.identity, self.insert.identity);
    };
    if (open->has_room_for(self)) {
      if (std::ranges::none_of(open->members, is_twin)) open->add(self);
      open->done.wait(lock, [&] { return open->is_done; });
      return;
    }
    open->is_closed = true;  // It has nothing more to gain by waiting.
    open->may_start.notify_one();
  }
  const auto group = std::make_shared<Group>();
  group->kind = self.kind;
  group->add(self);
  groups_.push_back(group);
  try {
    lead(group, leader, lock);
  } catch (...) {
    if (lock.owns_lock()) lock.unlock();
    finish(group);
    throw;
  }
  finish(group);
}

void InsertQueue::lead(const GroupPtr& group, const Leader& leader, std::unique_lock<std::mutex>& lock) {
  group->may_start.wait_for(lock, kLongestWaitForTurn,
                            [&] { return group->is_closed || first_group(group->kind) == group; });
  lock.unlock();
  leader.before_closing();
  lock.lock();
  group->is_closed = true;
  lock.unlock();
  leader.commit(group->members);
}

void InsertQueue::finish(const GroupPtr& group) {
  const std::lock_guard lock(mutex_);
  groups_.remove(group);
  if (const GroupPtr next = first_group(group->kind)) next->may_start.notify_one();
  group->is_done = true;
  group->done.notify_all();
}

}  // namespace varve
