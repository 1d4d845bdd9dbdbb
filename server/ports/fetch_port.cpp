#include "server/ports/fetch_port.h"

#include <array>

#include "core/error.h"
#include "core/text/strings.h"
#include "replication/peers/peers.h"
#include "replication/service.h"
#include "server/ports/access.h"

namespace varve {
namespace {

bool carries_secret(const http::Request& request, std::string_view secret) {
  constexpr std::string_view kScheme = "Bearer";
  const std::string_view authorization = request.header("Authorization").value_or("");
  return authorization.starts_with(kScheme) && is_same_secret(trim(authorization.substr(kScheme.size())), secret);
}

std::string read_body(InputStream& input) {
  std::string body;
  std::array<char, 16 << 10> piece;
  while (const size_t bytes = input.read(piece.data(), piece.size())) {
    body.append(piece.data(), bytes);
    if (body.size() > kMaxPeerRequestBytes) {
      throw Error(ErrorCode::QUERY_IS_TOO_LARGE, "A peer's request may have at most {} bytes", kMaxPeerRequestBytes);
    }
  }
  return body;
}

}  // namespace

void serve_peer(http::Exchange& exchange, const Config& config, Replication& replication) {
  const http::Request& request = exchange.request();
  if (!carries_secret(request, config.cluster_secret)) {
    return exchange.respond({401, {{"WWW-Authenticate", "Bearer"}}},
                            "This is the fetch port, for nodes with the same cluster_secret. SQL goes to http_port.\n");
  }
  // On loopback the secret may be empty, and then only this keeps web pages out.
  if (request.header("Origin")) throw Error(ErrorCode::ACCESS_DENIED, "No web page may call the fetch port");
  if (request.method != "POST" || request.path != kPeerEndpoint) {
    return exchange.respond({404}, fmt::format("The fetch port serves only POST {}.\n", kPeerEndpoint));
  }
  const std::string answer = replication.answer_peer(read_body(exchange.body()));
  exchange.respond({200, {{"Content-Type", "application/octet-stream"}}}, answer);
}

}  // namespace varve
