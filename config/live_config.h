// config/live_config.h: the configuration that is in force, which a reload replaces as a whole or not at all.
//
// Only the keys that config/config_file.cpp lists as reloadable ever differ from one snapshot to the next.
//
// Thread-safe. A snapshot never changes, so a statement that keeps one sees a single version from start to end.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace varve {

struct Config;

class LiveConfig {
 public:
  // Puts what was prepared to use. Must not throw.
  using Adopt = std::function<void()>;
  // Does all that can fail, such as reading a certificate, and changes nothing. Throws to refuse the reload.
  using Prepare = std::function<Adopt(const Config& next)>;

  explicit LiveConfig(Config initial);

  std::shared_ptr<const Config> current() const;

  // For a part that keeps state derived from the configuration. Others just call current() each time.
  // Requires: what `prepare` refers to outlives the last call of replace().
  void on_reload(Prepare prepare);

  // Prepares every part, and only then publishes `next` and has each part adopt it. Throws what a part throws.
  void replace(Config next);

 private:
  std::mutex reload_mutex_;  // Guards parts_, and lets one reload run at a time.
  std::vector<Prepare> parts_;

  mutable std::mutex snapshot_mutex_;
  std::shared_ptr<const Config> snapshot_;
};

}  // namespace varve
