#include "shards/nodes.h"

#include <algorithm>

#include "core/io/bytes.h"
#include "core/log.h"
#include "core/text/strings.h"
#include "replication/node/node.h"
#include "storage/catalog/catalog.h"

namespace varve::shards {
namespace {

constexpr const char* kAddressesKey = "node-addresses/1";  // Its last part is the version of the value.
constexpr std::chrono::seconds kTimeInDisfavour{10};

std::string to_bytes(const std::map<std::string, std::string>& addresses) {
  std::string bytes;
  ByteWriter out(bytes);
  for (const auto& [node, address] : addresses) {
    out.string(node);
    out.string(address);
  }
  return bytes;
}

std::map<std::string, std::string> stored_addresses(const Catalog& catalog) {
  const std::string bytes = catalog.entry(kServerScope, kAddressesKey).value_or(CatalogEntry()).value;
  std::map<std::string, std::string> addresses;
  for (ByteReader in(bytes); !in.at_end();) {
    const std::string node(in.string());
    addresses[node] = in.string();
  }
  return addresses;
}

}  // namespace

Nodes::Nodes(Node& self, PeerNetwork& network, Catalog& catalog)
    : self_(self),
      network_(network),
      catalog_(catalog),
      scope_(std::make_unique<Scope>(self.runtime)),
      addresses_(stored_addresses(catalog)) {}

Nodes::~Nodes() { scope_->stop(); }

void Nodes::start() {
  if (self_.has_coordinator()) self_.runtime.loop->post([this] { scope_->spawn(follow()); });
}

const std::string& Nodes::own_name() const { return self_.options.name; }

bool Nodes::has_fetch_port() const { return self_.has_coordinator(); }

std::vector<std::string> Nodes::replicas_to_try(const Shard& shard, const Settings& settings) {
  std::vector<std::string> replicas = shard.replicas;
  const auto now = std::chrono::steady_clock::now();
  const std::lock_guard lock(mutex_);
  std::ranges::rotate(replicas, replicas.begin() + turns_[replicas[0]]++ % replicas.size());
  std::ranges::stable_sort(replicas, {}, [&](const std::string& node) {
    if (node == own_name() && settings.prefer_localhost_replica) return 0;
    const auto failure = last_failures_.find(node);
    return failure != last_failures_.end() && now - failure->second < kTimeInDisfavour ? 2 : 1;
  });
  return replicas;
}

std::unique_ptr<OutgoingCall> Nodes::call(const std::string& node, std::string_view path, const CallOptions& options) {
  if (!has_fetch_port())
    throw PeerFailure("Other nodes are found through ZooKeeper. Add `zookeeper` to the configuration");
  std::optional<std::string> address = known_address(node);
  if (!address) {
    learn(scope_->block_on(self_.known_nodes(), options.execution));  // It may have registered a moment ago.
    address = known_address(node);
  }
  if (!address) throw PeerFailure(fmt::format("No node named {} has been seen in ZooKeeper", quote_string(node)));
  store_addresses();
  return network_.call(*address, path, options);
}

void Nodes::note_failure(const std::string& node) {
  const std::lock_guard lock(mutex_);
  last_failures_[node] = std::chrono::steady_clock::now();
}

Task<> Nodes::follow() {
  const Event changed;
  while (true) {
    co_await retry_until_done("Cannot read the list of nodes", [&] { return read_and_watch(changed); });
    co_await changed.wait();
  }
}

Task<> Nodes::read_and_watch(Event changed) {
  co_await self_.await_registration();
  changed.reset();
  Coordinator& coordinator = self_.coordinator();
  const auto listed = co_await coordinator.children(std::string(kNodesPath), changed);
  if (!listed) throw Error(ErrorCode::KEEPER_EXCEPTION, "{} has been removed.", kNodesPath);
  NodeDirectory directory;
  for (const std::string& name : *listed) {
    const std::string node = unescape_znode_name(name);
    const std::optional<Znode> znode = co_await coordinator.get(node_path(node), changed);
    if (znode) directory[node] = NodeDescription::parse(znode->data);
  }
  learn(directory);
}

void Nodes::learn(const NodeDirectory& directory) {
  const std::lock_guard lock(mutex_);
  for (const auto& [node, description] : directory) {
    if (description.address.empty() || addresses_[node] == description.address) continue;
    addresses_[node] = description.address;
    is_stored_ = false;
  }
}

std::optional<std::string> Nodes::known_address(const std::string& node) {
  if (node == own_name()) return self_.options.address;
  const std::lock_guard lock(mutex_);
  const auto found = addresses_.find(node);
  return found == addresses_.end() ? std::nullopt : std::optional(found->second);
}

// Only a node that calls others stores them. A full disk must not stop it from reading.
void Nodes::store_addresses() {
  std::unique_lock lock(mutex_);
  if (std::exchange(is_stored_, true)) return;
  Transaction record;
  record.put(kServerScope, kAddressesKey, to_bytes(addresses_));
  lock.unlock();
  try {
    catalog_.commit(record);
  } catch (const Error& error) {
    log::warning("Cannot store the addresses of the other nodes: {}", error.message());
  }
}

}  // namespace varve::shards
