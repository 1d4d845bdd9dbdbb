#include "client/client_command.h"

#include <bsd/readpassphrase.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "client/script.h"
#include "client/shell.h"
#include "client/standard_streams.h"
#include "config/settings.h"
#include "migrate/tool/environment.h"
#include "migrate/tool/stop.h"
#include "sql/set_changes.h"

namespace varve::client {
namespace {

constexpr uint64_t kDefaultPort = 8123;
constexpr size_t kLongestPassword = 1024;

constexpr const char* kDetails =
    R"(Any setting is an option too, as in --max_threads=2, and --param_NAME=VALUE gives {NAME:Type} its value.
--password with no value asks for it.

With no statements given, they are read from standard input: at a prompt if that is a terminal. Otherwise
standard input is the rows of an INSERT that has none:

  varve client --query 'INSERT INTO trips FORMAT CSV' < trips.csv

Exit status: 0 done, 1 a statement failed, 2 mistaken command, 130 stopped.)";

std::vector<Option> client_options() {
  std::vector<Option> options = {
      {"query", 'q', "SQL", "Run these statements and exit. May be given many times.", true},
      {"queries-file", 0, "FILE", "The same for the statements in a file.", true},
      {"database", 'd', "NAME", "The current database."},
      {"format", 'f', "NAME", "Of results. Default: PrettyCompact on a terminal, and otherwise TabSeparated."},
      {"vertical", 'E', "", "The same as --format Vertical."},
      {"time", 't', "", "In a script, print each statement's seconds on standard error."},
      {"progress", 0, "", "In a script, show progress on standard error."},
      {"ignore-error", 0, "", "In a script, go on after a statement fails. The exit status is still 1."},
      {"query_id", 0, "ID", "Names the statements in system.processes and the logs."},
      {"setting", 0, "NAME=VALUE", "The long form of --NAME=VALUE.", true},
      {"history_file", 0, "FILE", "Default: $VARVE_HISTORY_FILE, or ~/.varve_history."},
      {"multiquery", 'n', "", "Always on."},
      {"multiline", 'm', "", "Always on."},
      {"host", 'h', "HOST", "Default: 127.0.0.1. This and the next two are another way to give --url."},
      {"port", 0, "N", "The server's HTTP port. Default: 8123."},
      {"secure", 's', "", "Use TLS."}};
  std::ranges::move(server_options(), std::back_inserter(options));
  std::ranges::find(options, "user", &Option::name)->letter = 'u';
  options.push_back({"ask-password", 0, "", "Ask on the terminal. The prompt does so by itself if it needs one."});
  return options;
}

bool is_setting(std::string_view name) try {
  Settings().reset(name);
  return true;
} catch (const Error& error) {
  return error.code() != ErrorCode::UNKNOWN_SETTING;
}

// The name of the setting or query parameter that the word --NAME or --NAME=VALUE stands for.
std::optional<std::string> setting_of(const std::string& word) {
  if (!word.starts_with("--")) return std::nullopt;
  std::string name = word.substr(2, word.find('=') - 2);
  std::ranges::replace(name, '-', '_');
  return name.starts_with(kParameterPrefix) || is_setting(name) ? std::optional(name) : std::nullopt;
}

// Spells out the two habits of clickhouse-client that no list of options can describe.
std::vector<std::string> spell_out(const std::vector<std::string>& words) {
  std::vector<std::string> spelt;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    const bool is_last = i + 1 == words.size();
    if (const std::optional<std::string> name = setting_of(word)) {
      const size_t equals = word.find('=');
      if (equals == std::string::npos && is_last) throw UsageError(word + " needs a value");
      const std::string value = equals == std::string::npos ? words[++i] : word.substr(equals + 1);
      spelt.insert(spelt.end(), {"--setting", *name + '=' + value});
    } else if (word == "--password" && (is_last || words[i + 1].starts_with('-'))) {
      spelt.emplace_back("--ask-password");
    } else {
      spelt.push_back(word);
    }
  }
  return spelt;
}

ServerAddress read_address(Arguments arguments) {
  if (arguments.has("host") || arguments.has("port") || arguments.has("secure")) {
    if (arguments.has("url")) throw UsageError("give either --url, or --host, --port and --secure");
    const std::string host = arguments.text("host").value_or("127.0.0.1");
    const bool is_bare_ipv6 = std::ranges::count(host, ':') > 1 && !host.starts_with('[');
    arguments.options["url"] = {fmt::format("{}://{}:{}", arguments.has("secure") ? "https" : "http",
                                            is_bare_ipv6 ? '[' + host + ']' : host,
                                            arguments.number("port", 1, UINT16_MAX).value_or(kDefaultPort))};
  }
  return server_address(arguments);
}

