#include "server/server_command.h"

#include <systemd/sd-daemon.h>

#include "core/time/time_zone.h"
#include "server/host.h"
#include "server/server.h"

namespace varve {
namespace {

int serve(const Arguments& arguments) {
  const std::optional<std::string> file = arguments.text("config");
  const Config config = file ? load_config(*file) : parse_config("", "");
  log::set_level(config.log_level);
  TimeZone::set_server(config.timezone);
  const Server server(config);
  sd_notify(0, "READY=1");
  wait_for_stop_signal();
  sd_notify(0, "STOPPING=1");
  log::info("Stopping once the running writes are finished");
  return EXIT_SUCCESS;
}

}  // namespace

Command server_command() {
  return {.name = "server",
          .synopsis = "[--config FILE]",
          .summary = "Run one node until SIGTERM or Ctrl-C.",
          .options = {{.name = "config",
                       .letter = 'c',
                       .value = "FILE",
                       .help = "The node's YAML configuration. Without it, the node serves http://127.0.0.1:8123 and "
                               "keeps its data in ./varve-data."}},
          .run = serve};
}

}  // namespace varve
