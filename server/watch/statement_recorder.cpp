#include "server/watch/statement_recorder.h"

#include "config/changed_settings.h"
#include "config/settings.h"
#include "core/counters.h"
#include "core/text/strings.h"
#include "query/files/secrets.h"
#include "server/statements/process_list.h"
#include "server/watch/durations.h"
#include "server/watch/query_log.h"
#include "sql/ast/statement.h"

namespace varve {
namespace {

using counters::Event;
using Type = QueryLogRow::Type;

constexpr std::string_view kSelect = "Select";
constexpr std::string_view kInsert = "Insert";

template <typename Duration>
uint64_t to_microseconds(Duration duration) {
  return std::chrono::floor<std::chrono::microseconds>(duration).count();
}

// As in ClickHouse, where TRUNCATE and DETACH are kinds of Drop.
std::string_view kind_of(const ast::Statement& statement) {
  if (statement.as<ast::Query>()) return kSelect;
  if (statement.as<ast::Insert>()) return kInsert;
  if (statement.as<ast::CreateTable>() || statement.as<ast::CreateDatabase>()) return "Create";
  if (statement.as<ast::Alter>() || statement.as<ast::AlterDatabase>()) return "Alter";
  if (statement.as<ast::Drop>()) return "Drop";
  if (statement.as<ast::Undrop>()) return "Undrop";
  if (statement.as<ast::Rename>()) return "Rename";
  if (statement.as<ast::Optimize>()) return "Optimize";
  if (statement.as<ast::Explain>()) return "Explain";
  if (statement.as<ast::Set>()) return "Set";
  if (statement.as<ast::Use>()) return "Use";
  if (statement.as<ast::Show>() || statement.as<ast::ShowCreate>()) return "Show";
  if (statement.as<ast::Exists>()) return "Exists";
  if (statement.as<ast::Describe>()) return "Describe";
  if (statement.as<ast::Check>()) return "Check";
  if (statement.as<ast::System>()) return "System";
  if (statement.as<ast::KillQuery>()) return "KillQuery";
  if (const auto* backup = statement.as<ast::Backup>()) return backup->restore ? "Restore" : "Backup";
  return "";
}

// DDL need not look up the tables that it names: they may not exist yet, or it leaves that to the queue.
std::vector<ast::TableName> tables_defined_by(const ast::Statement& statement) {
  if (const auto* create = statement.as<ast::CreateTable>()) return {create->name};
  if (const auto* alter = statement.as<ast::Alter>()) return {alter->table};
  if (const auto* drop = statement.as<ast::Drop>()) return drop->names;
  if (const auto* undrop = statement.as<ast::Undrop>()) return {undrop->table};
  if (const auto* optimize = statement.as<ast::Optimize>()) return {optimize->table};
  std::vector<ast::TableName> names;
  if (const auto* rename = statement.as<ast::Rename>()) {
    for (const ast::Rename::Pair& pair : rename->pairs) names.insert(names.end(), {pair.from, pair.to});
  }
  return names;
}

void count(const QueryLogRow& row) {
  const bool has_failed = row.type != Type::query_finish;
  const auto count_as = [&](Event ended, Event failed, Event time) {
    counters::add(ended);
    if (has_failed) counters::add(failed);
    counters::add(time, row.elapsed_microseconds);
  };
  count_as(Event::queries, Event::failed_queries, Event::query_microseconds);
  if (row.kind == kSelect) count_as(Event::select_queries, Event::failed_select_queries, Event::select_microseconds);
  if (row.kind == kInsert) count_as(Event::insert_queries, Event::failed_insert_queries, Event::insert_microseconds);
  counters::add(Event::selected_rows, row.read_rows);
  counters::add(Event::selected_bytes, row.read_bytes);
  counters::add(Event::inserted_rows, row.written_rows);
  counters::add(Event::inserted_bytes, row.written_bytes);

  StatementDurations& all = statement_durations();
  Durations& durations = row.kind == kSelect ? all.selects : (row.kind == kInsert ? all.inserts : all.others);
  durations.add(row.elapsed_microseconds);
}

}  // namespace

StatementRecorder::StatementRecorder(QueryLog& log, StatementOrigin origin)
    : log_(log),
      row_{.start_microseconds = to_microseconds(std::chrono::system_clock::now().time_since_epoch()),
           .query_id = std::move(origin.query_id),
           .user = std::move(origin.user),
           .address = std::move(origin.address),
           .http_method = std::move(origin.http_method),
           .user_agent = std::move(origin.user_agent)},
      is_logged_(log.is_on()) {}

void StatementRecorder::on_text(std::string_view text, const std::string& database, const Settings& settings) {
  row_.sql = text.substr(0, QueryLogRow::kMaxTextBytes);
  row_.database = database;
  adopt(settings);
}

void StatementRecorder::on_parsed(const ast::Statement& statement) {
  row_.kind = kind_of(statement);
  const auto* insert = statement.as<ast::Insert>();
  if (insert && insert->data_offset) row_.sql.resize(std::min(row_.sql.size(), *insert->data_offset));
  for (const ast::TableName& name : tables_defined_by(statement)) {
    row_.tables.emplace(name.database.empty() ? row_.database : name.database, name.table);
  }
}

void StatementRecorder::on_shard_part(const std::string& initial_query_id, bool writes) {
  row_.initial_query_id = initial_query_id;
  row_.kind = writes ? kInsert : kSelect;
}

void StatementRecorder::on_admitted(const Process& process, const Settings& settings) {
  row_.sql = process.sql;
  execution_ = process.execution;
  memory_ = process.memory;
  adopt(settings);
}

void StatementRecorder::adopt(const Settings& settings) {
  is_logged_ = log_.is_on() && settings.log_queries;
  if (is_logged_) row_.settings = changed_settings(settings);
}

void StatementRecorder::on_started() {
  if (!std::exchange(has_started_, true) && is_logged_) log_.add(row_);
}

void StatementRecorder::finish(uint64_t result_rows, uint64_t result_bytes) {
  on_started();
  row_.written_rows = execution_->progress().written_rows;
  row_.written_bytes = execution_->progress().written_bytes;
  row_.result_rows = row_.kind == kInsert ? row_.written_rows : result_rows;
  row_.result_bytes = row_.kind == kInsert ? row_.written_bytes : result_bytes;
  end(Type::query_finish);
}

void StatementRecorder::fail(const Error& error) {
  if (!execution_) row_.sql = hide_secrets(trim(row_.sql));
  row_.error_code = static_cast<uint64_t>(error.code());
  row_.error_message = error.message();
  end(has_started_ ? Type::exception_while_processing : Type::exception_before_start);
}

void StatementRecorder::end(Type type) {
  row_.type = type;
  row_.elapsed_microseconds = to_microseconds(std::chrono::steady_clock::now() - began_);
  if (execution_) {
    row_.read_rows = execution_->progress().read_rows;
    row_.read_bytes = execution_->progress().read_bytes;
    row_.peak_memory = memory_->peak();
  }
  count(row_);
  if (is_logged_) log_.add(row_);
}

}  // namespace varve
