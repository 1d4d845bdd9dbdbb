// server/server.h: one running node. It owns every part, starts them in order, and stops them in the reverse order.
#pragma once

#include <memory>

namespace varve {

class LiveConfig;

class Server {
 public:
  // Returns once the node serves. Throws if a port or the data folder cannot be had. `config` outlives it.
  explicit Server(LiveConfig& config);

  // Finishes the writes that are running and cancels the rest.
  ~Server();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace varve
