#include "server/statements/backups.h"

#include <future>

#include "backup/run.h"
#include "core/error.h"
#include "core/log.h"
#include "core/text/strings.h"
#include "ddl/distributed/service.h"
#include "server/statements/process_list.h"
#include "server/system/row_table.h"

namespace varve {
namespace {

using std::chrono::system_clock;

constexpr size_t kListedOperations = 1000;

enum class Status : int8_t {
  creating,
  created,
  failed,
  restoring,
  restored,
  restore_failed,
  cancelled,
  restore_cancelled
};
constexpr const char* kStatusType =
    "Enum8('CREATING_BACKUP' = 0, 'BACKUP_CREATED' = 1, 'BACKUP_FAILED' = 2, 'RESTORING' = 3, 'RESTORED' = 4, "
    "'RESTORE_FAILED' = 5, 'BACKUP_CANCELLED' = 6, 'RESTORE_CANCELLED' = 7)";

Status first_status(bool is_restore) { return is_restore ? Status::restoring : Status::creating; }

Status last_status(bool is_restore, const Error* failure) {
  if (!failure) return is_restore ? Status::restored : Status::created;
  if (failure->code() == ErrorCode::QUERY_WAS_CANCELLED)
    return is_restore ? Status::restore_cancelled : Status::cancelled;
  return is_restore ? Status::restore_failed : Status::failed;
}

std::string new_id() {
  std::string id = RandomId::generate().text();
  for (const size_t dash : {8, 13, 18, 23}) id.insert(dash, "-");
  return id;
}

SelectResult make_result(const std::string& id, Status status) {
  SelectResult result{.columns = {{"id", TypeId::string}, {"status", parse_type(kStatusType)}}};
  result.rows = make_chunk_source(make_chunks(result.columns, {{id, static_cast<int8_t>(status)}}));
  return result;
}

struct Outcome {
  Status status = Status::creating;
  std::string error;
  std::time_t end_time = 0;  // Zero while it runs.
};

}  // namespace

struct Backups::Operation {
  const backup::Request request;
  const std::string cluster;
  const std::string query_id;
  const std::time_t start_time = system_clock::to_time_t(system_clock::now());
  backup::Tally tally;

