#include "replication/replica/statements/copy.h"

#include <algorithm>
#include <deque>

#include "core/error.h"
#include "core/log.h"
#include "replication/node/node.h"
#include "storage/catalog/catalog.h"

namespace varve {
namespace {

using namespace std::chrono_literals;

constexpr auto kCopyPatience = 2s;
constexpr size_t kMaxFilesPerRequest = 64;
constexpr auto kPatiencePerFile = 20ms;           // The peer syncs each one before it answers.
constexpr uint64_t kVerifiedBytesPerMs = 50'000;  // It also reads each file that is now whole.
constexpr int kPassOverFactor = 3;                // So a silent peer costs writers a bounded share of their time.

struct CopyPosition {
  size_t file = 0;
  uint64_t offset = 0;
};

// Blocks. Returns how long the peer may take over the request.
std::chrono::milliseconds fill_request(FileSystem& disk, const std::vector<PartFile>& files, CopyPosition& position,
                                       PeerRequest& request) {
  std::chrono::milliseconds patience = kCopyPatience;
  size_t room = kPieceBytes;
  while (position.file < files.size() && room > 0 && request.pieces.size() < kMaxFilesPerRequest) {
    const PartFile& file = files[position.file];
    const size_t size = request.pieces.emplace_back(read_piece(disk, file, position.offset, room)).bytes.size();
    room -= size;
    position.offset += size;
    if (position.offset < file.bytes) break;
    position = {position.file + 1, 0};
    patience += kPatiencePerFile + std::chrono::milliseconds(file.bytes / kVerifiedBytesPerMs);
  }
  return patience;
}

Task<bool> copy_to(Replica& replica, const Peer& peer, const std::vector<PartFile>& files) {
  const Clock& clock = replica.node.runtime.clock;
  for (CopyPosition position; position.file < files.size();) {
    PeerRequest request{.verb = PeerRequest::Verb::store};
    const auto patience =
        co_await on_worker([&] { return fill_request(replica.catalog.files(), files, position, request); });
    const auto start = clock.monotonic();
    try {
      co_await replica.ask(peer.name, peer.address, std::move(request), patience);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::ABORTED) throw;
      const auto now = clock.monotonic();
      replica.roster.pass_over(peer.name,
                               {now + kPassOverFactor * (now - start), replica.ledger.state().next_index + 1});
      log::warning("{}: replica {} took no copy, and is passed over until it has caught up. {}", replica.title(),
                   peer.name, error.message());
      co_return false;
    }
  }
  co_return true;
}

Task<> make_one_copy(Replica& replica, const std::vector<PartFile>& files, std::deque<Peer>& candidates,
                     std::vector<Peer>& holders) {
  while (!candidates.empty()) {
    const Peer peer = std::move(candidates.front());
    candidates.pop_front();
    const bool is_copied = co_await copy_to(replica, peer, files);
    if (is_copied) co_return holders.push_back(peer);
  }
}

// A quorum cannot do without a peer that was passed over, so it tries those last.
Task<std::deque<Peer>> copy_candidates(Replica& replica, bool for_quorum, const std::vector<Peer>& holders) {
  const std::vector<Peer> in_sync = co_await replica.roster.peers_in_sync();
  std::deque<Peer> candidates(in_sync.begin(), in_sync.end());
  for (const Peer& peer : replica.roster.active_peers()) {
    if (for_quorum && peer.passed_over) candidates.push_back(peer);
  }
  for (const Peer& holder : holders)
    std::erase_if(candidates, [&](const Peer& peer) { return peer.name == holder.name; });
  co_return candidates;
}

[[noreturn]] void fail_quorum(const Replica& replica, size_t required, size_t reached, std::string_view how) {
  throw Error(ErrorCode::TOO_FEW_LIVE_REPLICAS,
              "{} needs {} copies for insert_quorum, but only {} of its {} replicas {}. Nothing was written. Start the "
              "replicas that system.replicas lists as inactive, then retry.",
              replica.title(), required, reached, replica.roster.peers().size() + 1, how);
}

Task<> tell(Replica& replica, const Peer& peer, const PeerRequest& request) {
  try {
    co_await replica.ask(peer.name, peer.address, request, kCopyPatience);
  } catch (const Error& error) {
    log::debug("{}: {}", replica.title(), error.message());
  }
}

}  // namespace

Task<> make_copies(Replica& replica, const std::vector<PartFile>& files, Quorum quorum, std::vector<Peer>& holders) {
  const Clock& clock = replica.node.runtime.clock;
  const auto start = clock.monotonic();
  const size_t required = required_copies(quorum.setting, replica.roster.peers().size() + 1);
  Backoff backoff(50ms, 1s);
  while (true) {
    const size_t active = replica.roster.active_peers().size() + 1;
    if (active < required) fail_quorum(replica, required, active, "are active");

    std::deque<Peer> candidates = co_await copy_candidates(replica, required > 1, holders);
    std::vector<Task<>> copies;
    for (size_t copy = holders.size() + 1; copy < std::max<size_t>(required, 2); ++copy) {
      copies.push_back(make_one_copy(replica, files, candidates, holders));
    }
    co_await when_all(std::move(copies));
    if (holders.size() + 1 >= required) co_return;

    if (std::chrono::floor<std::chrono::milliseconds>(clock.monotonic() - start) >= quorum.timeout) {
      fail_quorum(replica, required, holders.size() + 1, "took the rows within insert_quorum_timeout");
    }
    co_await backoff.pause();
  }
}

Task<> tell_holders(Replica& replica, std::vector<Peer> holders, PeerRequest request) {
  std::vector<Task<>> calls;
  calls.reserve(holders.size());
  for (const Peer& peer : holders) calls.push_back(tell(replica, peer, request));
  co_await when_all(std::move(calls));
}

}  // namespace varve
