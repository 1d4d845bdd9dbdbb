// core/net/tls.h: a node's certificate and key, and the authorities that it trusts. Thread-safe, and never changes.
#pragma once

#include <functional>
#include <memory>
#include <string>

struct ssl_ctx_st;

namespace varve {

class TlsContext {
 public:
  // Reads the PEM files, or throws with the one that is at fault. With no `ca`, the system's authorities are trusted.
  TlsContext(const std::string& certificate, const std::string& key, const std::string& ca);

  ssl_ctx_st* native() const { return context_.get(); }

 private:
  const std::unique_ptr<ssl_ctx_st, void (*)(ssl_ctx_st*)> context_;
};

// What a new connection is to use, which is null without TLS. Any thread may call it.
using TlsSource = std::function<std::shared_ptr<const TlsContext>()>;

// Why OpenSSL last failed on this thread. Forgets the failure.
std::string take_openssl_failure();

}  // namespace varve
