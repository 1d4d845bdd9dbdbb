#include "config/live_config.h"

#include "config/config_file.h"
#include "core/error.h"
#include "core/log.h"
#include "core/text/strings.h"

namespace varve {

LiveConfig::LiveConfig(ConfigFile file)
    : file_(std::make_shared<const ConfigFile>(std::move(file))),
      snapshot_(std::make_shared<const Config>(file_->at_start())) {}

LiveConfig::LiveConfig(Config fixed) : snapshot_(std::make_shared<const Config>(std::move(fixed))) {}

std::shared_ptr<const Config> LiveConfig::current() const {
  const std::lock_guard lock(snapshot_mutex_);
  return snapshot_;
}

void LiveConfig::on_reload(Prepare prepare) {
  const std::lock_guard lock(reload_mutex_);
  parts_.push_back(std::move(prepare));
}

void LiveConfig::reload() {
  const std::lock_guard lock(reload_mutex_);
  if (is_stopped_)
    throw Error(ErrorCode::ABORTED, "The server is stopping, and reads its configuration when it starts.");
  if (!file_) return log::info("There is nothing to reload: the server was started without --config.");
  try {
    ConfigFile::Reread reread = file_->reread();
    replace(std::move(reread.config));
    log::info("Reloaded {}.", file_->path());
    if (reread.need_restart.empty()) return;
    log::warning("These keys of {} have changed, and take effect only after a restart: {}.", file_->path(),
                 join(reread.need_restart, ", "));
  } catch (...) {
    // Always this code, because the DDL queue would take a missing file for a passing fault and wait for it.
    const std::string message = "The configuration was not reloaded, and stays as it was. " + current_error().message();
    log::error("{}", message);
    throw Error(ErrorCode::INVALID_CONFIG_PARAMETER, "{}", message);
  }
}

void LiveConfig::stop_reloading() {
  const std::lock_guard lock(reload_mutex_);
  is_stopped_ = true;
}

void LiveConfig::replace(Config next) {
  const auto snapshot = std::make_shared<const Config>(std::move(next));
  std::vector<Adopt> adoptions;
  adoptions.reserve(parts_.size());
  for (const Prepare& prepare : parts_) adoptions.push_back(prepare(*snapshot));

  {
    const std::lock_guard lock(snapshot_mutex_);
    snapshot_ = snapshot;
  }
  for (const Adopt& adopt : adoptions) adopt();
}

}  // namespace varve
