// replication/peers/network/link.h: one end of a connection between two nodes, which carries one call after another.
//
// During a call each side sends a pulse whenever it has been quiet for half a second, and listens also while it waits
// to write. A thread that waits in a method does that itself; at other times look_after() does. So silence means that
// the other process is dead, frozen or cut off, and never that its work or its client is slow.
//
// Thread-safe. Once a method has thrown PeerFailure, the link is of no more use.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>

#include "replication/peers/network/frames.h"
#include "replication/peers/network/proof.h"
#include "replication/peers/peer_network.h"

namespace varve {
class StopSignal;
}

namespace varve::peer {

// How often waits and look_after() look at clocks and cancellations.
inline constexpr std::chrono::milliseconds kTick{50};

// The caller gives up an unused link first, so that it never starts a call on one that is being closed.
inline constexpr std::chrono::seconds kCallerIdleTime{30};
inline constexpr std::chrono::seconds kHandlerIdleTime{60};

// "The request to the peer at `address` failed. `cause`."
PeerFailure request_failure(std::string_view address, std::string_view cause);

class Link {
 public:
  enum class Side { caller, handler };

  // `transport` must outlive it. `address` is the other node's, for messages.
  Link(Side side, Transport& transport, const Keys& keys, std::string address);

  // For the caller.
  void start_call(std::string_view path, const CallOptions& options);
  bool is_ready_for_call();  // The last call is over, and the connection is still open.
  bool broke_unanswered();   // Not by silence, and before any byte of the call came back.
  void hang_up() noexcept;

  // For the handler. The path of the next call, or nothing if the link has ended or `stop` is raised.
  std::optional<std::string> await_call(const StopSignal& stop);
  void watch(std::function<void()> cancel);
  void abandon_at(const StopSignal& stop);
  void end_call(const std::optional<Error>& error);

  void send(std::string_view message, bool is_last);
  std::optional<std::string> receive();

  // Never waits. To be called every kTick during a call.
  void look_after();

 private:
  using Time = std::chrono::steady_clock::time_point;

  struct Call {
    std::chrono::milliseconds patience{};
    bool expects_pulses = true;
    bool gives_pulses = true;
    const Execution* execution = nullptr;
    const StopSignal* stop = nullptr;
    uint64_t bytes_received_before = 0;

    std::deque<std::string> inbox;
    size_t inbox_bytes = 0;
    std::string unfinished_message;
    std::optional<Error> handler_error;
    bool has_heard_last = false;
    bool has_sent_last = false;
  };

  // All of these require mutex_.
  void begin(Call call);
  bool is_over() const;
  bool is_listening() const;
  void send_frame(Frame frame);
  void pump();
  void listen(Time now);
  void take(Frame frame);
  void speak(Time now);
  void wait();
  void fail(std::string_view cause);
  void throw_if_failed() const;

  const Side side_;
  Transport& transport_;
  const std::string address_;

  std::mutex mutex_;
  FrameWriter writer_;
  FrameReader reader_;
  Call call_;
  Time last_heard_;
  Time last_spoken_;
  std::optional<PeerFailure> failure_;
  bool went_silent_ = false;

  std::atomic<bool> is_abandoned_ = false;
  std::mutex cancel_mutex_;
  std::function<void()> cancel_;
};

}  // namespace varve::peer
