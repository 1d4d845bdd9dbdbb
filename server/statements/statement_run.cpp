#include "server/statements/statement_run.h"

#include "config/config.h"
#include "core/error.h"
#include "core/text/strings.h"
#include "ddl/distributed/service.h"
#include "ddl/execute.h"
#include "ddl/healing/mirror.h"
#include "formats/format.h"
#include "query/access/authorize.h"
#include "query/files/secrets.h"
#include "query/insert/insert_turn.h"
#include "query/table/tables.h"
#include "server/drop_sweeper.h"
#include "server/memory.h"
#include "server/statements/backups.h"
#include "server/statements/inspect.h"
#include "server/statements/kill_query.h"
#include "server/statements/parameter_room.h"
#include "server/statements/repair.h"
#include "server/statements/result_window.h"
#include "server/watch/statement_recorder.h"
#include "sql/set_changes.h"

namespace varve {
namespace {

constexpr size_t kMaxWorkers = 256;
constexpr size_t kLargestQueryBytes = size_t{1} << 30;
constexpr size_t kMaxListedSqlBytes = 10'000;

template <typename... Nodes>
bool is_any(const ast::Statement& statement) {
  return (... || (statement.as<Nodes>() != nullptr));
}

// Lists what is harmless, so that a new kind of statement is a write until someone says otherwise.
bool only_reads(const ast::Statement& statement) {
  return is_any<ast::Query, ast::Explain, ast::Set, ast::Use, ast::Show, ast::ShowCreate, ast::Exists, ast::Describe,
                ast::Check>(statement);
}

size_t query_size_limit(const Settings& settings) {
  return settings.max_query_size == 0 ? kLargestQueryBytes : settings.max_query_size;
}

// One byte more than the limit, if there is that much, so that the parser can tell long SQL from SQL with data.
std::string read_text(InputStream& input, size_t limit) {
  constexpr size_t kFirstRead = 1024;
  constexpr size_t kUncharged = 1 << 20;  // So that KILL QUERY works on a server whose memory is taken.
  std::string text;
  Reservation room;
  size_t size = 0;
  while (size <= limit) {
    if (size == text.size()) {
      const size_t larger = std::min(std::max(size * 4, kFirstRead), limit + 1);
      if (larger > kUncharged) room.resize(size + larger);
      text.resize(larger);
    }
    const size_t bytes = input.read(text.data() + size, text.size() - size);
    if (bytes == 0) break;
    size += bytes;
  }
  text.resize(size);
  return text;
}

void apply(const ast::Settings& changes, Settings& settings) {
  for (const auto& [name, value] : changes) {
    if (value.is_null()) {
      settings.reset(name);
    } else {
      settings.set(name, value);
    }
  }
}

const ast::Query* query_of(const ast::Statement& statement) {
  if (const auto* insert = statement.as<ast::Insert>()) return insert->select.get();
  if (const auto* explain = statement.as<ast::Explain>()) return explain->statement->as<ast::Query>();
  return statement.as<ast::Query>();
}

// A syntax error quotes the text near it, and is logged. So it is made again from a text with no secrets.
ast::Statement parse_keeping_secrets(std::string_view sql, const SyntaxOptions& options) try {
  ast::Statement statement = parse_statement(sql, options);
  require_no_kept_secrets(statement, sql);
  return statement;
} catch (const Error& error) {
  if (error.code() != ErrorCode::SYNTAX_ERROR) throw;
  const std::string hidden = hide_secrets(sql);
  if (hidden == sql) throw;
  parse_statement(hidden, options);
  throw Error(ErrorCode::SYNTAX_ERROR, "A password or a key is not a valid string. Check its quotes");
}

// The settings limit and offset cut what a client receives, and would not cut what is stored.
void refuse_cut_of_stored_rows(const ast::Statement& statement, const Settings& settings) {
  const auto* insert = statement.as<ast::Insert>();
  const auto* create = statement.as<ast::CreateTable>();
  const bool stores_result = (insert && insert->select) || (create && create->as_select);
  if (!stores_result || (settings.limit == 0 && settings.offset == 0)) return;
  throw Error(ErrorCode::NOT_IMPLEMENTED, "The settings limit and offset apply only to a plain SELECT. Write LIMIT");
}

// Until then every part would seem to have no table, and a replica that then lacked its own would report them lost.
void require_mirrored_tables(const Catalog& catalog) {
  if (CatalogMirror::was_ever_written(catalog)) return;
  throw Error(ErrorCode::KEEPER_EXCEPTION,
              "This server has not yet read the definitions of its tables from ZooKeeper, so nothing was restored. Try "
              "again once it is connected");
}

}  // namespace

StatementRun::StatementRun(const StatementServices& services, StatementRequest request)
    : services_(services),
      request_(std::move(request)),
      text_(read_text(request_.input, query_size_limit(request_.settings))),
      parameter_room_(reserve_room_for_parameters(text_, request_.parameters)),
      statement_(parse()),
      settings_(statement_settings()),
      process_(services.processes.add(new_process())),
      budget_scope_(process_->memory),
      context_(services.tables, *process_->execution, settings_, function_context()) {
  if (request_.recorder) request_.recorder->on_admitted(*process_, settings_);
  context_.session = &request_.session;
  context_.rights = request_.rights;
  if (settings_.readonly != 0 && !only_reads(statement_)) {
    throw Error(ErrorCode::READONLY,
                "Cannot execute query in readonly mode. Over HTTP, GET is always read-only; send a write with POST");
  }
  refuse_cut_of_stored_rows(statement_, settings_);
}

ast::Statement StatementRun::parse() const {
  if (request_.recorder) request_.recorder->on_text(text_, request_.database, request_.settings);
  ast::Statement statement = parse_keeping_secrets(
      text_, {.max_query_size = query_size_limit(request_.settings), .parameters = &request_.parameters});
  if (request_.recorder) request_.recorder->on_parsed(statement);
  return statement;
}

Settings StatementRun::statement_settings() const {
  Settings settings = request_.settings;
  const ast::Settings changes =
      statement_.as<ast::Set>() ? SetChanges(statement_.settings).settings : statement_.settings;
  apply(changes, settings);
  if (const ast::Query* query = query_of(statement_)) apply_outermost_settings(*query, settings);
  return settings;
}

Process StatementRun::new_process() const {
  const auto* insert = statement_.as<ast::Insert>();
  const size_t sql_bytes = insert && insert->data_offset ? *insert->data_offset : text_.size();
  const size_t workers = settings_.max_threads == 0 ? services_.pool.size() : settings_.max_threads;
  const auto& shared_memory = only_reads(statement_) ? services_.memory.for_queries() : services_.memory.whole();
  return {.query_id = request_.query_id,
          .user = request_.user,
          .database = request_.database,
          .sql = hide_secrets(trim(std::string_view(text_).substr(0, std::min(sql_bytes, kMaxListedSqlBytes)))),
          .execution =
              std::make_shared<Execution>(services_.pool, std::min(workers, kMaxWorkers), settings_.max_execution_time),
          .memory = std::make_shared<MemoryBudget>("max_memory_usage", settings_.max_memory_usage, shared_memory)};
}

FunctionContext StatementRun::function_context() const {
  return {.database = request_.database,
          .user = request_.user,
          .host_name = services_.config.node,
          .query_id = request_.query_id,
          .macros = services_.config.macros};
}

bool StatementRun::is_write() const { return !only_reads(statement_); }

bool StatementRun::commits_work() const {
  return !only_reads(statement_) && !is_any<ast::System, ast::Backup>(statement_) && statement_.cluster.empty();
}

bool StatementRun::lacks_data() const {
  const auto* insert = statement_.as<ast::Insert>();
  return insert && insert->data_offset && trim(std::string_view(text_).substr(*insert->data_offset)).empty();
}

void StatementRun::run(OutputStream& output) try {
  const Format& format = find_output_format(statement_.format.empty() ? request_.default_format : statement_.format);
  attach_external_tables(request_.external_tables, context_);
  authorize(statement_, context_);
  if (const std::optional<SelectResult> result = dispatch()) {
    if (request_.recorder) request_.recorder->on_started();
    result_format_ = &format;
    write_result(*result, output);
  }
} catch (const Error& error) {
  throw hide_secrets(error, text_);
}

std::optional<SelectResult> StatementRun::dispatch() {
  if (const auto* query = statement_.as<ast::Query>()) return run_select(*query, context_);
  if (const auto* explain = statement_.as<ast::Explain>()) return run_explain(*explain, context_);
  if (const auto* show = statement_.as<ast::Show>()) return run_show(*show, context_);
  if (const auto* show = statement_.as<ast::ShowCreate>()) return run_show_create(*show, context_);
  if (const auto* exists = statement_.as<ast::Exists>()) return run_exists(*exists, context_);
  if (const auto* describe = statement_.as<ast::Describe>()) return run_describe(*describe, context_);
  if (const auto* check = statement_.as<ast::Check>()) return run_check(*check, context_);
  if (statement_.as<ast::Backup>()) {
    VARVE_ASSERT(services_.backups);
    return services_.backups->run(statement_, *process_, context_);
  }
  const auto* system = statement_.cluster.empty() ? statement_.as<ast::System>() : nullptr;
  if (system && system->kind == ast::System::Kind::restore_tables) {
    if (services_.config.zookeeper) require_mirrored_tables(services_.tables.catalog());
    return run_restore_tables(*system, context_);
  }
  if (system && system->kind == ast::System::Kind::copy_schema) {
    return services_.distributed_ddl.copy_schema(system->replica, context_);
  }

  if (const auto* insert = statement_.as<ast::Insert>()) {
    if (request_.recorder) request_.recorder->on_started();
    const bool may_be_large = insert->select || text_.size() > query_size_limit(request_.settings);
    std::optional<InsertTurn> turn;
    if (may_be_large) turn.emplace(*services_.memory.whole(), context_.execution);
    MemoryInput data(std::string_view(text_).substr(insert->data_offset.value_or(text_.size())), &request_.input);
    inserted_ = run_insert(*insert, data, context_, &request_.parameters);
  } else if (const auto* use = statement_.as<ast::Use>()) {
    context_.snapshot->require_database(use->database);
    request_.session.database = use->database;
  } else if (statement_.as<ast::Set>()) {
    Settings changed = request_.session.settings;
    const SetChanges changes(statement_.settings);
    apply(changes.settings, changed);
    if (request_.on_set) request_.on_set(changed, changes.parameters);
    request_.session.settings = std::move(changed);
  } else if (const auto* kill = statement_.as<ast::KillQuery>()) {
    if (statement_.cluster.empty()) return run_kill_query(*kill, services_.processes, context_);
    throw Error(ErrorCode::NOT_IMPLEMENTED, "KILL QUERY ON CLUSTER is not implemented. Send it to each node");
  } else if (!statement_.cluster.empty()) {
    return services_.distributed_ddl.run(statement_, context_);
  } else {
    services_.distributed_ddl.run_here(statement_, context_);
    // So that on a full disk the space is free when the statement returns.
    if (statement_.as<ast::Drop>() && services_.drop_sweeper) services_.drop_sweeper->sweep();
  }
  return std::nullopt;
}

void StatementRun::write_result(const SelectResult& result, OutputStream& output) {
  const std::unique_ptr<FormatWriter> writer =
      result_format_->make_writer({output, result.columns, settings_, request_.client_protocol_version});
  ResultWindow window = statement_.as<ast::Query>() ? ResultWindow(settings_) : ResultWindow();
  OrderedReader reader(*result.rows, context_.execution);
  while (std::optional<Chunk> chunk = reader.next()) {
    const Chunk given = window.admit(*std::move(chunk));
    result_rows_ += given.rows;
    if (given.rows > 0) writer->write(given);
    if (window.is_full() && !result.totals) break;
  }
  const Progress& progress = context_.execution.progress();
  ResultSummary summary{.elapsed_seconds = process_->elapsed_seconds(),
                        .rows_read = progress.read_rows,
                        .bytes_read = progress.read_bytes};
  if (result.totals) summary.totals = result.totals();
  if (result.rows_before_limit) summary.rows_before_limit = result.rows_before_limit();
  writer->finish(summary);
}

}  // namespace varve
