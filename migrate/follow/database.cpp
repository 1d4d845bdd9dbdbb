#include "migrate/follow/database.h"

#include <thread>

#include "config/config.h"
#include "core/text/strings.h"
#include "migrate/follow/definitions.h"
#include "migrate/follow/source.h"
#include "migrate/follow/workplace.h"
#include "query/table/database.h"
#include "sql/ast/statement.h"
#include "sql/parser.h"
#include "sql/printer.h"

namespace varve::follow {
namespace {

using Command = ast::AlterDatabase::Kind;

// The threads of a follower, for as long as it exists.
class Workers {
 public:
  Workers(Options options, Ledger& ledger, const EngineResources& resources)
      : work_{std::move(options), ledger, Execution(resources.pool, resources.pool.size())} {
    for (void (*job)(Workplace&) : {follow_binlog, copy_tables, purge_deleted_rows}) {
      threads_.emplace_back([this, job, memory = resources.memory] {
        const BudgetScope budget(memory);
        try {
          job(work_);
        } catch (...) {
          if (!work_.cancellation.is_cancelled()) work_.ledger.set_error(kServerScope, current_error().message());
        }
      });
    }
  }
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  ~Workers() {
    work_.cancellation.cancel();
    work_.execution.cancel();
    for (std::thread& thread : threads_) thread.join();
  }

 private:
  Workplace work_;
  std::vector<std::thread> threads_;
};

// Compares names as they are written, so that no answer of DNS can widen the list.
void require_allowed_host(const mysql::Login& login, const Config& config) {
  const bool is_ipv6 = login.host.find(':') != std::string::npos;
  const std::string address = fmt::format("{}:{}", is_ipv6 ? '[' + login.host + ']' : login.host, login.port);
  const auto matches = [&](const std::string& entry) {
    return equals_ignoring_case(entry, login.host) || equals_ignoring_case(entry, address);
  };
  if (!config.allowed_hosts || std::ranges::any_of(*config.allowed_hosts, matches)) return;
  throw Error(ErrorCode::UNACCEPTABLE_URL, "{} is not among the configuration's allowed_hosts.", quote_string(address));
}

// Fails where the follower would. Returns the tables that it would copy.
std::vector<std::string> try_source(const Options& options, const Config& config) {
  require_allowed_host(options.login, config);
  mysql::Cancellation never;
  Source source(options, never);
  source.require_access();
  return source.wanted_tables();
}

// A statement stops the workers, changes the state alone, and starts them again.
class MySqlDatabase final : public Database {
 public:
  MySqlDatabase(const DatabaseToOpen& database, EngineResources resources, const LiveConfig& config)
      : resources_(std::move(resources)), config_(config), ledger_(database.tables, database.name) {}

  const Ledger& ledger() const { return ledger_; }

  void on_create(ast::Engine& engine, Transaction& record, const QueryContext& /*context*/) override {
    const Options options = read_options(engine);
    State state;
    for (const std::string& name : try_source(options, *config_.current())) state.set(name, {});
    ledger_.write_first_state(state, record);
    ledger_.write_password(take_password(engine), record);
  }

  void on_drop(Transaction& record) override { ledger_.erase(record); }

  void alter(const ast::AlterDatabase& statement, const QueryContext& context) override {
    if (statement.kind == Command::sync) return wait_until_current(ledger_, options_of(definition().engine), context);
    const std::lock_guard lock(mutex_);
    if (!is_loaded_) throw Error(ErrorCode::ABORTED, "The database is not running. {}", ledger_.error());
    workers_.reset();
    try {
      change(statement, context);
    } catch (...) {
      start_workers();
      throw;
    }
    start_workers();
  }

  void explain_missing(std::string_view table) const override { explain_unreadable(ledger_, table); }

  void start() override {
    const std::lock_guard lock(mutex_);
    try {
      ledger_.load();
      is_loaded_ = true;
      start_workers();
    } catch (...) {
      ledger_.set_error(kServerScope, current_error().message());
    }
  }

  void stop() override {
    const std::lock_guard lock(mutex_);
    is_loaded_ = false;
    workers_.reset();
  }

