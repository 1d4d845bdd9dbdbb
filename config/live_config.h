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

class ConfigFile;
struct Config;

class LiveConfig {
 public:
  // Puts what was prepared to use. Must not throw.
  using Adopt = std::function<void()>;
  // Does all that can fail, such as reading a certificate, and changes nothing. Throws to refuse the reload.
  using Prepare = std::function<Adopt(const Config& next)>;

  explicit LiveConfig(ConfigFile file);
  explicit LiveConfig(Config fixed);  // With no file, a reload has nothing to do.

  std::shared_ptr<const Config> current() const;

  // For a part that keeps state derived from the configuration. Others just call current() each time.
  // Requires: what `prepare` refers to lives until stop_reloading().
  void on_reload(Prepare prepare);

  // Reads the file and prepares every part. Only then does it publish the new snapshot and have each part adopt it.
  // Logs the outcome, and throws if it has changed nothing.
  void reload();

  // Waits for a reload that is under way, and refuses later ones.
  void stop_reloading();

 private:
  void replace(Config next);

  const std::shared_ptr<const ConfigFile> file_;  // May be null.

  std::mutex reload_mutex_;  // Guards the next two, and lets one reload run at a time.
  std::vector<Prepare> parts_;
  bool is_stopped_ = false;

  mutable std::mutex snapshot_mutex_;
  std::shared_ptr<const Config> snapshot_;
};

}  // namespace varve
