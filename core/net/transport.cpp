#include "core/net/transport.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "core/error.h"
#include "core/net/tls.h"

namespace varve {
namespace {

constexpr size_t kMaxPiecesInWrite = 8;
constexpr size_t kRecordBytes = SSL3_RT_MAX_PLAIN_LENGTH;

[[noreturn]] void fail_broken(std::string_view cause) {
  throw Error(ErrorCode::NETWORK_ERROR, "The connection broke: {}", cause);
}

[[noreturn]] void fail_closed() { fail_broken("the other side closed it"); }

}  // namespace

Transport::Transport(int descriptor) : descriptor_(descriptor), tls_(nullptr, SSL_free) {
  const int on = 1;
  setsockopt(descriptor_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
}

Transport::~Transport() { close(descriptor_); }

std::string Transport::remote_host() const {
  sockaddr_storage storage{};
  auto* const address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof(storage);
  std::array<char, NI_MAXHOST> host{};
  const bool is_known = getpeername(descriptor_, address, &size) == 0 &&
                        getnameinfo(address, size, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST) == 0;
  return is_known ? host.data() : "an unknown address";
}

std::optional<bool> Transport::try_detect_tls() {
  char first = 0;
  const std::optional<size_t> bytes = plain_outcome(recv(descriptor_, &first, 1, MSG_DONTWAIT | MSG_PEEK), POLLIN);
  if (!bytes) return std::nullopt;
  if (*bytes == 0) fail_closed();
  return first == SSL3_RT_HANDSHAKE;
}

void Transport::start_tls(const TlsContext& context) {
  fcntl(descriptor_, F_SETFL, fcntl(descriptor_, F_GETFL) | O_NONBLOCK);
  tls_.reset(SSL_new(context.native()));
  if (!tls_ || SSL_set_fd(tls_.get(), descriptor_) != 1) fail_broken(take_openssl_failure());
}

void Transport::accept_tls(const TlsContext& context) {
  start_tls(context);
  SSL_set_accept_state(tls_.get());
}

void Transport::connect_tls(const TlsContext& context, const std::string& host) {
  start_tls(context);
  SSL_set_connect_state(tls_.get());
  SSL_set_verify(tls_.get(), SSL_VERIFY_PEER, nullptr);
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls_.get()), host.c_str()) == 1) return;
  // An empty name would turn the check off.
  if (host.empty() || SSL_set1_host(tls_.get(), host.c_str()) != 1) fail_broken("the host has no valid name");
  SSL_set_tlsext_host_name(tls_.get(), host.c_str());
}

bool Transport::try_handshake() {
  ERR_clear_error();
  const int outcome = SSL_do_handshake(tls_.get());
  if (const long verdict = SSL_get_verify_result(tls_.get()); verdict != X509_V_OK) {
    throw Error(ErrorCode::OPENSSL_ERROR, "Its certificate is refused: {}", X509_verify_cert_error_string(verdict));
  }
  const std::optional<size_t> done = tls_outcome(outcome);
  if (done == 0) fail_closed();
  return done.has_value();
}

std::optional<size_t> Transport::try_read(char* into, size_t capacity) {
  if (!tls_) return plain_outcome(recv(descriptor_, into, capacity, MSG_DONTWAIT), POLLIN);
  ERR_clear_error();
  return tls_outcome(SSL_read(tls_.get(), into, static_cast<int>(std::min(capacity, kRecordBytes))));
}

size_t Transport::try_write(std::span<const std::string_view> pieces) {
  if (tls_) return try_write_record(pieces);
  std::array<iovec, kMaxPiecesInWrite> vectors;
  const size_t count = std::min(pieces.size(), vectors.size());
  for (size_t i = 0; i < count; ++i) vectors[i] = {const_cast<char*>(pieces[i].data()), pieces[i].size()};
  const msghdr message{.msg_iov = vectors.data(), .msg_iovlen = count};
  return plain_outcome(sendmsg(descriptor_, &message, MSG_DONTWAIT | MSG_NOSIGNAL), POLLOUT).value_or(0);
}

// Gathers the pieces, so that a small response is one record and one packet.
size_t Transport::try_write_record(std::span<const std::string_view> pieces) {
  std::array<char, kRecordBytes> record;
  size_t size = 0;
  for (const std::string_view piece : pieces) size += piece.copy(record.data() + size, record.size() - size);
  ERR_clear_error();
  const std::optional<size_t> written = tls_outcome(SSL_write(tls_.get(), record.data(), static_cast<int>(size)));
  if (written == 0) fail_closed();
  return written.value_or(0);
}

std::optional<size_t> Transport::plain_outcome(ssize_t bytes, short event) {
  if (bytes >= 0) return bytes;
  if (errno != EAGAIN && errno != EINTR) fail_broken(std::strerror(errno));
  awaited_event_ = event;
  return std::nullopt;
}

std::optional<size_t> Transport::tls_outcome(int bytes) {
  const int system_error = errno;
  switch (SSL_get_error(tls_.get(), bytes)) {
    case SSL_ERROR_NONE: return bytes;
    case SSL_ERROR_ZERO_RETURN: return 0;
    case SSL_ERROR_WANT_READ: awaited_event_ = POLLIN; return std::nullopt;
    case SSL_ERROR_WANT_WRITE: awaited_event_ = POLLOUT; return std::nullopt;
    case SSL_ERROR_SYSCALL: fail_broken(std::strerror(system_error));
    default: fail_broken(take_openssl_failure());
  }
}

void Transport::close_for_writing() noexcept {
  if (tls_) SSL_shutdown(tls_.get());
  shutdown(descriptor_, SHUT_WR);
}

bool Transport::has_peer_closed() const {
  pollfd peer{.fd = descriptor_, .events = POLLRDHUP};
  return poll(&peer, 1, 0) > 0;
}

void Transport::interrupt(short event) const noexcept { shutdown(descriptor_, event == POLLIN ? SHUT_RD : SHUT_RDWR); }

}  // namespace varve
