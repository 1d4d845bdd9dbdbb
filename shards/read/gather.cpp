#include "shards/read/gather.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "core/counters.h"
#include "core/log.h"
#include "core/memory/budget.h"
#include "query/operators/shapes/transform.h"
#include "query/table/context.h"
#include "shards/read/failover.h"
#include "shards/read/inbox.h"
#include "shards/read/serving/answer.h"
#include "shards/service.h"

namespace varve::shards {
namespace {

constexpr size_t kHeldParcels = 4;
constexpr std::chrono::milliseconds kHeadStart{2};

// What the readers of one Gather's shards share.
struct Common {
  Service& service;
  const std::shared_ptr<const QueryContext> context;
  const std::vector<Type> types;
  const Numbering numbering;
  const std::shared_ptr<RowsBeforeLimit> rows_before_limit;
  std::optional<std::chrono::steady_clock::time_point> first_asked_at;
  Inbox inbox;
  Execution calls{context->execution.pool(), 1};  // Cancelled when no more rows are wanted.
};

// Obtains the rows of one shard.
class ShardReader {
 public:
  ShardReader(Errand errand, Common& common)
      : errand_(std::move(errand)),
        common_(common),
        failover_(common.service.nodes().replicas_to_try(errand_.shard, common.context->settings)) {}

  bool starts_here() const {
    const Nodes& nodes = common_.service.nodes();
    const bool may_skip_network = common_.context->settings.prefer_localhost_replica || !nodes.has_fetch_port();
    return may_skip_network && failover_.current() && failover_.current()->node == nodes.own_name();
  }

  // The started source and its morsels. Null if this node's replica cannot answer.
  std::pair<SourcePtr, size_t> start_here() try {
    errand_.request.freshness = failover_.current()->freshness;
    auto [result, last_move] = answer(errand_.request, *common_.context, common_.service);
    if (last_move >= common_.first_asked_at) fail_overtaken_by_move();
    SourcePtr rows = std::move(result.rows);
    if (common_.numbering == Numbering::by_shard) {
      rows = make_transform(std::move(rows), [this]() -> ChunkFunction {
        return [this](Chunk chunk) { return numbered(std::move(chunk)); };
      });
    }
    const size_t morsels = rows->start();
    if (result.rows_before_limit) common_.rows_before_limit->on_this_node.push_back(result.rows_before_limit);
    return {std::move(rows), morsels};
  } catch (const Error& error) {
    common_.context->execution.check();
    fail_over(error);
    return {};
  }

  void start_calling() {
    common_.inbox.expect_sender();
    thread_ = std::jthread([this, budget = MemoryBudget::current()] {
      const BudgetScope scope(budget);
      try {
        call_replicas();
        note_heard();
        common_.inbox.finish(nullptr);
      } catch (...) {
        common_.inbox.finish(std::current_exception());
      }
    });
  }

  void await_request(std::chrono::steady_clock::time_point deadline) {
    std::unique_lock lock(mutex_);
    request_sent_.wait_until(lock, deadline, [this] { return has_sent_request_; });
  }

  // Requires that common.calls is cancelled.
  void hang_up() {
    const std::lock_guard lock(mutex_);
    if (call_) call_->hang_up();
  }

 private:
  void call_replicas() {
    while (const Failover::Attempt* attempt = failover_.current()) {
      try {
        return receive_rows(*attempt);
      } catch (const Error& error) {
        common_.calls.check();
        if (dynamic_cast<const PeerFailure*>(&error)) common_.service.nodes().note_failure(attempt->node);
        fail_over(error);
      }
    }
    const Error verdict = failover_.verdict(errand_.title);
    if (!common_.context->settings.skip_unavailable_shards) throw Error(verdict);
    log::debug("A query skips a shard: {}", verdict.message());
  }

  // Throws unless another replica may be asked.
  void fail_over(Error error) {
    const std::string& node = failover_.current()->node;
    if (is_fault_of_replica(error) && !has_passed_on_rows_) return failover_.move_on(error);
    const bool is_cut_off = is_fault_of_replica(error);
    error.add_place(fmt::format("{}, at {}{}", errand_.title, node,
                                is_cut_off ? ", failed after it had sent rows, so run the query again" : ""));
    throw Error(error);
  }

  OutgoingCall& open_call(const std::string& node) {
    std::unique_ptr<OutgoingCall> call = common_.service.nodes().call(node, kReadPath, {.execution = &common_.calls});
    const std::lock_guard lock(mutex_);
    common_.calls.check();
    call_.swap(call);
    return *call_;
  }

  void receive_rows(const Failover::Attempt& attempt) {
    errand_.request.freshness = attempt.freshness;
    OutgoingCall& call = open_call(attempt.node);
    call.send_last(errand_.request.encode());
    note_request_sent();

    std::vector<Parcel> held;
    bool is_vetted = false;  // By the first parcel. Later ones may have waited here, which makes a move look newer.
    while (const std::optional<std::string> message = call.receive()) {
      counters::add(counters::Event::bytes_from_shards, message->size());
      held.push_back(Parcel::decode(*message, common_.types));
      if (!std::exchange(is_vetted, true) && held.back().last_move >= common_.first_asked_at) fail_overtaken_by_move();
      note_heard();
      if (has_passed_on_rows_ || held.size() > kHeldParcels) pass_on(std::exchange(held, {}));
    }
    keep_connection();
    pass_on(std::move(held));
  }

  void note_heard() {
    if (!std::exchange(is_heard_, true)) common_.inbox.note_heard();
  }

  void note_request_sent() {
    const std::lock_guard lock(mutex_);
    has_sent_request_ = true;
    request_sent_.notify_one();
  }

