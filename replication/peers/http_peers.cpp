// The only file of replication/ that uses Beast. Sockets belong to one I/O thread, and answers are posted to the loop.
#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <map>

#include "core/error.h"
#include "core/text/strings.h"
#include "replication/async/event.h"
#include "replication/peers/peers.h"

namespace varve {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr size_t kMaxIdleConnectionsPerPeer = 8;
constexpr size_t kMaxAnswerBytes = size_t{256} << 20;
constexpr size_t kReadBufferBytes = 65536;

using IdleConnections = std::map<std::string, std::vector<tcp::socket>>;

// One request and its answer. The handler that is pending keeps it alive.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  struct Request {
    std::string address;
    std::string bytes;  // With the HTTP header.
    std::chrono::milliseconds patience;
  };

  Exchange(asio::thread_pool& io, IdleConnections& idle, Executor& loop, Request request)
      : idle_(idle), loop_(loop), request_(std::move(request)), resolver_(io), socket_(io), timer_(io) {}

  const Future<std::string>& answer() const { return answer_; }

  void start() {
    std::vector<tcp::socket>& idle = idle_[request_.address];
    reused_ = !idle.empty();
    if (!reused_) return resolve();
    socket_ = std::move(idle.back());
    idle.pop_back();
    write();
  }

 private:
  // A handler that goes on with `step` after a success, and gives the peer its full patience for the operation.
  template <typename Result>
  auto then(void (Exchange::*step)(Result)) {
    timer_.expires_after(request_.patience);
    timer_.async_wait([self = shared_from_this()](error_code cancelled) {
      if (!cancelled) self->fail(fmt::format("it was silent for {} ms", self->request_.patience.count()));
    });
    return [self = shared_from_this(), step](error_code error, Result result) {
      if (self->finished_) return;
      if (error) return self->retry_or_fail(error);
      ((*self).*step)(std::move(result));
    };
  }

  void resolve() {
    const size_t colon = request_.address.rfind(':');
    std::string host = request_.address.substr(0, colon);
    if (host.starts_with('[')) host = host.substr(1, host.size() - 2);
    resolver_.async_resolve(host, request_.address.substr(colon + 1), then(&Exchange::connect));
  }

  void connect(const tcp::resolver::results_type& endpoints) {
    asio::async_connect(socket_, endpoints, then(&Exchange::on_connected));
  }

  void on_connected(const tcp::endpoint& /*peer*/) {
    error_code error;
    if (socket_.set_option(tcp::no_delay(true), error)) return fail(error.message());
    write();
  }

  void write() { socket_.async_write_some(asio::buffer(request_.bytes) + written_, then(&Exchange::on_written)); }

  void on_written(size_t bytes) {
    written_ += bytes;
    if (written_ < request_.bytes.size()) return write();
    parser_.emplace();
    parser_->body_limit(kMaxAnswerBytes);
    parser_->eager(true);
    buffer_.clear();
    buffer_.reserve(kReadBufferBytes);
    on_read(0);
  }

  void on_read(size_t /*bytes*/) {
    if (!parser_->is_done()) return http::async_read_some(socket_, buffer_, *parser_, then(&Exchange::on_read));
    http::response<http::string_body> response = parser_->release();
    if (response.result() != http::status::ok) {
      return fail(fmt::format("it answered {}: {}", response.result_int(), trim(response.body())));
    }
    std::vector<tcp::socket>& idle = idle_[request_.address];
    if (response.keep_alive() && idle.size() < kMaxIdleConnectionsPerPeer) idle.push_back(std::move(socket_));
    finish();
    loop_.post([answer = answer_, body = std::move(response.body())]() mutable { answer.set_value(std::move(body)); });
  }

  // The peer may have closed a connection while it lay idle.
  void retry_or_fail(error_code error) {
    if (!std::exchange(reused_, false)) return fail(error.message());
    written_ = 0;
    resolve();
  }

  void fail(std::string_view reason) {
    if (finished_) return;
    finish();
    if (reason.ends_with('.')) reason.remove_suffix(1);
    const Error error(ErrorCode::NETWORK_ERROR, "The request to the peer at {} failed: {}.", request_.address, reason);
    loop_.post([answer = answer_, failure = std::make_exception_ptr(error)] { answer.set_failure(failure); });
  }

  void finish() {
    finished_ = true;
    timer_.cancel();
    resolver_.cancel();
    socket_ = tcp::socket(timer_.get_executor());
  }

  IdleConnections& idle_;
  Executor& loop_;
  const Request request_;
  const Future<std::string> answer_;
  tcp::resolver resolver_;
  tcp::socket socket_;
  asio::steady_timer timer_;
  boost::beast::flat_buffer buffer_;
  std::optional<http::response_parser<http::string_body>> parser_;
  size_t written_ = 0;
  bool reused_ = false;
  bool finished_ = false;
};

class HttpPeers final : public Peers {
 public:
  HttpPeers(Runtime& runtime, std::string cluster_secret) : loop_(*runtime.loop), secret_(std::move(cluster_secret)) {}

  ~HttpPeers() override {
    io_.stop();
    io_.join();
  }

  Task<std::string> call(std::string address, std::string request, std::chrono::milliseconds patience) override {
    request.insert(0,
                   fmt::format("POST {} HTTP/1.1\r\nHost: {}\r\nAuthorization: Bearer {}\r\nContent-Length: {}\r\n\r\n",
                               kPeerEndpoint, address, secret_, request.size()));
    Exchange::Request whole{std::move(address), std::move(request), patience};
    const auto exchange = std::make_shared<Exchange>(io_, idle_, loop_, std::move(whole));
    const Future<std::string> answer = exchange->answer();
    asio::post(io_, [exchange] { exchange->start(); });
    co_return co_await answer.get();
  }

 private:
  Executor& loop_;
  const std::string secret_;
  asio::thread_pool io_{1};
  IdleConnections idle_;
};

}  // namespace

std::unique_ptr<Peers> make_http_peers(Runtime& runtime, std::string cluster_secret) {
  return std::make_unique<HttpPeers>(runtime, std::move(cluster_secret));
}

}  // namespace varve
