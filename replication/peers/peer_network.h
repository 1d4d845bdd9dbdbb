// replication/peers/peer_network.h: calls from one node to another's fetch port. They block, so none is for the loop.
//
// A call names a path, which picks the handler. Both sides then send messages, in whatever order they have agreed on,
// until the handler returns. A sender waits while the receiver is more than a few megabytes behind. Each side has
// proved that it knows the cluster secret, and gives signs of life from a thread of its own, so slow is not dead.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/error.h"

namespace varve {

class Execution;

// The other node cannot be reached, refuses this one, has hung up or has gone silent. Its code is NETWORK_ERROR.
// What a handler throws reaches the caller as a plain Error, with the handler's code and message.
class PeerFailure : public Error {
 public:
  explicit PeerFailure(std::string_view message) : Error(ErrorCode::NETWORK_ERROR, "{}", message) {}
};

// Either side of a call. Any thread may use it, but one that waits in a method keeps the others waiting too.
class PeerStream {
 public:
  virtual ~PeerStream() = default;

  // The message leaves at once and arrives whole. It may be empty, or as large as 2 GiB.
  virtual void send(std::string_view message) = 0;

  // The same, and this side sends no more.
  virtual void send_last(std::string_view message) = 0;

  // Nothing after the other side's last message, or once the handler has returned.
  virtual std::optional<std::string> receive() = 0;
};

// If the handler's side was received to its end, destroying it keeps the connection for the next call.
// Otherwise that hangs up.
class OutgoingCall : public PeerStream {
 public:
  // Never waits, and ends the waits of other threads with PeerFailure.
  virtual void hang_up() noexcept = 0;
};

class IncomingCall : public PeerStream {
 public:
  // Has `cancel` called if the caller hangs up or goes silent, at most once, on any thread. It must not block.
  // Once this returns, the function that was given before is not called: give nullptr before what it uses is gone.
  virtual void watch(std::function<void()> cancel) = 0;

  // Treats the server's shutdown like a hang-up. Otherwise the shutdown waits for the handler.
  virtual void abandon_at_shutdown() = 0;
};

struct CallOptions {
  // For connecting, and for any silence after that. Signs of life come twice a second.
  std::chrono::milliseconds patience = std::chrono::seconds(5);

  // If false, the handler gives no signs of life, so its work must fit into `patience`.
  bool waits_for_slow_handler = true;

  // Every wait throws what its check() throws. It must outlive the call.
  const Execution* execution = nullptr;
};

// Runs on its connection's own thread, and may block.
using PeerHandler = std::function<void(IncomingCall&)>;

// Thread-safe.
class PeerNetwork {
 public:
  virtual ~PeerNetwork() = default;

  // `address` is "host:port". With a kept connection this does not wait, and a dead peer shows in a later method.
  virtual std::unique_ptr<OutgoingCall> call(const std::string& address, std::string_view path,
                                             const CallOptions& options) = 0;

  // A call with one message each way. If a kept connection turns out to be broken, the request is sent again.
  virtual std::string ask(const std::string& address, std::string_view path, std::string_view request,
                          const CallOptions& options) = 0;

  // `path` is like "/replication". Requires: the fetch port is not yet started.
  virtual void route(std::string path, PeerHandler handler) = 0;
};

}  // namespace varve
