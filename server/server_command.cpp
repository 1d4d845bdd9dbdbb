#include "server/server_command.h"

#include <systemd/sd-daemon.h>

#include "config/config_file.h"
#include "config/live_config.h"
#include "core/error.h"
#include "core/time/time_zone.h"
#include "formats/input/value_limit.h"
#include "server/certificates.h"
#include "server/host.h"
#include "server/server.h"

namespace varve {
namespace {

int check_config(const std::optional<std::string>& path) {
  if (!path) throw UsageError("--check-config needs --config FILE");
  load_certificates(ConfigFile(*path).at_start());
  fmt::print("{} is valid.\n", *path);
  return EXIT_SUCCESS;
}

void reload_until_stopped(LiveConfig& config) {
  while (wait_for_signal() == Signal::reload) {
    try {
      config.reload();
    } catch (const Error&) {
      continue;  // It has logged why, and a signal has no sender to tell.
    }
  }
}

int serve(LiveConfig& config) try {
  log::set_format(config.current()->log_format);
  log::set_level(config.current()->log_level);
  config.on_reload([](const Config& next) { return [level = next.log_level] { log::set_level(level); }; });
  TimeZone::set_server(config.current()->timezone);
  set_max_value_size(config.current()->limits.max_value_size);

  const Server server(config);
  sd_notify(0, "READY=1");
  reload_until_stopped(config);
  sd_notify(0, "STOPPING=1");
  log::info("Stopping once the running writes are finished");
  return EXIT_SUCCESS;
} catch (...) {
  if (config.current()->log_format == log::Format::text) throw;
  log::error("{}", current_error().message());  // Whatever reads the log takes only JSON.
  return EXIT_FAILURE;
}

int run(const Arguments& arguments) {
  const std::optional<std::string> path = arguments.text("config");
  if (arguments.has("check-config")) return check_config(path);
  LiveConfig config = path ? LiveConfig(ConfigFile(*path)) : LiveConfig(parse_config("", ""));
  return serve(config);
}

}  // namespace

Command server_command() {
  return {.name = "server",
          .synopsis = "[--config FILE [--check-config]]",
          .summary = "Run one node until SIGTERM or Ctrl-C. SIGHUP reloads its configuration.",
          .options = {{.name = "config",
                       .letter = 'c',
                       .value = "FILE",
                       .help = "The node's YAML configuration. Without it, the node serves http://127.0.0.1:8123 and "
                               "keeps its data in ./varve-data."},
                      {.name = "check-config",
                       .help = "Only check that file, and exit with status 0 or 1. It opens no port and no data."}},
          .survives_hangup = true,
          .run = run};
}

}  // namespace varve
