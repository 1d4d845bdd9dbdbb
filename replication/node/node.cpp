#include "replication/node/node.h"

#include <algorithm>

#include "core/error.h"
#include "core/text/strings.h"
#include "replication/peers/protocol.h"

namespace varve {
namespace {

using namespace std::chrono_literals;

constexpr auto kIdentifyPatience = 1s;

}  // namespace

Node::Node(NodeOptions options, Runtime& runtime, Coordinator* coordinator, Peers& peers, EngineResources resources)
    : options(std::move(options)),
      runtime(runtime),
      peers(peers),
      resources(std::move(resources)),
      scope(runtime),
      appender(*this),
      large_merge_slots(std::max<size_t>(this->resources.merge_threads, 1)),
      coordinator_(coordinator) {}

Coordinator& Node::coordinator() const {
  if (coordinator_ != nullptr) return *coordinator_;
  throw Error(ErrorCode::NO_ZOOKEEPER,
              "This server has no ZooKeeper. Add `zookeeper.hosts` to its configuration and restart it.");
}

void Node::start() {
  run_id_ = runtime.random();
  if (!has_coordinator()) return;
  scope.spawn(keep_registered());
  scope.spawn(appender.run());
}

bool Node::is_registered() const { return registered_session_ != 0 && registered_session_ == coordinator_->session(); }

std::string Node::why_unregistered() const {
  if (!has_coordinator()) return "This server has no ZooKeeper. Add `zookeeper.hosts` to its configuration.";
  if (coordinator_->session() == 0) return "There is no connection to ZooKeeper. Writes resume when it is back.";
  return registration_failure_.empty() ? "The server is registering in ZooKeeper." : registration_failure_;
}

Task<> Node::await_registration() {
  while (!is_registered()) co_await registration_changed_.wait();
}

Task<> Node::require_registration(std::chrono::milliseconds timeout) {
  coordinator();
  if (!is_registered()) co_await registration_changed_.wait_for(timeout);
  if (!is_registered()) throw Error(ErrorCode::KEEPER_EXCEPTION, "{}", why_unregistered());
}

Task<NodeDirectory> Node::known_nodes() {
  try {
    if (has_coordinator()) known_nodes_ = co_await read_node_directory(*coordinator_);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::KEEPER_EXCEPTION) throw;
  }
  co_return known_nodes_;
}

std::string Node::path() const { return node_path(options.name); }

int64_t Node::unix_time() const { return std::chrono::system_clock::to_time_t(runtime.clock.now()); }

std::shared_ptr<Replica> Node::find_replica(const std::string& replica_path) const {
  const auto found = replicas.find(replica_path);
  return found == replicas.end() ? nullptr : found->second.lock();
}

Task<> Node::keep_registered() {
  const Event name_changed;
  while (true) {
    co_await retry_until_done("Cannot register this node", [&] { return register_session(name_changed); });
    registration_changed_.pulse();
    co_await name_changed.wait();
  }
}

// The name can go within a session too: someone removes the znodes, or a namesake takes it while this node is silent.
Task<> Node::register_session(Event name_changed) {
  co_await await_session(*coordinator_);
  name_changed.reset();
  const int64_t session = coordinator_->session();
  const std::optional<ZnodeStat> holder = co_await coordinator_->exists(path() + "/is_active", name_changed);
  if (is_registered() && holder && holder->ephemeral_owner == session) co_return;
  if (std::exchange(registered_session_, 0) == session) co_await sleep_for(kPauseAfterRemoval);
  try {
    co_await refuse_if_name_is_in_use();
    co_await ensure_path(*coordinator_, path());
    ZnodeOps describe;
    describe.push_back(ZnodeOp::set(path(), NodeDescription::own(options.address, options.http_port).text()));
    co_await apply_or_throw(*coordinator_, std::move(describe));
    co_await claim_ephemeral(*coordinator_, path() + "/is_active", options.address);
  } catch (const Error& error) {
    registration_failure_ = error.message();
    throw;
  }
  registration_failure_.clear();
  registered_session_ = session;
}

// A killed server's session outlives it by seconds. It is told from a live one by asking at its address.
Task<> Node::refuse_if_name_is_in_use() {
  const std::optional<Znode> holder = co_await coordinator_->get(path() + "/is_active");
  if (!holder || holder->data == options.address) co_return;
  const std::string request = encode(PeerRequest());
  PeerAnswer answer;
  try {
    answer = decode_answer(co_await peers.call(holder->data, request, kIdentifyPatience));
  } catch (const Error&) {
    co_return;
  }
  if (answer.node != options.name || answer.run_id == run_id_) co_return;
  throw Error(ErrorCode::REPLICA_ALREADY_EXISTS,
              "The server at {} is running under this server's name, {}. Give each server its own `node`.",
              holder->data, quote_string(options.name));
}

}  // namespace varve
