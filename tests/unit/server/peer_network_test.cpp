#include <sys/socket.h>

#include <catch2/catch.hpp>
#include <future>
#include <thread>

#include "core/net/transport.h"
#include "core/run/execution.h"
#include "replication/peers/network/frames.h"
#include "replication/peers/network/http_peer_network.h"
#include "server/http/listener.h"
#include "server/ports/fetch_port.h"

namespace varve {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;

std::shared_ptr<const TlsContext> no_tls() { return nullptr; }

// A node that serves `handler` at "/test" on a free port of loopback, and calls itself.
struct Callee {
  explicit Callee(PeerHandler handler) {
    network.route("/test", std::move(handler));
    listener->start([this](http::Exchange& exchange) {
      ++connections;
      serve_peer(exchange, "sesame", network);
    });
  }

  std::unique_ptr<OutgoingCall> call(const CallOptions& options = {}) {
    return network.call(address, "/test", options);
  }

  HttpPeerNetwork network{"sesame", no_tls};
  std::atomic<int> connections = 0;
  std::unique_ptr<http::Listener> listener = std::make_unique<http::Listener>(http::ListenOptions{
      .address = "127.0.0.1",
      .max_connections = 8,
      .idle_timeout = 30s,
      .max_header_size = 4096,
      .tls = no_tls,
      .is_memory_awaited = [] { return false; },
  });
  const std::string address = fmt::format("127.0.0.1:{}", listener->port());
};

void echo(IncomingCall& call) {
  while (const std::optional<std::string> message = call.receive()) call.send(*message);
}

ErrorCode code_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.code();
  }
  throw std::logic_error("It did not fail");
}

// What a reader makes of `bytes`, up to the first frame that it refuses.
std::string accepted(std::string_view key, std::string_view bytes) {
  int ends[2];
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  Transport near(ends[0]);
  Transport far(ends[1]);
  near.try_write({&bytes, 1});
  peer::FrameReader reader(key);
  std::string payloads;
  try {
    while (const std::optional<peer::Frame> frame = reader.try_receive(far)) payloads += frame->payload;
  } catch (const Error&) {
    payloads += "!";
  }
  return payloads;
}

std::string framed(peer::FrameWriter& writer, std::string_view payload) {
  int ends[2];
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  Transport near(ends[0]);
  Transport far(ends[1]);
  writer.queue({peer::FrameKind::message, payload});
  writer.try_send(near);
  std::string bytes(100, '\0');
  bytes.resize(far.try_read(bytes.data(), bytes.size()).value());
  return bytes;
}

}  // namespace

TEST_CASE("messages of any size cross both ways, and calls share a connection") {
  Callee callee(echo);
  for (int round = 0; round < 3; ++round) {
    const auto call = callee.call();
    for (const size_t size :
         {size_t{0}, size_t{1}, peer::kMaxPayloadBytes, peer::kMaxPayloadBytes + 1, size_t{9} << 20}) {
      std::string message(size, 'x');
      for (size_t i = 0; i < size; i += 1000) message[i] = static_cast<char>(i);
      call->send(message);
      CHECK((call->receive() == message));
    }
    call->send_last("last");
    CHECK(call->receive().value() == "last");
    CHECK_FALSE(call->receive().has_value());
  }
  CHECK(callee.network.ask(callee.address, "/test", "again", {}) == "again");
  CHECK(callee.connections == 1);
}

TEST_CASE("a handler's error keeps its code, and reaches a caller that is still sending") {
  Callee callee([](IncomingCall&) { throw Error(ErrorCode::UNKNOWN_TABLE, "No such table"); });
  CHECK_THROWS_WITH(callee.call()->receive(), "No such table");
  CHECK(code_of([&] {
          for (const auto call = callee.call();;) call->send(std::string(1 << 20, 'x'));
        }) == ErrorCode::UNKNOWN_TABLE);
  CHECK(code_of([&] { callee.network.ask(callee.address, "/other", "", {}); }) ==
        ErrorCode::NO_SUCH_INTERSERVER_IO_ENDPOINT);
}

