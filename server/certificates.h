// server/certificates.h: the files under `tls`, read at the start and again at every reload. Thread-safe.
//
// A connection keeps the certificate that it began with.
#pragma once

#include <memory>
#include <mutex>

#include "core/net/tls.h"

namespace varve {

class LiveConfig;
struct Config;

// Null without `tls`. Throws if one of the files cannot be used.
std::shared_ptr<const TlsContext> load_certificates(const Config& config);

class Certificates {
 public:
  explicit Certificates(LiveConfig& config);

  // It must not outlive this.
  TlsSource source() const;

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const TlsContext> current_;
};

}  // namespace varve
