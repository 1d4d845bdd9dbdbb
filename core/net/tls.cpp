#include "core/net/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <cstring>

#include "core/error.h"

namespace varve {
namespace {

// For TLS 1.2: forward secrecy and authenticated encryption, as every suite of TLS 1.3 has.
constexpr const char* kCiphers = "ECDHE+AESGCM:ECDHE+CHACHA20";

// OpenSSL would otherwise ask at the terminal.
int give_no_passphrase(char* /*into*/, int /*capacity*/, int /*is_writing*/, void* /*unused*/) { return -1; }

void set_rules(SSL_CTX* context) {
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_cipher_list(context, kCiphers);
  // Many clients close without a word. The framing above TLS notices what was cut off.
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  SSL_CTX_set_read_ahead(context, 1);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);  // Tickets resume sessions, and take no memory here.
  SSL_CTX_set_default_passwd_cb(context, give_no_passphrase);
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);  // `ca` need not be a root.
}

void require_loaded(int outcome, std::string_view key, const std::string& path, std::string_view wanted) {
  if (outcome == 1) return;
  throw Error(ErrorCode::OPENSSL_ERROR, "Cannot use {} as 'tls.{}': {}. It must be a readable PEM file with {}.", path,
              key, take_openssl_failure(), wanted);
}

}  // namespace

TlsContext::TlsContext(const std::string& certificate, const std::string& key, const std::string& ca)
    : context_(SSL_CTX_new(TLS_method()), SSL_CTX_free) {
  SSL_CTX* const context = context_.get();
  if (!context) throw Error(ErrorCode::OPENSSL_ERROR, "OpenSSL failed to start: {}.", take_openssl_failure());
  set_rules(context);
  ERR_clear_error();

  require_loaded(SSL_CTX_use_certificate_chain_file(context, certificate.c_str()), "certificate", certificate,
                 "this node's certificate");
  constexpr std::string_view kWantedKey = "the private key of 'tls.certificate', and no passphrase";
  require_loaded(SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM), "key", key, kWantedKey);
  require_loaded(SSL_CTX_check_private_key(context), "key", key, kWantedKey);
  if (ca.empty()) {
    SSL_CTX_set_default_verify_paths(context);
  } else {
    require_loaded(SSL_CTX_load_verify_file(context, ca.c_str()), "ca", ca, "the certificates of authorities");
  }
}

std::string take_openssl_failure() {
  const unsigned long first = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(first)) return std::strerror(ERR_GET_REASON(first));
  const char* reason = ERR_reason_error_string(first);
  return reason ? reason : "no reason is given";
}

}  // namespace varve