  // A call that has ended is let go before hang_up() can reach it.
  void keep_connection() {
    const std::lock_guard lock(mutex_);
    call_.reset();
  }

  void pass_on(std::vector<Parcel> parcels) {
    has_passed_on_rows_ = true;
    Progress& progress = common_.context->execution.progress();
    for (Parcel& parcel : parcels) {
      progress.read_rows += parcel.tally.read_rows;
      progress.read_bytes += parcel.tally.read_bytes;
      common_.rows_before_limit->on_other_nodes += parcel.tally.rows_before_limit;
      if (common_.numbering == Numbering::by_shard) {
        for (Chunk& chunk : parcel.chunks) chunk = numbered(std::move(chunk));
      }
      common_.inbox.deliver(std::move(parcel.chunks));
    }
  }

  Chunk numbered(Chunk chunk) const {
    chunk.columns.push_back(Vector::constant(TypeId::uint32, errand_.shard.number, chunk.rows));
    return chunk;
  }

  Errand errand_;
  Common& common_;
  Failover failover_;
  bool is_heard_ = false;
  bool has_passed_on_rows_ = false;
  std::mutex mutex_;  // Guards the flag, and call_ itself but not what it points to.
  std::condition_variable request_sent_;
  bool has_sent_request_ = false;
  std::unique_ptr<OutgoingCall> call_;
  std::jthread thread_;
};

// The rows of a shard in this process, as some of the morsels of the whole.
struct OwnRows {
  SourcePtr source;
  size_t first_morsel = 0;
  size_t end_morsel = 0;
};

// Every morsel also takes what other nodes have sent meanwhile, so that they never wait for this node's own rows.
// The morsels after those of the own rows wait for more, until all shards have finished.
class GatherCursor final : public Cursor {
 public:
  GatherCursor(const std::vector<OwnRows>& own, Common& common) : own_(own), common_(common), cursors_(own.size()) {}

  void seek(size_t morsel) override {
    cursor_ = nullptr;
    for (size_t i = 0; i < own_.size(); ++i) {
      if (morsel < own_[i].first_morsel || morsel >= own_[i].end_morsel) continue;
      if (!cursors_[i]) cursors_[i] = own_[i].source->open();
      cursor_ = cursors_[i].get();
      cursor_->seek(morsel - own_[i].first_morsel);
    }
  }

  std::optional<Chunk> next() override {
    if (!cursor_) return common_.inbox.take(common_.context->execution);
    std::optional<Chunk> arrived = common_.inbox.take_if_ready();
    return arrived ? std::move(arrived) : cursor_->next();
  }

 private:
  const std::vector<OwnRows>& own_;
  Common& common_;
  std::vector<std::unique_ptr<Cursor>> cursors_;
  Cursor* cursor_ = nullptr;
};

class GatherSource final : public Source {
 public:
  GatherSource(Gathering gathering, Service& service, std::shared_ptr<const QueryContext> context)
      : common_{service,
                std::move(context),
                std::move(gathering.types),
                gathering.numbering,
                gathering.rows_before_limit,
                gathering.surveyed_at},
        answers_at_the_end_(gathering.answers_at_the_end) {
    for (Errand& errand : gathering.errands) {
      errand.request.wants_early_parcel = !answers_at_the_end_;
      readers_.push_back(std::make_unique<ShardReader>(std::move(errand), common_));
    }
  }

  ~GatherSource() override {
    common_.calls.cancel();
    common_.inbox.close();
    for (const auto& reader : readers_) reader->hang_up();
  }

  size_t start() override {
    if (!common_.first_asked_at) common_.first_asked_at = std::chrono::steady_clock::now();
    const auto here =
        std::ranges::stable_partition(readers_, [](const auto& reader) { return !reader->starts_here(); });
    std::for_each(readers_.begin(), here.begin(), [](const auto& reader) { reader->start_calling(); });

    // Once this node's own work has the cores, a new thread would wait for its turn, and so would a whole shard.
    const auto deadline = std::chrono::steady_clock::now() + kHeadStart;
    for (auto reader = readers_.begin(); !here.empty() && reader != here.begin(); ++reader)
      (*reader)->await_request(deadline);
    for (const auto& reader : here) start_here(*reader);

    // Waiting on this thread leaves the pool's to other statements.
    const Execution& execution = common_.context->execution;
    const bool may_be_many = !answers_at_the_end_ || common_.inbox.await_full_or_finished(execution);
    common_.inbox.await_all_heard(execution);
    return add_morsels(may_be_many ? execution.workers() : 1);
  }

  std::unique_ptr<Cursor> open() override { return std::make_unique<GatherCursor>(own_, common_); }

 private:
  void start_here(ShardReader& reader) {
    while (reader.starts_here()) {
      auto [source, morsels] = reader.start_here();
      if (!source) continue;
      const size_t first = morsels_;
      own_.push_back({std::move(source), first, add_morsels(morsels)});
      return;
    }
    reader.start_calling();
  }

  size_t add_morsels(size_t count) { return morsels_ += std::min(count, kEndless - morsels_); }

  Common common_;
  const bool answers_at_the_end_;
  std::vector<std::unique_ptr<ShardReader>> readers_;
  std::vector<OwnRows> own_;
  size_t morsels_ = 0;
};

}  // namespace

uint64_t RowsBeforeLimit::total() const {
  uint64_t rows = on_other_nodes;
  for (const auto& count : on_this_node) rows += count();
  return rows;
}

SourcePtr gather(Gathering gathering, Service& service, std::shared_ptr<const QueryContext> context) {
  return std::make_unique<GatherSource>(std::move(gathering), service, std::move(context));
}

}  // namespace varve::shards
