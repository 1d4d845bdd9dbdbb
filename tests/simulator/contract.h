// tests/simulator/contract.h: what the server relies on in a Coordinator, checked on the fake and on ZooKeeper alike.
#pragma once

#include <string>

namespace varve::sim {

void check_contract_of_fake();

// `address` is "host:port" of a ZooKeeper that has no /contract.
void check_contract_of_zookeeper(const std::string& address);

}  // namespace varve::sim
