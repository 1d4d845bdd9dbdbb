#include "server/ports/fetch_port.h"

#include "core/log.h"
#include "replication/peers/network/http_peer_network.h"
#include "replication/peers/peers.h"
#include "replication/service.h"
#include "server/http/socket.h"

namespace varve {
namespace {

constexpr std::string_view kRefusal =
    "This is the fetch port, for nodes that prove the same cluster_secret. SQL goes to http_port. A node of Varve "
    "0.1.0 sends the secret itself, which is no longer accepted: upgrade that node.\n";

std::string read_response(http::Socket& socket) {
  const http::Socket::Deadline deadline = socket.deadline();
  std::string response(peer::kResponseBytes, '\0');
  for (size_t size = 0; size < response.size();) {
    const size_t bytes = socket.read(response.data() + size, response.size() - size, deadline);
    if (bytes == 0) throw Error(ErrorCode::NETWORK_ERROR, "The caller left before it proved the cluster secret");
    size += bytes;
  }
  return response;
}

}  // namespace

void serve_peer(http::Exchange& exchange, std::string_view secret, HttpPeerNetwork& network) {
  // No web page can set this header, which keeps pages out also on loopback, where the secret may be empty.
  if (exchange.request().header("Upgrade") != peer::kProtocol) {
    return exchange.respond({401, {{"WWW-Authenticate", "Varve-HMAC"}, {"Content-Type", http::kPlainText}}}, kRefusal);
  }
  http::Socket& socket = exchange.upgrade(peer::kProtocol);
  const std::string challenge = peer::make_challenge();
  socket.write({challenge});
  const peer::Verdict verdict = peer::judge(challenge, read_response(socket), secret);
  socket.write({verdict.bytes});
  if (!verdict.keys) {
    return log::warning("Refused a caller at {}, which has another cluster_secret", socket.transport().remote_host());
  }
  network.serve(socket.transport(), *verdict.keys, socket.stop_signal());
}

void route_replication(PeerNetwork& network, Replication& replication) {
  network.route(std::string(kPeerEndpoint), [&replication](IncomingCall& call) {
    call.send_last(replication.answer_peer(call.receive().value_or("")));
  });
}

}  // namespace varve