  // Guarded by the mutex.
  Outcome outcome;
  std::shared_ptr<Execution> background_execution;
  std::future<void> background;
};

struct Backups::Listed : Outcome {
  std::shared_ptr<const Operation> of;
};

Backups::Backups(Tables& tables, ProcessList& processes, DistributedDdl& ddl, shards::Service& shards)
    : processes_(processes), ddl_(ddl), shards_(shards) {
  using Row = const Listed&;
  constexpr auto written_bytes = [](Row row) -> Value {
    return row.of->request.is_restore ? 0 : row.of->tally.copied_bytes.load();
  };
  const TablePtr table = RowTable<Listed>::make(
      "SystemBackups", "The latest BACKUP and RESTORE statements since this server started.",
      [this](const QueryContext& /*context*/) { return list(); },
      {
          {"id", "String", [](Row row) -> Value { return row.of->request.id; }},
          {"name", "String", [](Row row) -> Value { return row.of->request.address.title(); }},
          {"base_backup_name", "String",
           [](Row row) -> Value { return row.of->request.base ? row.of->request.base->title() : ""; }},
          {"query_id", "String", [](Row row) -> Value { return row.of->query_id; }},
          {"status", kStatusType, [](Row row) -> Value { return static_cast<int8_t>(row.status); }},
          {"error", "String", [](Row row) -> Value { return row.error; }},
          {"start_time", "DateTime", [](Row row) -> Value { return row.of->start_time; }},
          {"end_time", "DateTime", [](Row row) -> Value { return row.end_time; }},
          {"num_files", "UInt64", [](Row row) -> Value { return row.of->tally.files.load(); }},
          {"total_size", "UInt64", [](Row row) -> Value { return row.of->tally.bytes.load(); }},
          {"num_entries", "UInt64",
           [](Row row) -> Value { return row.of->request.is_restore ? 0 : row.of->tally.copied_files.load(); }},
          {"uncompressed_size", "UInt64", written_bytes},
          {"compressed_size", "UInt64", written_bytes},
          {"files_read", "UInt64",
           [](Row row) -> Value { return row.of->request.is_restore ? row.of->tally.copied_files.load() : 0; }},
          {"bytes_read", "UInt64",
           [](Row row) -> Value { return row.of->request.is_restore ? row.of->tally.copied_bytes.load() : 0; }},
      });
  tables.attach_system_table("backups", table);
}

// No statement runs by now, so the list stays as it is.
Backups::~Backups() {
  for (const std::shared_ptr<Operation>& operation : operations_) {
    if (operation->background_execution) operation->background_execution->cancel();
  }
  for (const std::shared_ptr<Operation>& operation : operations_) {
    if (operation->background.valid()) operation->background.wait();
  }
}

SelectResult Backups::run(const ast::Statement& statement, const Process& process, const QueryContext& context) {
  backup::Request request = backup::Request::parse(*statement.as<ast::Backup>(), context);
  if (request.id.empty()) request.id = new_id();
  const bool is_restore = request.is_restore;
  const auto operation = std::make_shared<Operation>(std::move(request), statement.cluster, process.query_id);
  operation->outcome.status = first_status(is_restore);
  add(operation);
  if (operation->request.is_async) {
    start_in_background(*operation, process, context);
    return make_result(operation->request.id, first_status(is_restore));
  }
  carry_out(*operation, context);
  return make_result(operation->request.id, last_status(is_restore, nullptr));
}

void Backups::add(const std::shared_ptr<Operation>& operation) {
  const auto has_ended = [](const std::shared_ptr<Operation>& other) { return other->outcome.end_time != 0; };
  const auto has_id = [&](const std::shared_ptr<Operation>& other) {
    return other->request.id == operation->request.id;
  };
  const std::lock_guard lock(mutex_);
  if (const auto namesake = std::ranges::find_if(operations_, has_id); namesake != operations_.end()) {
    if (!has_ended(*namesake)) {
      throw Error(ErrorCode::BAD_ARGUMENTS, "A BACKUP or RESTORE with the id {} is running. Choose another id.",
                  quote_string(operation->request.id));
    }
    operations_.erase(namesake);
  }
  const auto oldest = std::ranges::find_if(operations_, has_ended);
  if (operations_.size() >= kListedOperations && oldest != operations_.end()) operations_.erase(oldest);
  operations_.push_back(operation);
}

// It is listed among the processes under its own id, by which KILL QUERY finds it.
void Backups::start_in_background(Operation& operation, Process process, const QueryContext& context) try {
  process.query_id = operation.request.id;
  process.execution = std::make_shared<Execution>(context.execution.pool(), context.execution.workers(),
                                                  context.settings.max_execution_time);
  auto own = std::make_unique<QueryContext>(context.tables, *process.execution, context.settings, context.functions);
  own->rights = context.rights;

  const std::lock_guard lock(mutex_);
  operation.background_execution = process.execution;
  auto work = [this, &operation, listed = processes_.add(std::move(process)), own = std::move(own)]() mutable {
    const std::shared_ptr<const Process> running = std::move(listed);
    const BudgetScope budget(running->memory);
    try {
      carry_out(operation, *std::exchange(own, nullptr));
    } catch (const Error& error) {
      log::error("The statement with the id {} failed: {}", quote_string(running->query_id), error.message());
    }
  };
  operation.background = std::async(std::launch::async, std::move(work));
} catch (...) {
  const Error error = current_error();
  finish(operation, &error);
  throw;
}

void Backups::carry_out(Operation& operation, const QueryContext& context) try {
  const backup::Request& request = operation.request;
  if (request.is_restore) ddl_.await_mirror();
  if (operation.cluster.empty()) {
    backup::run_here(request, operation.tally, context);
  } else {
    backup::run_on_cluster(request, operation.cluster, shards_, operation.tally, context);
  }
  if (request.is_restore) ddl_.await_mirror();
  log::info("{} {}.", request.is_restore ? "Restored from" : "Wrote the backup", request.address.title());
  finish(operation, nullptr);
} catch (...) {
  const Error error = current_error();
  finish(operation, &error);
  throw Error(error);
}

void Backups::finish(Operation& operation, const Error* failure) {
  Outcome outcome{last_status(operation.request.is_restore, failure)};
  if (failure) {
    outcome.error = fmt::format("Code: {}. {} ({})", static_cast<int>(failure->code()), failure->message(),
                                error_code_name(failure->code()));
  }
  outcome.end_time = system_clock::to_time_t(system_clock::now());
  const std::lock_guard lock(mutex_);
  operation.outcome = std::move(outcome);
}

std::vector<Backups::Listed> Backups::list() const {
  const std::lock_guard lock(mutex_);
  std::vector<Listed> rows;
  rows.reserve(operations_.size());
  for (const std::shared_ptr<Operation>& operation : operations_) rows.push_back({operation->outcome, operation});
  return rows;
}

}  // namespace varve
