#include "replication/peers/network/link.h"

#include <poll.h>

#include <array>
#include <utility>

#include "core/io/bytes.h"
#include "core/net/stop_signal.h"
#include "core/net/transport.h"
#include "core/run/execution.h"

namespace varve::peer {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

constexpr auto kPulseInterval = 500ms;

// Longer than a caller's: nobody waits for this verdict, and a wrong one throws work away.
constexpr auto kHandlerPatience = 10s;

constexpr size_t kMaxMessageBytes = size_t{2} << 30;

// Beyond this much that nobody has asked for, the rest waits in the kernel, and then so does its sender.
constexpr size_t kMaxInboxBytes = size_t{1} << 20;

size_t bytes_held_by(const std::string& message) { return sizeof(std::string) + message.size(); }

std::string encode(const Error& error) {
  std::string payload;
  ByteWriter out(payload);
  out.fixed(static_cast<int32_t>(error.code()));
  out.bytes(std::string_view(error.message()).substr(0, kMaxPayloadBytes - payload.size()));
  return payload;
}

Error decode_error(std::string_view payload) {
  ByteReader in(payload);
  const auto code = static_cast<ErrorCode>(in.fixed<int32_t>());
  return {code, "{}", in.rest()};
}

}  // namespace

PeerFailure request_failure(std::string_view address, std::string_view cause) {
  const std::string_view full_stop = cause.ends_with('.') ? "" : ".";
  return PeerFailure(fmt::format("The request to the peer at {} failed. {}{}", address, cause, full_stop));
}

Link::Link(Side side, Transport& transport, const Keys& keys, std::string address)
    : side_(side),
      transport_(transport),
      address_(std::move(address)),
      writer_(keys.sending),
      reader_(keys.receiving) {}

void Link::start_call(std::string_view path, const CallOptions& options) {
  const std::lock_guard lock(mutex_);
  begin(
      {.patience = options.patience, .expects_pulses = options.waits_for_slow_handler, .execution = options.execution});
  // It leaves with the first message.
  writer_.queue({FrameKind::call, static_cast<char>(options.waits_for_slow_handler) + std::string(path)});
}

bool Link::is_ready_for_call() {
  const std::lock_guard lock(mutex_);
  return call_.has_heard_last && call_.inbox.empty() && !writer_.has_unsent() && !is_abandoned_ &&
         !transport_.has_peer_closed();
}

bool Link::broke_unanswered() {
  const std::lock_guard lock(mutex_);
  return failure_ && !went_silent_ && reader_.bytes_received() == call_.bytes_received_before;
}

void Link::hang_up() noexcept {
  is_abandoned_ = true;
  transport_.interrupt(POLLIN | POLLOUT);
}

std::optional<std::string> Link::await_call(const StopSignal& stop) {
  const std::lock_guard lock(mutex_);
  call_ = {};
  while (!failure_ && !stop.is_raised()) {
    if (const std::optional<Frame> frame = reader_.try_receive(transport_)) {
      if (frame->kind != FrameKind::call) continue;  // Sent before the caller knew that the last call was over.
      ByteReader in(frame->payload);
      begin({.patience = kHandlerPatience, .gives_pulses = in.fixed<uint8_t>() != 0});
      return std::string(in.rest());
    }
    std::array<pollfd, 2> waits{{{.fd = transport_.descriptor(), .events = transport_.awaited_event()},
                                 {.fd = stop.descriptor(), .events = POLLIN}}};
    if (poll(waits.data(), waits.size(), kHandlerIdleTime / 1ms) == 0) break;
  }
  return std::nullopt;
}

void Link::watch(std::function<void()> cancel) {
  const std::lock_guard lock(cancel_mutex_);
  cancel_ = std::move(cancel);
}

void Link::abandon_at(const StopSignal& stop) {
  const std::lock_guard lock(mutex_);
  call_.stop = &stop;
}

void Link::end_call(const std::optional<Error>& error) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(call_.has_sent_last, true)) return;
  send_frame({error ? FrameKind::failure : FrameKind::end, error ? encode(*error) : std::string()});
}

void Link::send(std::string_view message, bool is_last) {
  if (message.size() > kMaxMessageBytes) {
    throw Error(ErrorCode::LIMIT_EXCEEDED, "A message to another node has {} bytes, and may have at most {}.",
                message.size(), kMaxMessageBytes);
  }
  const std::lock_guard lock(mutex_);
  VARVE_ASSERT(!call_.has_sent_last);
  for (; message.size() > kMaxPayloadBytes; message.remove_prefix(kMaxPayloadBytes)) {
    send_frame({FrameKind::piece, message.substr(0, kMaxPayloadBytes)});
  }
  call_.has_sent_last = is_last;
  send_frame({is_last ? FrameKind::last_message : FrameKind::message, message});
}

