#include "client/server_session.h"

#include "client/standard_streams.h"
#include "core/error.h"
#include "core/text/strings.h"
#include "migrate/tool/stop.h"
#include "sql/ast/statement.h"
#include "sql/parse/lexer.h"
#include "sql/set_changes.h"
#include "storage/catalog/random_id.h"

namespace varve::client {
namespace {

constexpr const char* kIdleSeconds = "3600";  // The most that a server allows.
constexpr std::chrono::milliseconds kLockedPause{20};

ServerAddress unlogged(ServerAddress address) {
  address.parameters["log_queries"] = "0";
  return address;
}

std::string set_statement(const std::map<std::string, std::string>& settings) {
  std::vector<std::string> changes;
  for (const auto& [name, value] : settings) {
    // readonly comes last, or it would forbid the others.
    changes.insert(name == "readonly" ? changes.end() : changes.begin(),
                   fmt::format("{} = {}", backquote_if_needed(name), quote_string(value)));
  }
  return "SET " + join(changes, ", ");
}

}  // namespace

ServerSession::ServerSession(const ServerAddress& address, SessionStart start)
    : client_(address),
      aside_(unlogged(address)),
      id_(RandomId::generate().text()),
      parameters_(std::move(start.parameters)),
      database_(std::move(start.database)) {
  if (!start.settings.empty()) set_statements_.push_back(set_statement(start.settings));
}

ServerSession::~ServerSession() {
  try {
    if (is_open_) aside_.send({.sql = "SELECT 1", .parameters = {{"session_id", id_}, {"close_session", "1"}}});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it expires anyway.
  }
}

void ServerSession::open() {
  for (const std::string& sql : set_statements_) send_when_free({.sql = sql});
  try {
    if (!database_.empty()) send_when_free({.sql = "USE " + backquote(database_)});
  } catch (const Error& error) {
    if (error.code() != ErrorCode::UNKNOWN_DATABASE) throw;
    // It was dropped. The statement at hand fails, and the prompt shows where the next one runs.
    database_.clear();
    is_open_ = true;
    throw;
  }
  is_open_ = !set_statements_.empty() || !database_.empty();
}

Reply ServerSession::send(const Request& request) {
  if (!is_open_) open();
  Reply reply;
  try {
    reply = send_when_free(request);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::SESSION_NOT_FOUND) throw;
    is_open_ = false;
    if (request.data) throw;  // Some of it may have been read.
    tell("The server had ended the session. USE and SET apply again, but temporary tables are gone.");
    open();
    reply = send_when_free(request);
  }
  is_open_ = true;
  remember(request.sql);
  return reply;
}

std::string_view ServerSession::database() const { return database_.empty() ? "default" : std::string_view(database_); }

// A statement that was cancelled holds the session until the server has noticed.
Reply ServerSession::send_when_free(Request request) {
  request.parameters.insert(
      {{"session_id", id_}, {"session_timeout", kIdleSeconds}, {"session_check", is_open_ ? "1" : "0"}});
  for (const auto& [name, value] : parameters_) request.parameters[std::string(kParameterPrefix) + name] = value;
  while (true) {
    try {
      return client_.send(request);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::SESSION_IS_LOCKED || request.data) throw;
    }
    sleep_unless_stopped(kLockedPause);
  }
}

void ServerSession::remember(const std::string& sql) {
  const std::string_view verb = sql::next_token(sql, 0, {}).text;
  if (equals_ignoring_case(verb, "SET")) {
    set_statements_.push_back(sql);
    // Those of the command line go with each request, and would hide the session's.
    const SetChanges changes(parse_statement(sql, {.parameters = &parameters_}).settings);
    for (const auto& [name, value] : changes.parameters) parameters_[name] = value;
  }
  if (equals_ignoring_case(verb, "USE")) {
    database_ = std::get<ast::Use>(parse_statement(sql, {.parameters = &parameters_}).node).database;
  }
}

}  // namespace varve::client
