#include "replication/peers/network/dial.h"

#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cstring>
#include <future>
#include <thread>

#include "core/run/execution.h"
#include "core/text/strings.h"
#include "replication/peers/network/link.h"

namespace varve::peer {
namespace {

using std::chrono::steady_clock;
using Endpoints = std::shared_ptr<const addrinfo>;

constexpr std::string_view kUpgraded = "HTTP/1.1 101 ";
constexpr std::string_view kHeadEnd = "\r\n\r\n";
constexpr size_t kMaxReplyBytes = 2048;

[[noreturn]] void fail(std::string_view cause) { throw Error(ErrorCode::NETWORK_ERROR, "{}", cause); }

Endpoints look_up(const std::string& host, const std::string& port, int flags) {
  const addrinfo hints{.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), port.c_str(), &hints, &found) != 0) return nullptr;
  return {found, freeaddrinfo};
}

// "::1" of "[::1]:9009".
std::string host_of(const std::string& address) {
  const std::string host = address.substr(0, address.rfind(':'));
  return host.starts_with('[') ? host.substr(1, host.size() - 2) : host;
}

// The text comes from someone who has proved nothing, and goes into logs.
std::string describe_refusal(std::string_view reply) {
  const size_t head_end = reply.find(kHeadEnd);
  if (!reply.starts_with("HTTP/") || head_end == std::string_view::npos) return "It does not answer as a fetch port";
  const bool wants_secret_itself = reply.find("WWW-Authenticate: Bearer") < head_end;
  if (wants_secret_itself) return "It runs Varve 0.1.0, which wants the cluster secret itself. Upgrade it";
  return "It answered " + quote_string(trim(reply.substr(head_end)));
}

class Dialer {
 public:
  Dialer(const std::string& address, const CallOptions& options) : address_(address), options_(options) {}

  Dialed dial(std::string_view secret, const TlsContext* tls) {
    connect(resolve());
    if (tls) secure(*tls);
    upgrade();
    const Response response = respond_to(read(kChallengeBytes), secret);
    write(response.bytes);
    if (!response.accepts(read(kVerdictBytes))) fail("It has another 'cluster_secret'. Give every node the same one");
    return {std::move(transport_), response.keys};
  }

 private:
  // The system's resolver cannot be interrupted, so it gets a thread that nobody has to wait for.
  Endpoints resolve() const {
    const std::string host = host_of(address_);
    const std::string port = address_.substr(address_.rfind(':') + 1);
    if (Endpoints numeric = look_up(host, port, AI_NUMERICHOST)) return numeric;

    std::packaged_task<Endpoints()> task([host, port] { return look_up(host, port, 0); });
    std::future<Endpoints> result = task.get_future();
    std::thread(std::move(task)).detach();
    wait_until([&] { return result.wait_for(kTick) == std::future_status::ready; });
    Endpoints found = result.get();
    if (!found) fail("Its name cannot be resolved");
    return found;
  }

  void connect(const Endpoints& endpoints) {
    for (const addrinfo* endpoint = endpoints.get();; endpoint = endpoint->ai_next) {
      try {
        return connect_to(*endpoint);
      } catch (const Error&) {
        if (!endpoint->ai_next) throw;
      }
    }
  }

  void connect_to(const addrinfo& endpoint) {
    const int descriptor = socket(endpoint.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (descriptor < 0) fail(std::strerror(errno));
    transport_ = std::make_unique<Transport>(descriptor);
    if (::connect(descriptor, endpoint.ai_addr, endpoint.ai_addrlen) == 0) return;
    if (errno != EINPROGRESS) fail(std::strerror(errno));
    wait_for(POLLOUT);
    int outcome = 0;
    socklen_t size = sizeof(outcome);
    getsockopt(descriptor, SOL_SOCKET, SO_ERROR, &outcome, &size);
    if (outcome != 0) fail(std::strerror(outcome));
  }

  void secure(const TlsContext& tls) {
    transport_->connect_tls(tls, host_of(address_));
    try {
      while (!transport_->try_handshake()) wait_for(transport_->awaited_event());
    } catch (const Error& error) {
      const bool is_refused = error.code() == ErrorCode::OPENSSL_ERROR;
      fail(error.message() + (is_refused ? ". It must be signed by 'tls.ca', and name the host of its 'advertise'"
                                         : ", in the TLS handshake. Check that it runs, and has 'tls' too"));
    }
  }

  // With "close", a refusal ends where the connection does.
  void upgrade() {
    write(fmt::format("GET / HTTP/1.1\r\nHost: {}\r\nConnection: Upgrade, close\r\nUpgrade: {}\r\n\r\n", address_,
                      kProtocol));
    while (!unread_.starts_with(kUpgraded) || unread_.find(kHeadEnd) == std::string::npos) {
      if (unread_.size() > kMaxReplyBytes || !read_more()) fail(describe_refusal(unread_));
    }
    unread_.erase(0, unread_.find(kHeadEnd) + kHeadEnd.size());
  }

  std::string read(size_t count) {
    while (unread_.size() < count) {
      if (!read_more()) fail("It hung up");
    }
    std::string bytes = unread_.substr(0, count);
    unread_.erase(0, count);
    return bytes;
  }

  // False at the end.
  bool read_more() {
    std::array<char, kMaxReplyBytes> buffer;
    while (true) {
      if (const std::optional<size_t> bytes = transport_->try_read(buffer.data(), buffer.size())) {
        unread_.append(buffer.data(), *bytes);
        return *bytes > 0;
      }
      wait_for(transport_->awaited_event());
    }
  }

  void write(std::string_view bytes) {
    while (!bytes.empty()) {
      const size_t written = transport_->try_write({&bytes, 1});
      if (written == 0) wait_for(transport_->awaited_event());
      bytes.remove_prefix(written);
    }
  }

  void wait_for(short event) const {
    pollfd socket{.fd = transport_->descriptor(), .events = event};
    wait_until([&] { return poll(&socket, 1, kTick.count()) > 0; });
  }

  void wait_until(const std::function<bool()>& is_ready_within_tick) const {
    const auto deadline = steady_clock::now() + options_.patience;
    while (true) {
      if (options_.execution) options_.execution->check();
      if (is_ready_within_tick()) return;
      if (steady_clock::now() > deadline) fail(fmt::format("It was silent for {} ms", options_.patience.count()));
    }
  }

  const std::string& address_;
  const CallOptions& options_;
  std::unique_ptr<Transport> transport_;
  std::string unread_;
};

}  // namespace

Dialed dial(const std::string& address, std::string_view secret, const TlsContext* tls, const CallOptions& options) {
  try {
    return Dialer(address, options).dial(secret, tls);
  } catch (...) {
    if (options.execution) options.execution->check();  // A cancellation is not the peer's fault.
    throw request_failure(address, current_error().message());
  }
}

}  // namespace varve::peer
