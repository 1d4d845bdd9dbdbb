#include "replication/replica/background/merge_facts.h"

#include <algorithm>

#include "replication/node/node.h"
#include "replication/replica/replica.h"

namespace varve {
namespace {

bool is_active_peer(const Replica& replica, const std::string& name) {
  return std::ranges::any_of(replica.roster.peers(),
                             [&](const Peer& peer) { return peer.name == name && peer.is_active(); });
}

}  // namespace

MergeFacts merge_facts(const Replica& replica, const PartName& result, const std::vector<LogPart>& sources) {
  MergeFacts facts{.merges_allowed = replica.may_merge()};
  const QueueEntry* entry = replica.ledger.queue().find_adder(result);
  if (entry && entry->kind == EntryKind::merge && !replica.hold.needs_parts) {
    facts.has_active_author = is_active_peer(replica, entry->source_replica);
    facts.age_seconds = replica.node.unix_time() - entry->create_time;
  }
  for (const LogPart& source : sources) {
    const auto pursuit = replica.pursuits.find(source.name);
    const bool is_coming = pursuit != replica.pursuits.end() && pursuit->second.is_running;
    facts.source_bytes += source.bytes;
    if (!is_coming && !replica.shelf.find(source)) facts.missing_bytes += source.bytes;
  }
  return facts;
}

}  // namespace varve