std::optional<std::string> Link::receive() {
  const std::lock_guard lock(mutex_);
  const auto must_wait = [&] { return call_.inbox.empty() && !call_.has_heard_last && !is_over(); };
  if (must_wait()) pump();
  while (must_wait()) wait();

  if (call_.inbox.empty()) {
    if (call_.handler_error) throw Error(*call_.handler_error);
    return std::nullopt;
  }
  std::string message = std::move(call_.inbox.front());
  call_.inbox.pop_front();
  call_.inbox_bytes -= bytes_held_by(message);
  return message;
}

void Link::look_after() {
  if (const std::unique_lock lock(mutex_, std::try_to_lock); lock.owns_lock()) pump();
  const std::lock_guard lock(cancel_mutex_);
  if (cancel_ && is_abandoned_) std::exchange(cancel_, nullptr)();
}

void Link::begin(Call call) {
  call_ = std::move(call);
  call_.bytes_received_before = reader_.bytes_received();
  last_heard_ = last_spoken_ = steady_clock::now();
}

// The handler's last frame ends a call.
bool Link::is_over() const {
  return side_ == Side::caller ? call_.has_heard_last : call_.has_sent_last && !writer_.has_unsent();
}

bool Link::is_listening() const { return !is_over() && call_.inbox_bytes < kMaxInboxBytes; }

void Link::send_frame(Frame frame) {
  const bool has_listener = side_ == Side::handler || !is_over();
  if (has_listener) {
    throw_if_failed();
    writer_.queue(frame);
    pump();
    while (writer_.has_unsent() && !is_over()) wait();
  }
  if (call_.handler_error) throw Error(*call_.handler_error);
}

// Moves what can move without waiting.
void Link::pump() {
  if (failure_ || is_over()) return;
  if (call_.stop && call_.stop->is_raised()) return fail("This node is shutting down");
  const Time now = steady_clock::now();
  try {
    listen(now);
    if (!is_over()) speak(now);
  } catch (...) {
    return fail(current_error().message());
  }
  if (now - last_heard_ <= call_.patience) return;
  went_silent_ = true;
  fail(fmt::format("It was silent for {} ms", call_.patience.count()));
}

void Link::listen(Time now) {
  if (!is_listening()) {
    // A caller still wants what a handler sent before it closed, but a handler should stop at once.
    if (side_ == Side::handler && transport_.has_peer_closed()) throw Error(ErrorCode::NETWORK_ERROR, "It hung up");
    last_heard_ = now;  // Its pulses are queued behind what this side has not taken.
    return;
  }
  const uint64_t received_before = reader_.bytes_received();
  while (is_listening()) {
    const std::optional<Frame> frame = reader_.try_receive(transport_);
    if (!frame) break;
    take(*frame);
  }
  if (reader_.bytes_received() > received_before) last_heard_ = now;
}

void Link::take(Frame frame) {
  switch (frame.kind) {
    case FrameKind::pulse: return;
    case FrameKind::piece: call_.unfinished_message.append(frame.payload); return;
    case FrameKind::message:
    case FrameKind::last_message:
      call_.unfinished_message.append(frame.payload);
      call_.inbox.push_back(std::exchange(call_.unfinished_message, {}));
      call_.inbox_bytes += bytes_held_by(call_.inbox.back());
      call_.has_heard_last = frame.kind == FrameKind::last_message;
      return;
    case FrameKind::failure: call_.handler_error = decode_error(frame.payload); [[fallthrough]];
    case FrameKind::end: call_.has_heard_last = true; return;
    default: throw Error(ErrorCode::NETWORK_ERROR, "It sent a frame of kind {}", static_cast<int>(frame.kind));
  }
}

void Link::speak(Time now) {
  const bool is_pulse_due = call_.gives_pulses && !writer_.has_unsent() && now - last_spoken_ >= kPulseInterval;
  if (is_pulse_due) writer_.queue({FrameKind::pulse, {}});
  if (!writer_.try_send(transport_)) return;
  last_spoken_ = now;
  // Without pulses, that a large request is being taken is the only sign of life.
  if (!call_.expects_pulses && !is_pulse_due) last_heard_ = now;
}

void Link::wait() {
  if (call_.execution) {
    try {
      call_.execution->check();
    } catch (const Error& error) {
      fail(error.message());  // A message may be half sent.
      throw;
    }
  }
  throw_if_failed();
  const auto events = static_cast<short>((is_listening() ? POLLIN : 0) | (writer_.has_unsent() ? POLLOUT : 0));
  pollfd socket{.fd = transport_.descriptor(), .events = events};
  poll(&socket, 1, kTick.count());
  pump();
}

void Link::fail(std::string_view cause) {
  if (failure_) return;
  failure_ = side_ == Side::caller ? request_failure(address_, cause)
                                   : PeerFailure(fmt::format("The call from {} ended early. {}.", address_, cause));
  hang_up();
}

void Link::throw_if_failed() const {
  if (failure_) throw PeerFailure(*failure_);
}

}  // namespace varve::peer
