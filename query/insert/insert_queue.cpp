#include "query/insert/insert_queue.h"

#include <algorithm>

namespace varve {
namespace {

// A commit that is stuck, as on a peer that has gone silent, holds back those behind it no longer than this.
constexpr std::chrono::seconds kLongestWaitForTurn{2};

// It is also at most half of what the last commit took, which those who come too late would have to wait.
constexpr std::chrono::nanoseconds kLongestWaitForCompany = std::chrono::milliseconds(20);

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
  if (members.size() == awaited_members) may_start.notify_one();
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
  const auto may_start = [&] { return group->is_closed || first_group(group->kind) == group; };
  if (!group->may_start.wait_for(lock, kLongestWaitForTurn, may_start)) {
    // The later groups need not wait for those that this one has given up on.
    groups_.remove_if([&](const GroupPtr& other) { return other->kind == group->kind && other != group; });
  }
  if (company_.kind == group->kind) {
    group->awaited_members = company_.members;
    const auto is_complete = [&] { return group->is_closed || group->members.size() >= group->awaited_members; };
    const Time until = company_.awaited_until;
    if (std::chrono::steady_clock::now() < until) group->may_start.wait_until(lock, until, is_complete);
  }
  lock.unlock();
  leader.before_closing();
  lock.lock();
  group->commit_start = std::chrono::steady_clock::now();
  group->is_closed = true;
  lock.unlock();
  leader.commit(group->members);
}

void InsertQueue::finish(const GroupPtr& group) {
  const std::lock_guard lock(mutex_);
  groups_.remove(group);
  const Time now = std::chrono::steady_clock::now();
  company_ = {group->kind, group->members.size(),
              now + std::min((now - group->commit_start) / 2, kLongestWaitForCompany)};
  if (const GroupPtr next = first_group(group->kind)) {
    company_.members += next->members.size();
    next->may_start.notify_one();
  }
  group->is_done = true;
  group->done.notify_all();
}

}  // namespace varve
