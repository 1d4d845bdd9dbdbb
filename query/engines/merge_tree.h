// query/engines/merge_tree.h: a table of the MergeTree family that lives on this server alone.
//
// It takes no lock against readers or writers. The catalog numbers inserted parts as they commit, so none can land
// inside a range that is being merged; and a merge commits only if its inputs are still there.
#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <set>

#include "query/engines/engines.h"
#include "query/engines/merge_pace.h"
#include "query/engines/merge_threads.h"
#include "query/engines/merge_tree_base.h"
#include "query/rewrite/insert_gate.h"
#include "query/table/insert_tokens.h"

namespace varve {

class MergeTree final : public MergeTreeBase {
 public:
  // `threads` must last until stop().
  MergeTree(const TableToOpen& table, const EngineResources& resources, MergeThreads& threads);

  // These refuse the statement while a lost journal may have left the table without its parts.
  void before_read(QueryContext& context) override;
  void before_write(const QueryContext& context) override;

  std::shared_ptr<void> admit(const QueryContext& context) override;
  InsertTokens* tokens() override { return &tokens_; }
  void add_to_commit(const StagedRows& staged, Transaction& transaction) override;
  void after_commit(const StagedRows& /*staged*/) override { look_for_merges(); }

  std::unique_ptr<TableHold> hold(const QueryContext& context) override;
  void truncate(const QueryContext& context) override;
  void optimize(const ast::Optimize& statement, const QueryContext& context) override;
  void allow_merges(bool allowed) override;
  void allow_ttl_merges(bool allowed) override;

  void start() override { look_for_merges(); }
  void stop() override;

 private:
  // The blocks that one merge, or one statement, has to itself.
  struct Claim {
    PartName blocks;
    Execution* background = nullptr;  // Null for a statement.
  };

  // Made with mutex_ held, and destroyed without it.
  class ClaimGuard {
   public:
    ClaimGuard(MergeTree& table, Claim claim);
    ClaimGuard(const ClaimGuard&) = delete;
    ClaimGuard& operator=(const ClaimGuard&) = delete;
    ~ClaimGuard();

   private:
    MergeTree& table_;
    const std::list<Claim>::iterator claim_;
  };

  class Hold;

  void look_for_merges();
  void merge_in_background();
  std::set<PartName> find_expired_parts();
  void wake();
  void pause_after_failure(std::span<const ActivePart> inputs);
  void optimize_partition(const std::string& partition, bool final, Execution& execution);
  void merge_and_commit(const TableState& state, std::span<const ActivePart> inputs, Execution& execution);
  void resume_after_failure();

  // Calls `method` if the table still exists by then.
  std::function<void()> callback(void (MergeTree::*method)());

  // These require mutex_.
  std::optional<MergeRange> select_unclaimed(const TableState& state, const std::set<PartName>& expired);
  void look_again_after(std::chrono::milliseconds delay);
  void cancel_background_merges();
  void drive_out_merges(const PartName& blocks, std::unique_lock<std::mutex>& lock);

  const EngineResources resources_;
  MergeThreads& threads_;
  InsertTokens tokens_;
  std::atomic<bool> is_paused_ = false;  // After a failure that may pass, such as a full disk.
  std::timed_mutex hold_mutex_;
  std::timed_mutex optimize_mutex_;  // One statement at a time claims parts.
  InsertGate gate_;

  std::mutex mutex_;
  std::condition_variable claim_released_;
  std::list<Claim> claims_;
  MergePace pace_;
  std::set<std::chrono::steady_clock::time_point> timers_;  // When each one that is set goes off.
  bool is_queued_ = false;
  bool is_stopped_ = false;
};

}  // namespace varve
