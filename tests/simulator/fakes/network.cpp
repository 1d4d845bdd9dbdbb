#include "tests/simulator/fakes/network.h"

namespace varve::sim {
namespace {

constexpr Time kRetransmission = 200ms;

}  // namespace

Time Network::latency() const {
  return delay_odds != 0 && one_in(delay_odds) ? random_time(10ms, 3s) : random_time(50us, 1ms);
}

void Pipe::send(std::function<void()> arrival) {
  messages_.push_back({now() + network_.latency(), std::move(arrival)});
  if (messages_.size() == 1) deliver();
}

void Pipe::deliver() {
  while (!messages_.empty()) {
    const Time delay = network_.is_open(link_) ? messages_.front().due - now() : kRetransmission;
    if (delay > 0us) return after(delay, [self = shared_from_this()] { self->deliver(); });
    messages_.front().arrival();
    messages_.pop_front();
  }
}

}  // namespace varve::sim
