// replication/peers/network/http_peer_network.h: the PeerNetwork of a real server.
//
// A connection starts as HTTP, is upgraded (proof.h), and then carries frames (frames.h) for one call after another
// (link.h). Callers keep their connections for a while. Destroy it after all calls and handlers have ended.
#pragma once

#include <memory>
#include <string>

#include "core/net/tls.h"
#include "replication/peers/network/proof.h"
#include "replication/peers/peer_network.h"

namespace varve {

class StopSignal;
class Transport;

class HttpPeerNetwork final : public PeerNetwork {
 public:
  HttpPeerNetwork(std::string cluster_secret, TlsSource tls);
  ~HttpPeerNetwork() override;

  std::unique_ptr<OutgoingCall> call(const std::string& address, std::string_view path,
                                     const CallOptions& options) override;
  std::string ask(const std::string& address, std::string_view path, std::string_view request,
                  const CallOptions& options) override;
  void route(std::string path, PeerHandler handler) override;

  // Runs the calls of a connection whose proof gave `keys`. Returns or throws when that connection is over.
  void serve(Transport& transport, const peer::Keys& keys, const StopSignal& stop);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace varve
