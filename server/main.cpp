// The varve program: reads the command line and runs the command.
#include <systemd/sd-daemon.h>

#include <boost/program_options.hpp>
#include <future>

#include "core/error.h"
#include "core/time/time_zone.h"
#include "core/version.h"
#include "server/host.h"
#include "server/server.h"

// Read by jemalloc. Queries take and free large buffers all the time, so they are kept warm and on huge pages.
const char* malloc_conf =
    "background_thread:true,oversize_threshold:0,thp:always,metadata_thp:auto,dirty_decay_ms:5000";

namespace varve {
namespace {

namespace options = boost::program_options;

constexpr int kUsageStatus = 2;

constexpr std::string_view kUsage = R"(Usage: varve server [--config FILE]
       varve --help | --version

Varve is a replicated columnar analytics server that speaks ClickHouse's SQL over HTTP.

Commands:
  server               Run one node until SIGTERM or Ctrl-C.

Options:
  -c, --config FILE    The node's YAML configuration. Without it, the node serves
                       http://127.0.0.1:8123 and keeps its data in ./varve-data.
  -h, --help           Show this text.
      --version        Show the version.
)";

options::variables_map parse_command_line(int count, const char* const* arguments) {
  options::options_description known;
  known.add_options()("help,h", "")("version", "");
  known.add_options()("command", options::value<std::string>())("config,c", options::value<std::string>());
  options::positional_options_description positional;
  positional.add("command", 1);
  options::variables_map given;
  store(options::command_line_parser(count, arguments).options(known).positional(positional).run(), given);
  return given;
}

void serve(const Config& config) {
  log::set_level(config.log_level);
  TimeZone::set_server(config.timezone);
  const Server server(config);
  sd_notify(0, "READY=1");
  wait_for_stop_signal();
  sd_notify(0, "STOPPING=1");
  log::info("Stopping once the running writes are finished");
}

void run_command(const options::variables_map& given) {
  if (given.contains("help")) return fmt::print("{}", kUsage);
  if (given.contains("version")) {
    return fmt::print("varve {} (speaks ClickHouse {})\n", VARVE_VERSION, kClickHouseVersion);
  }
  if (!given.contains("command")) throw options::error("a command is missing");
  const auto& command = given["command"].as<std::string>();
  if (command != "server") throw options::error(fmt::format("there is no command '{}'", command));

  const Config config =
      given.contains("config") ? load_config(given["config"].as<std::string>()) : parse_config("", "");
  prepare_process();
  // On a new thread, for its large stack: loading the tables parses their SQL.
  std::async(std::launch::async, serve, config).get();
}

}  // namespace
}  // namespace varve

int main(int count, char** arguments) {  // NOLINT(bugprone-exception-escape): only a failure to print can escape.
  try {
    varve::run_command(varve::parse_command_line(count, arguments));
    return EXIT_SUCCESS;
  } catch (const boost::program_options::error& mistake) {
    fmt::print(stderr, "varve: {}\n\n{}", mistake.what(), varve::kUsage);
    return varve::kUsageStatus;
  } catch (...) {
    fmt::print(stderr, "varve: {}\n", varve::current_error().message());
    return EXIT_FAILURE;
  }
}
