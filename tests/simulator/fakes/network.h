// tests/simulator/fakes/network.h: links between named hosts, which delay messages and can be cut.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "tests/simulator/fakes/scheduler.h"

namespace varve::sim {

inline constexpr const char* kCoordinatorHost = "zookeeper";

struct Network {
  using Link = std::pair<std::string, std::string>;  // From one host to another. The way back is another link.

  bool is_open(const Link& link) const { return !cut.contains(link); }
  Time latency() const;

  // Whether the connection that carries a message breaks just now.
  bool loses_message() const { return loss_odds != 0 && one_in(loss_odds); }

  std::multiset<Link> cut;
  uint64_t loss_odds = 0;   // One message in so many is lost. Zero for none.
  uint64_t delay_odds = 0;  // One message in so many takes seconds. Zero for none.
};

// One direction of a connection. As with TCP, messages arrive in order, and a cut link holds them until it mends.
class Pipe : public std::enable_shared_from_this<Pipe> {
 public:
  Pipe(const Network& network, Network::Link link) : network_(network), link_(std::move(link)) {}

  // `arrival` runs outside any fiber, also if the sender has died meanwhile.
  void send(std::function<void()> arrival);

 private:
  struct Message {
    Time due;
    std::function<void()> arrival;
  };

  void deliver();

  const Network& network_;
  const Network::Link link_;
  std::deque<Message> messages_;
};

}  // namespace varve::sim
