// What arrives on a connection: HTTP requests and their forms, and the frames and messages of replication.
#include <sys/socket.h>

#include <array>

#include "replication/peers/network/link.h"
#include "replication/peers/protocol.h"
#include "server/http/multipart.h"
#include "server/http/request_reader.h"
#include "tests/fuzz/target.h"

namespace varve::fuzz {
namespace {

// The far end of a pair of sockets, whose buffer holds the longest input.
class Sender {
 public:
  Transport& transport() { return transport_; }
  int receiver() const { return ends_[1]; }  // The caller must close it.

 private:
  static std::array<int, 2> make_pair() {
    std::array<int, 2> ends{};
    VARVE_ASSERT(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0);
    return ends;
  }

  const std::array<int, 2> ends_ = make_pair();
  Transport transport_{ends_[0]};
};

const StopSignal& never_raised() {
  static const StopSignal stop;
  return stop;
}

void parse_requests(std::string_view bytes) {
  constexpr size_t kMaxHeadBytes = 12 << 10;
  Sender sender;
  http::Socket socket(sender.receiver(), std::chrono::milliseconds(1), never_raised());
  sender.transport().try_write({&bytes, 1});
  sender.transport().close_for_writing();
  http::RequestReader reader(socket, kMaxHeadBytes);
  while (const std::optional<http::Request> request = reader.next_request()) {
    http::form_boundary(*request);
    for (std::array<char, 100> piece{}; !reader.is_at_end();) reader.read(piece.data(), piece.size());
  }
}

Seeds request_seeds() {
  return {"GET /?query=SELECT+1%20&a HTTP/1.0\r\n\r\n",
          "POST / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 3\r\n\r\nabcGET /ping HTTP/1.1\r\n\r\n",
          "POST / HTTP/1.1\r\nContent-Type: multipart/form-data; boundary=\"b\"\r\nTransfer-Encoding: chunked\r\n\r\n"
          "3;x=y\r\nabc\r\n0\r\nTrailer: 1\r\n\r\n"};
}

Seeds form_seeds() {
  return {
      "--b\r\nContent-Disposition: form-data; name=query\r\n\r\nSELECT 1\r\n"
      "--b\r\nContent-Disposition: form-data; name=\"t\\\"\"; filename=\"t\"\r\nA: b\r\n\r\n1\n\r\n--b--\r\n"};
}

// An input's first byte holds these bits.
enum Option : uint8_t { is_for_handler = 1, is_tagged = 2 };

// No mutation would get a tag right. So these frames are a byte for the kind, one for the size, and the payload.
void send_tagged(std::string_view frames, std::string_view key, Transport& transport) {
  peer::FrameWriter writer(key);
  while (frames.size() >= 2) {
    const std::string_view payload = frames.substr(2, static_cast<uint8_t>(frames[1]));
    writer.queue({static_cast<peer::FrameKind>(frames[0]), payload});
    frames.remove_prefix(2 + payload.size());
  }
  writer.try_send(transport);
}

void parse_frames(std::string_view bytes) {
  if (bytes.empty()) return;
  const auto has = [&](Option option) { return (bytes[0] & option) != 0; };
  const std::string_view frames = bytes.substr(1);
  const std::string key(32, 'k');
  Sender sender;
  Transport transport(sender.receiver());
  if (has(is_tagged)) {
    send_tagged(frames, key, sender.transport());
  } else {
    sender.transport().try_write({&frames, 1});
  }
  sender.transport().close_for_writing();

  peer::Link link(has(is_for_handler) ? peer::Link::Side::handler : peer::Link::Side::caller, transport, {key, key},
                  "");
  try {
    if (!has(is_for_handler)) link.start_call("/path", {});
    if (has(is_for_handler) && !link.await_call(never_raised())) return;
    while (link.receive()) {
    }
  } catch (const Error& error) {
    error_code_name(error.code());  // The other node chooses it, so even LOGICAL_ERROR is no fault here.
  }
}

Seeds frame_seeds() {
  using namespace std::string_literals;
  return {"\3\1\2\1/\2\0\3\1a\4\1b\5\1c"s, "\2\4\1a\6\0"s, "\2\7\5\x3c\0\0\0a"s, "\0\1\0\0\0\4a0123456789abcdef"s};
}

Seeds peer_request_seeds() {
  return {encode(PeerRequest{.verb = PeerRequest::Verb::store,
                             .replica_path = "/path",
                             .pieces = {{1, 2, 0, "ab"}},
                             .part = {PartName::parse("all_0_0_0").value(), 9, 7}})};
}

Seeds peer_answer_seeds() { return {encode(PeerAnswer{.node = "a", .piece = {1, 2, 0, "ab"}, .inventory = "b"})}; }

}  // namespace

void add_network_targets(Targets& targets) {
  targets.push_back({"http", parse_requests, request_seeds});
  targets.push_back({"http-form", [](std::string_view body) { http::split_form(body, "b"); }, form_seeds});
  targets.push_back({"peer-frames", parse_frames, frame_seeds});
  targets.push_back({"peer-request", decode_request, peer_request_seeds});
  targets.push_back({"peer-answer", decode_answer, peer_answer_seeds});
}

}  // namespace varve::fuzz
