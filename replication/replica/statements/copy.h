// replication/replica/statements/copy.h: puts a statement's new files on other replicas before it commits.
#pragma once

#include <chrono>
#include <vector>

#include "replication/replica/replica.h"

namespace varve {

struct Quorum {
  uint64_t setting = 0;  // insert_quorum.
  std::chrono::milliseconds timeout{0};
};

// Copies to one peer that is in sync, if there is one, or to as many as the quorum needs. Adds each peer to `holders`
// once it has synced all the files. Throws TOO_FEW_LIVE_REPLICAS if the quorum is out of reach.
Task<> make_copies(Replica& replica, const std::vector<PartFile>& files, Quorum quorum, std::vector<Peer>& holders);

// Sends `request` to all the `holders`, and ignores those that fail.
Task<> tell_holders(Replica& replica, std::vector<Peer> holders, PeerRequest request);

}  // namespace varve
