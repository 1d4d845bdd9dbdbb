// query/insert/insert_queue.h: where the small INSERTs into one table wait for their turn to commit, and form groups.
//
// An INSERT that finds none ahead of it goes at once. Those that arrive meanwhile form the next group, whose first
// member then commits for all. Writers tend to come back as soon as they are answered, so just after a commit that had
// company, or others waiting, the next group waits a moment for them. The queue has no thread, and does no I/O.
//
// Thread-safe.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/error.h"
#include "query/table/committer.h"

namespace varve {

struct QueuedInsert {
  const StagedInsert& insert;
  std::string kind;  // Only INSERTs of one kind share a group, or wait for one another.
  size_t bytes = 0;
  size_t slices = 0;  // The partitions that it has rows for, in all its tables.

  // With neither of these, it has yet to be committed.
  std::optional<CommitOutcome> outcome;
  std::optional<Error> failure;
};

class InsertQueue {
 public:
  // Of a group. They bound its memory, and its entry in a replicated table's log.
  static constexpr size_t kMaxBytes = 128 << 20;
  static constexpr size_t kMaxSlices = 4000;
  static constexpr size_t kMaxMembers = 250;

  struct Leader {
    std::function<void()> before_closing;                        // When its turn has come. Others may still join.
    std::function<void(std::span<QueuedInsert* const>)> commit;  // In the order of arrival, and no two alike.
  };

  // Returns when the group of `self` is done. Uses `leader` if it is the first of that group.
  void pass(QueuedInsert& self, const Leader& leader);

 private:
  using Time = std::chrono::steady_clock::time_point;

  struct Group {
    bool has_room_for(const QueuedInsert& insert) const;
    void add(QueuedInsert& insert);

    std::string kind;
    std::vector<QueuedInsert*> members;
    size_t bytes = 0;
    size_t slices = 0;
    size_t awaited_members = SIZE_MAX;
    Time commit_start = std::chrono::steady_clock::now();
    bool is_closed = false;
    bool is_done = false;
    std::condition_variable may_start;
    std::condition_variable done;
  };
  using GroupPtr = std::shared_ptr<Group>;

  // Whom the last commit has answered or kept waiting.
  struct Company {
    std::string kind;
    size_t members = 0;
    Time awaited_until;
  };

  void lead(const GroupPtr& group, const Leader& leader, std::unique_lock<std::mutex>& lock);
  void finish(const GroupPtr& group);

  // These require mutex_, and give null if there is none.
  GroupPtr first_group(const std::string& kind) const;
  GroupPtr open_group(const std::string& kind) const;

  std::mutex mutex_;
  std::list<GroupPtr> groups_;  // Oldest first. At most one of each kind is open.
  Company company_;
};

}  // namespace varve
