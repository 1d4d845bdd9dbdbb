#include "replication/replica/roster.h"

#include <algorithm>
#include <cstdlib>

#include "replication/node/node.h"

namespace varve {

std::vector<Peer> Roster::active_peers() const {
  std::vector<Peer> active = peers_;
  std::erase_if(active, [](const Peer& peer) { return !peer.is_active(); });
  return active;
}

Peer* Roster::find(const std::string& name) {
  const auto found = std::find_if(peers_.begin(), peers_.end(), [&](const Peer& peer) { return peer.name == name; });
  return found == peers_.end() ? nullptr : &*found;
}

bool Roster::all_read(SharedFormat format, uint64_t version) const {
  const auto reads = [&](const Peer& peer) { return peer.description.reads(format, version); };
  return was_read_ && std::all_of(peers_.begin(), peers_.end(), reads);
}

// A replica writes its host before it becomes active, so reading them in the other order gives a matching pair.
Task<Peer> Roster::read_peer(std::string name, Event watch) const {
  Coordinator& coordinator = node_.coordinator();
  const std::optional<ZnodeStat> active = co_await coordinator.exists(paths_.is_active(name), watch);
  const std::vector<std::string> wanted{paths_.replica(name), paths_.host(name)};
  const std::vector<std::optional<Znode>> znodes = co_await get_all(coordinator, wanted);
  Peer peer{.name = name, .node = znodes[0].value_or(Znode()).data};
  std::optional<Znode> described;
  if (!peer.node.empty()) described = co_await coordinator.get(node_path(peer.node));
  peer.description = NodeDescription::parse(described.value_or(Znode()).data);
  if (!active || !znodes[1]) co_return peer;
  peer.address = address_from_host(znodes[1]->data);
  peer.activation = active->created_zxid;
  co_return peer;
}

Task<bool> Roster::refresh(Event watch) {
  auto names = co_await node_.coordinator().children(paths_.replicas(), watch);
  if (!names) {
    // Only exists() watches for the table to be restored.
    const std::optional<ZnodeStat> restored = co_await node_.coordinator().exists(paths_.replicas(), watch);
    if (restored) watch.set();
    names.emplace();
  }
  std::rotate(names->begin(), std::upper_bound(names->begin(), names->end(), own_name_), names->end());
  std::vector<Task<Peer>> reads;
  for (const std::string& name : *names) reads.push_back(read_peer(name, watch));
  std::vector<Peer> peers = co_await when_all(std::move(reads));

  const bool is_listed = !peers.empty() && peers.back().name == own_name_;
  const bool is_active = is_listed && peers.back().is_active();
  if (is_listed) peers.pop_back();
  for (Peer& peer : peers) {
    const Peer* known = find(peer.name);
    if (known != nullptr && known->activation == peer.activation) peer.passed_over = known->passed_over;
  }
  peers_ = std::move(peers);
  was_read_ = true;
  co_return is_active;
}

Task<std::vector<ReplicaReport>> Roster::read_reports(std::vector<Peer> peers) const {
  std::vector<std::string> paths;
  for (const Peer& peer : peers) {
    paths.push_back(paths_.log_pointer(peer.name));
    paths.push_back(paths_.queue(peer.name));
  }
  const std::vector<std::optional<Znode>> znodes = co_await get_all(node_.coordinator(), std::move(paths));
  std::vector<ReplicaReport> reports;
  for (size_t i = 0; i < peers.size(); ++i) {
    const std::optional<Znode>& pointer = znodes[2 * i];
    const std::optional<Znode>& queue = znodes[2 * i + 1];
    if (!pointer || !queue) continue;
    reports.push_back({peers[i].name, peers[i].address, std::strtoull(pointer->data.c_str(), nullptr, 10),
                       static_cast<uint64_t>(queue->stat.child_count)});
  }
  co_return reports;
}

Task<std::vector<ReplicaReport>> Roster::sources() const {
  std::vector<Peer> active = active_peers();
  std::vector<ReplicaReport> reports;
  if (active.size() == 1) {
    reports.push_back({active.front().name, active.front().address});
  } else {
    reports = co_await read_reports(std::move(active));
  }
  co_return rank_sources(std::move(reports));
}

Task<std::vector<Peer>> Roster::peers_in_sync() {
  const auto now = node_.runtime.clock.monotonic();
  std::vector<Peer> due = active_peers();
  std::erase_if(due, [&](const Peer& peer) { return !peer.passed_over || peer.passed_over->until > now; });
  if (!due.empty() && node_.is_registered()) {
    const std::vector<ReplicaReport> reports = co_await read_reports(std::move(due));
    for (const ReplicaReport& report : reports) {
      Peer* peer = find(report.name);
      if (peer == nullptr || !peer->passed_over) continue;
      if (report.log_pointer >= peer->passed_over->log_pointer) peer->passed_over.reset();
    }
  }
  std::vector<Peer> in_sync = active_peers();
  std::erase_if(in_sync, [](const Peer& peer) { return peer.passed_over.has_value(); });
  co_return in_sync;
}

void Roster::pass_over(const std::string& name, Peer::PassedOver terms) {
  if (Peer* peer = find(name)) peer->passed_over = terms;
}

}  // namespace varve