 private:
  ast::CreateDatabase definition() const {
    const std::shared_ptr<const TablesSnapshot> snapshot = ledger_.tables().snapshot();
    snapshot->require_database(ledger_.database());
    const std::string& text = snapshot->catalog().find_database(ledger_.database())->definition;
    return std::get<ast::CreateDatabase>(parse_statement(text).node);
  }

  Options options_of(const ast::Engine& engine) const {
    Options options = read_options(engine);
    options.login.password = ledger_.password();
    return options;
  }

  void start_workers() {
    ledger_.clear_errors();
    try {
      if (ledger_.state()->is_paused) return;
      Options options = options_of(definition().engine);
      require_allowed_host(options.login, *config_.current());
      workers_.emplace(std::move(options), ledger_, resources_);
    } catch (const Error& error) {
      ledger_.set_error(kServerScope, error.message());
    }
  }

  void change(const ast::AlterDatabase& statement, const QueryContext& context) {
    State state = *ledger_.state();
    ast::CreateDatabase create = definition();
    Transaction record = context.ddl_record;
    if (statement.kind == Command::pause || statement.kind == Command::resume) {
      state.is_paused = statement.kind == Command::pause;
    } else if (statement.kind == Command::modify_setting) {
      change_settings(create.engine, statement.engine.settings);
      const Options options = read_options(create.engine);
      std::erase_if(state.tables, [&](const auto& entry) { return !options.wants(entry.first); });
      state.needs_listing = true;
    } else if (statement.kind == Command::modify_engine) {
      ledger_.write_password(change_source(create.engine, statement.engine), record);
    } else if (statement.kind == Command::reload_table) {
      if (!state.find(statement.table)) context.snapshot->get({ledger_.database(), statement.table});
      state.copy_again(statement.table, "");
    } else {
      state.set(statement.table, table_to_attach(statement, context));
      want_table(create.engine, statement.table);
    }
    ledger_.commit(state, record, to_sql(ast::Statement{std::move(create)}));
  }

  // Returns the new password.
  std::string change_source(ast::Engine& engine, const ast::Engine& written) const {
    const std::string database = read_options(engine).database;
    engine.name = written.name;
    engine.arguments = written.arguments;
    const Options options = read_options(engine);
    if (options.database != database) {
      throw Error(ErrorCode::BAD_ARGUMENTS, "MODIFY ENGINE cannot change which database is followed. Create another.");
    }
    try_source(options, *config_.current());
    return take_password(engine);
  }

  FollowedTable table_to_attach(const ast::AlterDatabase& statement, const QueryContext& context) const {
    const mysql::Position position = mysql::Position::parse(statement.position);
    if (position.text().empty())
      throw Error(ErrorCode::BAD_ARGUMENTS, "AT needs the position at which the table was dumped.");
    const std::shared_ptr<const TablesSnapshot> now = ledger_.tables().snapshot();
    const QualifiedName from{context.database_of(statement.from), statement.from.table};
    now->get(from);
    const TableStatePtr loaded = now->catalog().find_table(from.database, from.table);
    if (!loaded) throw Error(ErrorCode::BAD_ARGUMENTS, "{} is a system table.", from.text());
    mysql::Table schema = mysql::parse_create_table(statement.source_definition);
    schema.name = statement.table;
    return adopt_table(std::move(schema), loaded->id, definition_from_text(*loaded->definition), position);
  }

  const EngineResources resources_;
  const LiveConfig& config_;
  Ledger ledger_;
  std::mutex mutex_;  // Held while workers start or stop, and while a statement has their place.
  bool is_loaded_ = false;
  std::optional<Workers> workers_;
};

}  // namespace

void register_engine(EngineRegistry& registry, const EngineResources& resources, const LiveConfig& config) {
  for (const std::string_view name : {kEngineName, kOlderEngineName}) {
    registry.add_database_engine(std::string(name), [resources, &config](const DatabaseToOpen& database) {
      return std::make_shared<MySqlDatabase>(database, resources, config);
    });
  }
}

std::vector<TableStatus> list_tables(const TablesSnapshot& snapshot) {
  std::vector<TableStatus> all;
  for (const std::string& name : snapshot.databases()) {
    const auto database = std::dynamic_pointer_cast<MySqlDatabase>(snapshot.engine_of(name));
    if (database) std::ranges::move(describe_tables(database->ledger()), std::back_inserter(all));
  }
  return all;
}

}  // namespace varve::follow
