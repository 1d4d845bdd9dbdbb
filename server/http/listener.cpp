#include "server/http/listener.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <deque>
#include <list>
#include <map>
#include <thread>

#include "core/log.h"
#include "server/http/connection.h"

namespace varve::http {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

// Looking for hang-ups on a timer, and not by an event for each request, costs short requests nothing.
constexpr std::chrono::milliseconds kSweepInterval{50};

// The stall after which a client may lose its place. Between requests that costs it only a new connection.
constexpr std::chrono::milliseconds kIdleGrace{200};
constexpr std::chrono::seconds kRequestGrace{2};

// How long a new client waits for a place, and how many do. It is longer than kIdleGrace.
constexpr std::chrono::milliseconds kLongestQueueing{300};
constexpr size_t kMaxQueued = 256;

// A refusal takes a thread, to speak TLS and to let the client finish sending. Beyond so many, it does neither.
constexpr size_t kMaxRefusing = 64;

bool has_used_up_grace(const Stall& stall) { return stall.time >= (stall.is_in_request ? kRequestGrace : kIdleGrace); }

bool goes_before(const Stall& left, const Stall& right) {
  return left.is_in_request == right.is_in_request ? left.time > right.time : right.is_in_request;
}

Error listen_error(const ListenOptions& options, const error_code& failure) {
  const std::string remedy = failure == asio::error::address_in_use
                                 ? fmt::format("Stop the program that has this port, or change '{}'", options.port_key)
                                 : fmt::format("Check 'listen' and '{}'", options.port_key);
  return {ErrorCode::NETWORK_ERROR, "Cannot listen on {}:{}: {}. {} in the configuration.",
          options.address,          options.port,
          failure.message(),        remedy};
}

}  // namespace

// Between start() and stop(), only the listener's own thread touches it.
class Listener::State {
 public:
  explicit State(ListenOptions options) : options_(std::move(options)) {
    try {
      const auto endpoints = tcp::resolver(io_).resolve(options_.address, std::to_string(options_.port));
      acceptor_ = tcp::acceptor(io_, endpoints.begin()->endpoint());
      port_ = acceptor_.local_endpoint().port();
    } catch (const boost::system::system_error& failure) {
      throw listen_error(options_, failure.code());
    }
  }

  void start(Handler handler) {
    handler_ = std::move(handler);
    accept();
    sweep();
    thread_ = std::thread([this] { io_.run(); });
  }

  uint16_t port() const { return port_; }

  void stop() {
    if (!thread_.joinable()) return;
    stop_.raise();
    asio::post(io_, [this] { acceptor_.close(); });
    thread_.join();
  }

 private:
  enum class Standing { seated, evicted, refused };

  struct Client {
    std::unique_ptr<Connection> connection;
    Standing standing;
    std::thread thread;
  };

  struct Newcomer {
    std::unique_ptr<Connection> connection;
    Socket::Deadline deadline;
  };

  void accept() {
    is_accepting_ = true;
    acceptor_.async_accept([this](const error_code& failure, tcp::socket socket) {
      is_accepting_ = false;
      if (stop_.is_raised()) return;
      // Such a failure, as for want of descriptors, tends to last. The next sweep tries again.
      if (failure) return log::warning("Cannot accept on port {}: {}", options_.port, failure.message());
      admit(std::move(socket));
      accept();
    });
  }

  void admit(tcp::socket socket) {
    queue_.push_back({std::make_unique<Connection>(socket.release(), options_, stop_),
                      std::chrono::steady_clock::now() + kLongestQueueing});
    seat_newcomers();
  }

  void seat_newcomers() {
    for (; !queue_.empty(); queue_.pop_front()) {
      Newcomer& first = queue_.front();
      if (counts_[Standing::seated] < options_.max_connections || evict_slowest()) {
        run(std::move(first.connection), Standing::seated);
      } else if (queue_.size() <= kMaxQueued && std::chrono::steady_clock::now() < first.deadline) {
        return;
      } else if (counts_[Standing::refused] < kMaxRefusing) {
        run(std::move(first.connection), Standing::refused);
      } else {
        first.connection->refuse_at_once(no_place_);
      }
    }
  }

