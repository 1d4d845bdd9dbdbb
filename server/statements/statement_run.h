// server/statements/statement_run.h: one client's statement, from its text to its formatted result.
//
// It knows nothing of HTTP. One thread constructs, runs and destroys it, and meanwhile that thread's memory is charged
// to the statement.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/io/stream.h"
#include "core/memory/budget.h"
#include "query/insert/insert.h"
#include "query/select.h"
#include "server/statements/external_table.h"
#include "server/statements/process_list.h"
#include "sql/ast/statement.h"
#include "sql/parser.h"

namespace varve {

class Backups;
class DistributedDdl;
class DropSweeper;
class ServerMemory;
class StatementRecorder;
struct Config;
struct Format;

// The parts of a server that statements use.
struct StatementServices {
  const Config& config;
  ThreadPool& pool;
  const ServerMemory& memory;
  Tables& tables;
  DistributedDdl& distributed_ddl;
  ProcessList& processes;

  // These have threads of their own, so the simulator does without them.
  Backups* backups = nullptr;
  DropSweeper* drop_sweeper = nullptr;
};

struct StatementRequest {
  std::string query_id;
  std::string user;
  std::shared_ptr<const Rights> rights;
  std::string database;
  Settings settings;
  std::string default_format;
  QueryParameters parameters;
  std::vector<ExternalTable> external_tables;
  uint64_t client_protocol_version = 0;
  Session& session;                       // Changed by SET and USE.
  InputStream& input;                     // The SQL, and then an INSERT's data.
  StatementRecorder* recorder = nullptr;  // Hears how far it gets. The caller tells it the outcome.

  // Gets the session's new settings, which it may refuse, and the parameters that it is to keep for the session.
  std::function<void(const Settings&, const QueryParameters&)> on_set;
};

class StatementRun {
 public:
  // Reads and parses the SQL, and refuses a write that readonly forbids.
  StatementRun(const StatementServices& services, StatementRequest request);

  const Process& process() const { return *process_; }
  const Settings& settings() const { return context_.settings; }

  bool is_write() const;

  // False if the statement only reads, only waits for something that goes on without it, or is a long copy.
  bool commits_work() const;

  // True for an INSERT whose input ends where its rows should begin.
  bool lacks_data() const;

  void run(OutputStream& output);

  // What is known so far. The format is set before the first byte is written, and only if there is a result.
  const Format* result_format() const { return result_format_; }
  uint64_t result_rows() const { return result_rows_; }
  const std::optional<InsertResult>& inserted() const { return inserted_; }

 private:
  ast::Statement parse() const;
  Settings statement_settings() const;
  Process new_process() const;
  FunctionContext function_context() const;
  std::optional<SelectResult> dispatch();
  void write_result(const SelectResult& result, OutputStream& output);

  const StatementServices& services_;
  const StatementRequest request_;
  const std::string text_;  // The start of the input: all the SQL, and perhaps some data.
  const Reservation parameter_room_;
  const ast::Statement statement_;
  const Settings settings_;
  const std::shared_ptr<const Process> process_;
  const BudgetScope budget_scope_;
  QueryContext context_;

  const Format* result_format_ = nullptr;
  uint64_t result_rows_ = 0;
  std::optional<InsertResult> inserted_;
};

}  // namespace varve
