#include "migrate/load/transfer.h"

#include <algorithm>
#include <condition_variable>
#include <thread>

#include "config/settings.h"
#include "core/text/strings.h"
#include "migrate/load/new_table.h"
#include "migrate/load/piece_cutter.h"
#include "migrate/load/rejects.h"
#include "migrate/tool/progress_line.h"
#include "migrate/tool/retry.h"
#include "migrate/tool/stop.h"
#include "query/table/lasting_token.h"
#include "storage/catalog/random_id.h"

namespace varve::load {
namespace {

constexpr std::chrono::milliseconds kInsertPollPause{100};

class BlocksInput final : public InputStream {
 public:
  explicit BlocksInput(std::span<const std::string> blocks) : blocks_(blocks) {}

  size_t read(char* into, size_t capacity) override {
    for (; !blocks_.empty() && offset_ == blocks_.front().size(); offset_ = 0) blocks_ = blocks_.subspan(1);
    const size_t bytes = blocks_.empty() ? 0 : blocks_.front().copy(into, capacity, offset_);
    offset_ += bytes;
    return bytes;
  }

 private:
  std::span<const std::string> blocks_;
  size_t offset_ = 0;
};

std::string query_id_prefix(const std::string& input_id) { return "load-" + input_id; }

bool is_token_taken(const Error& error) {
  return error.message().find("insert_deduplication_token") != std::string::npos &&
         error.message().find("other data") != std::string::npos;
}

Request insert_request(const Target& target, const Options& options) {
  std::vector<std::string> names;
  for (const Column& column : target.columns()) names.push_back(backquote(column.name));
  Request request{.sql = fmt::format("INSERT INTO {} ({}) FORMAT Native", target.name(), join(names, ", ")),
                  .parameters = options.settings};
  request.parameters["insert_deduplicate"] = "1";
  request.parameters["input_format_null_as_default"] = "1";
  request.parameters["input_format_skip_unknown_fields"] = "1";
  return request;
}

// An input that has been begun.
struct OpenInput {
  const Input& input;
  std::unique_ptr<PieceCutter> cutter;
  uint64_t bytes_shown = 0;  // These belong to the thread that is cutting.

  // The pieces on their way, and one more until the input is read to its end.
  std::atomic<size_t> unfinished = 1;

  uint64_t take_progress(bool is_at_end) {
    const uint64_t read = cutter->bytes_read();
    const uint64_t position = input.bytes == 0 ? read : is_at_end ? input.bytes : std::min(read, input.bytes);
    return position - std::exchange(bytes_shown, position);
  }
};
using OpenInputPtr = std::shared_ptr<OpenInput>;

// Lends each input to one thread at a time, and prefers those that are begun. Thread-safe.
class InputQueue {
 public:
  explicit InputQueue(const std::vector<const Input*>& inputs) {
    for (const Input* input : inputs) waiting_.emplace_back(new OpenInput{*input});
  }

  // Null when nothing more is to be cut.
  OpenInputPtr borrow() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return failure_ || !waiting_.empty() || lent_ == 0; });
    if (failure_ || waiting_.empty()) return nullptr;
    OpenInputPtr input = std::move(waiting_.front());
    waiting_.pop_front();
    ++lent_;
    return input;
  }

  // Null for one that is read to its end.
  void give_back(OpenInputPtr input) {
    const std::lock_guard lock(mutex_);
    if (input) waiting_.push_front(std::move(input));
    --lent_;
    changed_.notify_all();
  }

  void fail(const std::exception_ptr& failure) {
    const std::lock_guard lock(mutex_);
    if (!failure_) failure_ = failure;
    changed_.notify_all();
  }

  // Once no thread uses the queue.
  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<OpenInputPtr> waiting_;
  size_t lent_ = 0;
  std::exception_ptr failure_;
};

class Transfer {
 public:
  Transfer(const std::vector<const Input*>& inputs, const Cutting& cutting, const JobProgress& start,
           const Target& target, const Options& options)
      : cutting_(cutting),
        options_(options),
        insert_(insert_request(target, options)),
        queue_(inputs),
        progress_(start) {}

  // Returns the rows that were added.
  uint64_t run(size_t threads) {
    {
      std::vector<std::jthread> workers;
      while (workers.size() < threads) workers.emplace_back([this] { work(); });
    }
    if (cutting_.rejects) cutting_.rejects->sync();
    queue_.rethrow_failure();
    return added_rows_;
  }

 private:
  void work() try {
    Client client(options_.server);
    while (const OpenInputPtr open = queue_.borrow()) move_piece(open, client);
  } catch (...) {
    queue_.fail(std::current_exception());
  }