  void run(std::unique_ptr<Connection> connection, Standing standing) {
    const auto client = clients_.insert(clients_.end(), {.connection = std::move(connection), .standing = standing});
    try {
      client->thread = std::thread([this, client, standing] {
        if (standing == Standing::seated) {
          client->connection->serve(handler_);
        } else {
          client->connection->refuse(no_place_);
        }
        asio::post(io_, [this, client] { remove(client); });
      });
      ++counts_[standing];
    } catch (const std::system_error& failure) {
      client->connection->refuse_at_once(
          {ErrorCode::CANNOT_SCHEDULE_TASK, "Cannot start a thread: {}", failure.what()});
      clients_.erase(client);
    }
  }

  void remove(std::list<Client>::iterator client) {
    client->thread.join();
    --counts_[client->standing];
    clients_.erase(client);
    seat_newcomers();
  }

  bool evict_slowest() {
    Client* slowest = nullptr;
    Stall worst;
    for (Client& client : clients_) {
      const std::optional<Stall> stall = stall_of(client);
      if (!stall || !has_used_up_grace(*stall) || (slowest && !goes_before(*stall, worst))) continue;
      slowest = &client;
      worst = *stall;
    }
    return slowest && evict(*slowest, {ErrorCode::SOCKET_TIMEOUT,
                                       "The client was too slow to keep one of the server's {} connections, which were "
                                       "all taken. Retry, or raise max_connections",
                                       options_.max_connections});
  }

  void evict_tricklers() {
    for (Client& client : clients_) {
      const std::optional<Stall> stall = stall_of(client);
      if (!stall || !stall->is_in_request || stall->time < options_.idle_timeout) continue;
      evict(client, {ErrorCode::SOCKET_TIMEOUT,
                     "The client trickled for more than idle_timeout_ms ({}) while other statements waited for "
                     "memory. Send it faster, or raise max_server_memory",
                     options_.idle_timeout.count()});
    }
  }

  static std::optional<Stall> stall_of(const Client& client) {
    return client.standing == Standing::seated ? client.connection->stall() : std::nullopt;
  }

  bool evict(Client& client, const Error& reason) {
    if (!client.connection->evict(reason)) return false;
    --counts_[Standing::seated];
    ++counts_[Standing::evicted];
    client.standing = Standing::evicted;
    return true;
  }

  // Its timer keeps the listener's thread alive until the last connection is over.
  void sweep() {
    if (stop_.is_raised()) queue_.clear();
    if (stop_.is_raised() && clients_.empty()) return;
    if (!stop_.is_raised() && !is_accepting_) accept();
    for (const Client& client : clients_) client.connection->look_after();
    if (options_.is_memory_awaited()) evict_tricklers();
    seat_newcomers();
    timer_.expires_after(kSweepInterval);
    timer_.async_wait([this](const error_code&) { sweep(); });
  }

  const ListenOptions options_;
  const Error no_place_{ErrorCode::CANNOT_SCHEDULE_TASK,
                        "The server already has {} connections. Retry later, or raise max_connections",
                        options_.max_connections};
  Handler handler_;
  StopSignal stop_;
  asio::io_context io_;
  tcp::acceptor acceptor_{io_};
  uint16_t port_ = 0;
  asio::steady_timer timer_{io_};
  bool is_accepting_ = false;
  std::deque<Newcomer> queue_;
  std::list<Client> clients_;
  std::map<Standing, size_t> counts_;  // Of clients_.
  std::thread thread_;
};

Listener::Listener(ListenOptions options) : state_(std::make_unique<State>(std::move(options))) {}
Listener::~Listener() { state_->stop(); }  // NOLINT(bugprone-exception-escape): only for want of memory.

void Listener::start(Handler handler) { state_->start(std::move(handler)); }

uint16_t Listener::port() const { return state_->port(); }

}  // namespace varve::http
