#include "replication/peers/network/http_peer_network.h"

#include <condition_variable>
#include <map>
#include <set>
#include <thread>
#include <vector>

#include "core/log.h"
#include "core/text/strings.h"
#include "replication/peers/network/dial.h"
#include "replication/peers/network/link.h"

namespace varve {
namespace {

using peer::Link;
using std::chrono::steady_clock;

constexpr size_t kMaxIdleConnectionsPerPeer = 16;

// The caller's end.
struct Connection {
  Connection(const std::string& to, std::shared_ptr<const TlsContext> made_with, peer::Dialed dialed)
      : address(to),
        tls(std::move(made_with)),
        transport(std::move(dialed.transport)),
        link(Link::Side::caller, *transport, dialed.keys, to) {}

  const std::string address;
  const std::shared_ptr<const TlsContext> tls;
  const std::unique_ptr<Transport> transport;
  Link link;
  steady_clock::time_point idle_since;
};

// Thread-safe.
class IdleConnections {
 public:
  // The newest, so that those of a past burst expire. Not one that older certificates have let in.
  std::unique_ptr<Connection> take(const std::string& address, const TlsContext* tls) {
    const std::lock_guard lock(mutex_);
    for (auto& idle = by_address_[address]; !idle.empty();) {
      std::unique_ptr<Connection> connection = std::move(idle.back());
      idle.pop_back();
      if (connection->tls.get() == tls && connection->link.is_ready_for_call()) return connection;
    }
    return nullptr;
  }

  void keep(std::unique_ptr<Connection> connection) {
    connection->idle_since = steady_clock::now();
    const std::lock_guard lock(mutex_);
    auto& idle = by_address_[connection->address];
    if (idle.size() < kMaxIdleConnectionsPerPeer) idle.push_back(std::move(connection));
  }

  void expire() {
    const auto oldest = steady_clock::now() - peer::kCallerIdleTime;
    const std::lock_guard lock(mutex_);
    for (auto& [address, idle] : by_address_) {
      std::erase_if(idle, [&](const auto& connection) { return connection->idle_since < oldest; });
    }
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::vector<std::unique_ptr<Connection>>> by_address_;
};

// The links that are in a call. Thread-safe.
class BusyLinks {
 public:
  class Membership {
   public:
    Membership(BusyLinks& busy, Link& link) : busy_(busy), link_(link) {
      const std::lock_guard lock(busy_.mutex_);
      busy_.links_.insert(&link_);
    }
    Membership(const Membership&) = delete;
    Membership& operator=(const Membership&) = delete;
    ~Membership() {
      const std::lock_guard lock(busy_.mutex_);
      busy_.links_.erase(&link_);
    }

   private:
    BusyLinks& busy_;
    Link& link_;
  };

  void look_after() {
    const std::lock_guard lock(mutex_);
    for (Link* link : links_) link->look_after();
  }

 private:
  std::mutex mutex_;
  std::set<Link*> links_;
};

class Outgoing final : public OutgoingCall {
 public:
  Outgoing(std::unique_ptr<Connection> connection, IdleConnections& idle, BusyLinks& busy, std::string_view path,
           const CallOptions& options)
      : connection_(std::move(connection)), idle_(idle) {
    link().start_call(path, options);
    membership_.emplace(busy, link());
  }

  ~Outgoing() override {
    membership_.reset();
    if (link().is_ready_for_call()) idle_.keep(std::move(connection_));
  }

  void send(std::string_view message) override { link().send(message, false); }
  void send_last(std::string_view message) override { link().send(message, true); }
  std::optional<std::string> receive() override { return link().receive(); }
  void hang_up() noexcept override { link().hang_up(); }

  std::string ask(std::string_view request) {
    send_last(request);
    std::optional<std::string> answer = receive();
    if (!answer || receive()) throw peer::request_failure(connection_->address, "It did not give one answer");
    return *std::move(answer);
  }

  Link& link() const { return connection_->link; }