// The URL's own parameters go into the session too. Sent with every request, they would undo USE and SET.
SessionStart read_session_start(const Arguments& arguments, std::map<std::string, std::string> given) {
  for (const std::string& assignment : arguments.all("setting")) {
    const size_t equals = assignment.find('=');
    if (equals == std::string::npos) throw UsageError(fmt::format("--setting takes NAME=VALUE, not '{}'", assignment));
    given[assignment.substr(0, equals)] = assignment.substr(equals + 1);
  }
  if (arguments.has("database")) given["database"] = *arguments.text("database");

  SessionStart start;
  for (const auto& [name, value] : given) {
    if (name == "database") {
      start.database = value;
    } else if (name.starts_with(kParameterPrefix)) {
      start.parameters[name.substr(kParameterPrefix.size())] = value;
    } else {
      start.settings[name] = value;
    }
  }
  return start;
}

std::string read_format(const Arguments& arguments) {
  if (arguments.has("vertical")) return "Vertical";
  return arguments.text("format").value_or(is_terminal(STDOUT_FILENO) ? "PrettyCompact" : "TabSeparated");
}

std::string read_history_path(const Arguments& arguments) {
  if (arguments.has("history_file")) return *arguments.text("history_file");
  if (const char* path = std::getenv("VARVE_HISTORY_FILE")) return path;
  const std::string home = environment_variable("HOME");
  return home.empty() ? "" : home + "/.varve_history";
}

std::string ask_password(const std::string& user) {
  std::array<char, kLongestPassword + 1> typed{};
  const std::string prompt = fmt::format("Password for {}: ", user);
  const bool has_answer = readpassphrase(prompt.c_str(), typed.data(), typed.size(), RPP_REQUIRE_TTY) != nullptr;
  check_stop();
  if (!has_answer) throw UsageError("there is no terminal to ask for the password. Set VARVE_PASSWORD");
  return typed.data();
}

// Asks for a password if the server wants one.
void sign_in(ServerAddress& address) {
  try {
    Client(address).execute("SELECT 1");
  } catch (const Error& error) {
    if (error.code() != ErrorCode::REQUIRED_PASSWORD) throw;
    address.password = ask_password(address.user);
    Client(address).execute("SELECT 1");
  }
  tell(fmt::format("Connected to {} as {}. End a statement with a semicolon, or type help.\n", address.url,
                   address.user));
}

int connect_and_run(const Arguments& arguments) {
  ServerAddress address = read_address(arguments);
  SessionStart start = read_session_start(arguments, std::exchange(address.parameters, {}));
  const ScriptOptions script{.queries = arguments.all("query"),
                             .files = arguments.all("queries-file"),
                             .shows_time = arguments.has("time"),
                             .ignores_errors = arguments.has("ignore-error")};
  const bool is_interactive = script.queries.empty() && script.files.empty() && is_terminal(STDIN_FILENO);
  const RunOptions options{
      .format = read_format(arguments),
      .query_id = arguments.text("query_id").value_or(""),
      .shows_progress = arguments.has("progress") || (is_interactive && is_terminal(STDERR_FILENO))};

  if (arguments.has("ask-password")) address.password = ask_password(address.user);
  if (is_interactive) sign_in(address);
  ServerSession session(address, std::move(start));
  if (!is_interactive) return run_scripts(session, options, script);
  run_shell(session, options, read_history_path(arguments));
  return is_stop_requested() ? kStoppedStatus : EXIT_SUCCESS;
}

int run(const Arguments& arguments) try {
  catch_stop_signals();
  return connect_and_run(arguments);
} catch (const Error& error) {
  tell(describe(error));
  const bool is_native_port = arguments.text("port") == "9000" || arguments.text("port") == "9440";
  if (is_native_port && error.code() == ErrorCode::NETWORK_ERROR) {
    tell("That is the port of ClickHouse's native protocol. Varve speaks HTTP, by default on 8123.");
  }
  return is_stop_requested() ? kStoppedStatus : EXIT_FAILURE;
}

}  // namespace
}  // namespace varve::client

namespace varve {

Command client_command() {
  return {.name = "client",
          .synopsis = "[--query SQL] [OPTIONS]",
          .summary = "Runs statements on a server, at a prompt or from a script.",
          .details = client::kDetails,
          .options = client::client_options(),
          .spell_out = client::spell_out,
          .run = client::run};
}

}  // namespace varve