TEST_CASE("a slow handler holds its caller back, and is not taken for a dead one") {
  constexpr int kMessages = 64;
  std::atomic<int> sent = 0;
  std::atomic<int> sent_while_asleep = 0;
  Callee callee([&](IncomingCall& call) {
    std::this_thread::sleep_for(3s);
    sent_while_asleep = sent.load();
    int received = 0;
    while (call.receive()) ++received;
    call.send_last(std::to_string(received));
  });
  const auto call = callee.call({.patience = 2s});
  for (const std::string message(1 << 20, 'x'); sent < kMessages; ++sent) call->send(message);
  call->send_last("");
  CHECK(call->receive().value() == std::to_string(kMessages + 1));
  CHECK(sent_while_asleep < kMessages);
}

TEST_CASE("silence ends a call, and the handler hears of it") {
  std::promise<void> cancelled;
  Callee callee([&](IncomingCall& call) {
    call.watch([&] { cancelled.set_value(); });
    cancelled.get_future().wait();
  });
  CHECK_THROWS_WITH(callee.call({.patience = 1s, .waits_for_slow_handler = false})->receive(),
                    Contains("silent for 1000 ms"));
}

TEST_CASE("either side can end a call that is under way") {
  std::promise<void> cancelled;
  const std::shared_future<void> heard = cancelled.get_future().share();
  Callee callee([&](IncomingCall& call) {
    call.watch([&] { cancelled.set_value(); });
    call.abandon_at_shutdown();
    call.send("started");
    heard.wait();
  });
  ThreadPool pool(0);
  Execution execution(pool, 1);
  const auto call = callee.call({.execution = &execution});
  REQUIRE(call->receive().value() == "started");

  SECTION("by cancelling the statement") {
    execution.cancel();
    CHECK(code_of([&] { call->receive(); }) == ErrorCode::QUERY_WAS_CANCELLED);
  }
  SECTION("by hanging up from another thread") {
    const std::jthread other([&] { call->hang_up(); });
    CHECK_THROWS_AS(call->receive(), PeerFailure);
  }
  SECTION("by shutting down") {
    callee.listener.reset();
    CHECK_THROWS_AS(call->receive(), PeerFailure);
  }
  CHECK((heard.wait_for(30s) == std::future_status::ready));
}

TEST_CASE("a node with another secret is refused before any handler runs") {
  std::atomic<bool> has_run = false;
  Callee callee([&](IncomingCall&) { has_run = true; });
  CHECK_THROWS_WITH(HttpPeerNetwork("sesam", no_tls).call(callee.address, "/test", {}), Contains("cluster_secret"));
  CHECK_FALSE(has_run);
}

TEST_CASE("a proof is good for one challenge and one direction") {
  const std::string challenge = peer::make_challenge();
  const peer::Response response = peer::respond_to(challenge, "sesame");
  const peer::Verdict verdict = peer::judge(challenge, response.bytes, "sesame");
  CHECK(response.accepts(verdict.bytes));
  CHECK(verdict.keys.value().receiving == response.keys.sending);
  CHECK(response.keys.receiving != response.keys.sending);

  CHECK_FALSE(peer::judge(peer::make_challenge(), response.bytes, "sesame").keys.has_value());
  CHECK_FALSE(peer::respond_to(challenge, "sesame").accepts(verdict.bytes));
  CHECK_FALSE(response.accepts(response.bytes.substr(peer::kChallengeBytes)));
}

TEST_CASE("a frame that is changed, repeated, dropped or moved is refused") {
  const std::string key = peer::make_challenge();
  peer::FrameWriter writer(key);
  const std::string first = framed(writer, "a");
  const std::string second = framed(writer, "b");
  CHECK(accepted(key, first + second) == "ab");
  CHECK(accepted(key, first + first) == "a!");
  CHECK(accepted(key, second) == "!");
  CHECK(accepted(peer::make_challenge(), first) == "!");
  for (size_t at = 0; at < first.size(); ++at) {
    std::string changed = first;
    changed[at] ^= 1;
    CHECK(accepted(key, changed + std::string(1000, 'x')).find('a') == std::string::npos);
  }
}

}  // namespace varve
