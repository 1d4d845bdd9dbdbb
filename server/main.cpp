// The varve program: finds the command that the command line names, and runs it.
#include <algorithm>
#include <future>

#include "client/client_command.h"
#include "core/error.h"
#include "core/version.h"
#include "migrate/diff/diff_command.h"
#include "migrate/dump/dump_command.h"
#include "migrate/load/load_command.h"
#include "server/hash_password_command.h"
#include "server/host.h"
#include "server/server_command.h"

// Read by jemalloc. Queries take and free large buffers all the time, so they are kept warm and on huge pages.
const char* malloc_conf =
    "background_thread:true,oversize_threshold:0,thp:always,metadata_thp:auto,dirty_decay_ms:5000";

namespace varve {
namespace {

constexpr int kUsageStatus = 2;

std::vector<Command> all_commands() {
  return {server_command(), client_command(), load_command(), dump_command(), diff_command(), hash_password_command()};
}

std::string overview(const std::vector<Command>& commands) {
  std::string usages;
  std::string summaries;
  for (const Command& command : commands) {
    usages += usage_line(command) + "\n       ";
    summaries += fmt::format("  {:14} {}\n", command.name, command.summary);
  }
  return fmt::format(
      "Usage: {}varve COMMAND --help\n       varve --version\n\n"
      "Varve is a replicated columnar analytics server that speaks ClickHouse's SQL over HTTP.\n\nCommands:\n{}",
      usages, summaries);
}

int succeed(std::string_view text) {
  fmt::print("{}", text);
  return EXIT_SUCCESS;
}

int refuse(std::string_view mistake, std::string_view usage) {
  fmt::print(stderr, "varve: {}\n\n{}", mistake, usage);
  return kUsageStatus;
}

int run_command(const Command& command, const std::vector<std::string>& words) {
  try {
    const Arguments arguments = parse_arguments(command, words);
    if (arguments.has("help")) return succeed(help_text(command));
    prepare_process();
    if (command.survives_hangup) hold_back_hangup();
    // On a new thread, for its large stack: every command parses SQL.
    return std::async(std::launch::async, command.run, arguments).get();
  } catch (const UsageError& mistake) {
    return refuse(mistake.what(),
                  fmt::format("Usage: {}\n'varve {} --help' lists the options.\n", usage_line(command), command.name));
  }
}

int run_program(const std::vector<std::string>& words) {
  const std::vector<Command> commands = all_commands();
  if (words.empty()) return refuse("a command is missing", overview(commands));
  const std::string& name = words.front();
  if (name == "--help" || name == "-h" || name == "help") return succeed(overview(commands));
  if (name == "--version") {
    return succeed(fmt::format("varve {} (speaks ClickHouse {})\n", VARVE_VERSION, kClickHouseVersion));
  }
  const auto command = std::ranges::find(commands, name, &Command::name);
  if (command == commands.end()) return refuse(fmt::format("there is no command '{}'", name), overview(commands));
  return run_command(*command, {words.begin() + 1, words.end()});
}

}  // namespace
}  // namespace varve

int main(int count, char** arguments) {  // NOLINT(bugprone-exception-escape): only a failure to print can escape.
  try {
    return varve::run_program({arguments + 1, arguments + count});
  } catch (...) {
    fmt::print(stderr, "varve: {}\n", varve::current_error().message());
    return EXIT_FAILURE;
  }
}
