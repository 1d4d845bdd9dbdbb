// server/ports/fetch_port.h: the port on which nodes that know the cluster secret ask each other for parts.
#pragma once

#include "config/config.h"
#include "server/http/exchange.h"

namespace varve {

class Replication;

void serve_peer(http::Exchange& exchange, const Config& config, Replication& replication);

}  // namespace varve