 private:
  std::unique_ptr<Connection> connection_;
  IdleConnections& idle_;
  std::optional<BusyLinks::Membership> membership_;
};

class Incoming final : public IncomingCall {
 public:
  Incoming(Link& link, const StopSignal& stop) : link_(link), stop_(stop) {}
  ~Incoming() override { link_.watch(nullptr); }

  void send(std::string_view message) override { link_.send(message, false); }
  void send_last(std::string_view message) override { link_.send(message, true); }
  std::optional<std::string> receive() override { return link_.receive(); }
  void watch(std::function<void()> cancel) override { link_.watch(std::move(cancel)); }
  void abandon_at_shutdown() override { link_.abandon_at(stop_); }

 private:
  Link& link_;
  const StopSignal& stop_;
};

}  // namespace

struct HttpPeerNetwork::State {
  const std::string secret;
  const TlsSource tls;
  std::map<std::string, PeerHandler> handlers;
  IdleConnections idle;
  BusyLinks busy;
  std::jthread keeper{[this](const std::stop_token& stop) { keep_watch(stop); }};

  void keep_watch(const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any never;
    while (!stop.stop_requested()) {
      busy.look_after();
      idle.expire();
      never.wait_for(lock, stop, peer::kTick, [] { return false; });
    }
  }

  std::unique_ptr<Connection> reuse(const std::string& address) { return idle.take(address, tls().get()); }

  std::unique_ptr<Connection> connect(const std::string& address, const CallOptions& options) const {
    const std::shared_ptr<const TlsContext> context = tls();
    return std::make_unique<Connection>(address, context, peer::dial(address, secret, context.get(), options));
  }

  // What the handler threw.
  std::optional<Error> handle(const std::string& path, Link& link, const StopSignal& stop) const {
    const auto handler = handlers.find(path);
    if (handler == handlers.end()) {
      return Error(ErrorCode::NO_SUCH_INTERSERVER_IO_ENDPOINT,
                   "The node does not serve {}. It may run an older release of Varve.", quote_string(path));
    }
    try {
      Incoming call(link, stop);
      handler->second(call);
      return std::nullopt;
    } catch (...) {
      Error error = current_error();
      log::debug("A call of {} failed: {}", path, error.message());
      return error;
    }
  }
};

HttpPeerNetwork::HttpPeerNetwork(std::string cluster_secret, TlsSource tls)
    : state_(std::make_unique<State>(std::move(cluster_secret), std::move(tls))) {}

HttpPeerNetwork::~HttpPeerNetwork() = default;

std::unique_ptr<OutgoingCall> HttpPeerNetwork::call(const std::string& address, std::string_view path,
                                                    const CallOptions& options) {
  std::unique_ptr<Connection> connection = state_->reuse(address);
  if (!connection) connection = state_->connect(address, options);
  return std::make_unique<Outgoing>(std::move(connection), state_->idle, state_->busy, path, options);
}

std::string HttpPeerNetwork::ask(const std::string& address, std::string_view path, std::string_view request,
                                 const CallOptions& options) {
  if (std::unique_ptr<Connection> kept = state_->reuse(address)) {
    Outgoing call(std::move(kept), state_->idle, state_->busy, path, options);
    try {
      return call.ask(request);
    } catch (const PeerFailure&) {
      if (!call.link().broke_unanswered()) throw;
    }
  }
  return Outgoing(state_->connect(address, options), state_->idle, state_->busy, path, options).ask(request);
}

void HttpPeerNetwork::route(std::string path, PeerHandler handler) {
  const bool is_new = state_->handlers.emplace(std::move(path), std::move(handler)).second;
  VARVE_ASSERT(is_new);
}

void HttpPeerNetwork::serve(Transport& transport, const peer::Keys& keys, const StopSignal& stop) {
  Link link(Link::Side::handler, transport, keys, transport.remote_host());
  while (const std::optional<std::string> path = link.await_call(stop)) {
    const BusyLinks::Membership membership(state_->busy, link);
    link.end_call(state_->handle(*path, link, stop));
  }
}

}  // namespace varve
