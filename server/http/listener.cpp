#include "server/http/listener.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <list>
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

  void stop() {
    if (!thread_.joinable()) return;
    stop_.raise();
    asio::post(io_, [this] { acceptor_.close(); });
    thread_.join();
  }

 private:
  struct Client {
    std::unique_ptr<Connection> connection;
    std::thread thread;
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
    error_code ignored;
    socket.set_option(tcp::no_delay(true), ignored);  // NOLINT(bugprone-unused-return-value): also in `ignored`.
    auto connection = std::make_unique<Connection>(socket.release(), options_.idle_timeout, stop_);
    if (clients_.size() >= options_.max_connections) {
      return connection->refuse({ErrorCode::CANNOT_SCHEDULE_TASK,
                                 "The server already has {} connections. Retry later, or raise max_connections",
                                 clients_.size()});
    }
    const auto client = clients_.insert(clients_.end(), {.connection = std::move(connection)});
    try {
      client->thread = std::thread([this, client] {
        client->connection->serve(handler_);
        asio::post(io_, [this, client] {
          client->thread.join();
          clients_.erase(client);
        });
      });
    } catch (const std::system_error& failure) {
      client->connection->refuse({ErrorCode::CANNOT_SCHEDULE_TASK, "Cannot start a thread: {}", failure.what()});
      clients_.erase(client);
    }
  }

  // Its timer keeps the listener's thread alive until the last connection is over.
  void sweep() {
    if (stop_.is_raised() && clients_.empty()) return;
    if (!stop_.is_raised() && !is_accepting_) accept();
    for (const Client& client : clients_) client.connection->look_after();
    timer_.expires_after(kSweepInterval);
    timer_.async_wait([this](const error_code&) { sweep(); });
  }

  const ListenOptions options_;
  Handler handler_;
  StopSignal stop_;
  asio::io_context io_;
  tcp::acceptor acceptor_{io_};
  asio::steady_timer timer_{io_};
  bool is_accepting_ = false;
  std::list<Client> clients_;
  std::thread thread_;
};

Listener::Listener(ListenOptions options) : state_(std::make_unique<State>(std::move(options))) {}
Listener::~Listener() { state_->stop(); }  // NOLINT(bugprone-exception-escape): only for want of memory.

void Listener::start(Handler handler) { state_->start(std::move(handler)); }

}  // namespace varve::http
