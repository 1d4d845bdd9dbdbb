#include "server/certificates.h"

#include "config/config.h"
#include "config/live_config.h"

namespace varve {

std::shared_ptr<const TlsContext> load_certificates(const Config& config) {
  if (!config.tls) return nullptr;
  return std::make_shared<const TlsContext>(config.tls->certificate, config.tls->key, config.tls->ca);
}

Certificates::Certificates(LiveConfig& config) : current_(load_certificates(*config.current())) {
  config.on_reload([this](const Config& next) -> LiveConfig::Adopt {
    return [this, loaded = load_certificates(next)] {
      const std::lock_guard lock(mutex_);
      current_ = loaded;
    };
  });
}

TlsSource Certificates::source() const {
  return [this] {
    const std::lock_guard lock(mutex_);
    return current_;
  };
}

}  // namespace varve
