#include "config/live_config.h"

#include "config/config.h"

namespace varve {

LiveConfig::LiveConfig(Config initial) : snapshot_(std::make_shared<const Config>(std::move(initial))) {}

std::shared_ptr<const Config> LiveConfig::current() const {
  const std::lock_guard lock(snapshot_mutex_);
  return snapshot_;
}

void LiveConfig::on_reload(Prepare prepare) {
  const std::lock_guard lock(reload_mutex_);
  parts_.push_back(std::move(prepare));
}

void LiveConfig::replace(Config next) {
  const std::lock_guard lock(reload_mutex_);
  const auto snapshot = std::make_shared<const Config>(std::move(next));

  std::vector<Adopt> adoptions;
  adoptions.reserve(parts_.size());
  for (const Prepare& prepare : parts_) adoptions.push_back(prepare(*snapshot));

  {
    const std::lock_guard publishing(snapshot_mutex_);
    snapshot_ = snapshot;
  }
  for (const Adopt& adopt : adoptions) adopt();
}

}  // namespace varve