  void move_piece(const OpenInputPtr& open, Client& client) {
    if (!open->cutter) open->cutter = std::make_unique<PieceCutter>(open->input, cutting_);
    const std::optional<Piece> piece = open->cutter->next();
    const uint64_t bytes = open->take_progress(!piece);
    if (piece) ++open->unfinished;
    queue_.give_back(piece ? open : nullptr);

    if (piece) {
      if (options_.is_dry_run || send(*open, *piece, client)) added_rows_ += piece->record.rows;
      cutting_.checkpoint.mark_stored(open->input.address, open->cutter->id(), piece->index, piece->record);
    }
    progress_.advance(bytes, piece ? piece->record.rows : 0);
    if (--open->unfinished > 0) return;
    if (open->cutter->rejected_rows() > 0) cutting_.rejects->sync();
    cutting_.checkpoint.mark_finished(open->input.address, open->input.version, open->cutter->rejected_rows());
  }

  // False if an earlier run turns out to have stored it.
  bool send(const OpenInput& open, const Piece& piece, Client& client) {
    const std::string& id = open.cutter->id();
    Request request = insert_;
    request.parameters["insert_deduplication_token"] = fmt::format("{}{}-{}", kLastingTokenPrefix, id, piece.index);
    const RetryPolicy policy{options_.patience, [&](std::string_view message) { progress_.say(message); }};
    size_t tries = 0;
    bool was_stored = false;
    try {
      with_retries(policy, [&] {
        BlocksInput rows(piece.blocks);
        request.data = &rows;
        request.parameters["query_id"] = fmt::format("{}-{}", query_id_prefix(id), RandomId::generate().text());
        ++tries;
        was_stored = client.send(request).was_deduplicated;
      });
    } catch (Error& error) {
      if (is_token_taken(error) && piece.is_same_as_sent) return false;
      if (is_token_taken(error)) throw changed_input(open.input);
      error.add_place(fmt::format("{}, piece {}", open.input.address, piece.index + 1));
      throw;
    }
    return !was_stored || tries > 1;
  }

  const Cutting& cutting_;
  const Options& options_;
  const Request insert_;
  InputQueue queue_;
  ProgressLine progress_;
  std::atomic<uint64_t> added_rows_ = 0;
};

}  // namespace

Tally transfer(const std::vector<Input>& inputs, const Target& target, Checkpoint& checkpoint, const Options& options) {
  JobProgress start;
  std::vector<const Input*> unfinished;
  std::set<std::string> addresses;
  for (const Input& input : inputs) {
    start.total += input.bytes;
    if (checkpoint.input(input.address).finished_version == input.version) {
      start.done_before += input.bytes;
    } else {
      unfinished.push_back(&input);
      addresses.insert(input.address);
    }
  }
  std::optional<Rejects> rejects;
  if (!options.rejects_file.empty()) rejects.emplace(options.rejects_file, addresses);

  Settings settings = to_settings(options);
  if (target.definition.comment == kInferredComment && !options.settings.contains("input_format_skip_unknown_fields")) {
    settings.input_format_skip_unknown_fields = false;
  }
  ThreadPool pool(available_cores() - 1);
  const Execution execution(pool, available_cores());
  const Cutting cutting{.columns = target.columns(),
                        .has_default = target.has_default(),
                        .settings = settings,
                        .settings_text = settings_text(options),
                        .execution = execution,
                        .piece_bytes = options.piece_bytes,
                        .checkpoint = checkpoint,
                        .rejects = rejects ? &*rejects : nullptr};
  const size_t threads = options.keeps_order && target.depends_on_order() ? 1 : options.threads;
  Tally tally{.rows = Transfer(unfinished, cutting, start, target, options).run(threads)};

  for (const Input& input : inputs) {
    const InputRecord record = checkpoint.input(input.address);
    tally.rows_stored_before += record.stored_rows();
    tally.rejected_rows += record.rejected_rows;
  }
  tally.rows_stored_before -= tally.rows;
  return tally;
}

void wait_for_earlier_inserts(Client& client, const CheckpointState& state) {
  std::vector<std::string> conditions;
  for (const auto& [address, input] : state.inputs) {
    if (std::ranges::all_of(input.pieces, &PieceRecord::is_stored)) continue;
    conditions.push_back(fmt::format("startsWith(query_id, {})", quote_string(query_id_prefix(input.id))));
  }
  if (conditions.empty()) return;
  const std::string sql = "SELECT query_id FROM system.processes WHERE " + join(conditions, " OR ");
  while (!client.rows(sql).empty()) sleep_unless_stopped(kInsertPollPause);
}

}  // namespace varve::load
