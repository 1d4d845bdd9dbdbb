#include "replication/replica/fetch.h"

#include "core/counters.h"
#include "core/error.h"
#include "core/log.h"
#include "replication/node/node.h"
#include "replication/replica/statements/copy.h"
#include "storage/part/file_check.h"

namespace varve {
namespace {

using namespace std::chrono_literals;

constexpr auto kFetchPatience = 3s;

void check_answer(const PeerRequest& request, const PeerAnswer& answer) {
  if (answer.holding == PeerAnswer::Holding::nothing) throw Error(ErrorCode::NO_SUCH_DATA_PART, "It lacks the part.");
  if (request.part.checksum != 0 && request.layer == 0 && answer.piece.checksum != request.part.checksum) {
    throw Error(ErrorCode::CHECKSUM_DOESNT_MATCH, "Its file does not have the checksum that the log names.");
  }
}

// Blocks. Returns the file once it is whole.
DataFilePtr store_piece(Catalog& catalog, std::unique_ptr<IncomingPart>& download, const FilePiece& piece) {
  std::unique_ptr<IncomingPart> incoming = std::move(download);
  if (incoming && !incoming->is_same_file(piece)) return nullptr;  // Each replica's merge has its own bytes.
  if (!incoming) incoming = std::make_unique<IncomingPart>(catalog, piece);
  DataFilePtr file = incoming->append(piece);
  if (!file) download = std::move(incoming);
  return file;
}

// The lender sends its bytes unchecked, so it is told if they are damaged.
Task<DataFilePtr> store(Replica& replica, const ReplicaReport& source, const PeerRequest& request,
                        const FilePiece& piece, Pursuit& pursuit) {
  pursuit.is_storing = true;
  try {
    DataFilePtr file = co_await on_worker([&] { return store_piece(replica.catalog, pursuit.download, piece); });
    pursuit.is_storing = false;
    co_return file;
  } catch (const Error& error) {
    pursuit.is_storing = false;
    if (!shows_damage(error)) throw;
    const PeerRequest doubt{.verb = PeerRequest::Verb::doubt, .part = request.part, .layer = request.layer};
    replica.scope.spawn(tell_holders(replica, {Peer{source.name, source.address}}, doubt));
    throw Error(ErrorCode::CORRUPTED_DATA, "Its file is damaged.");
  }
}

Task<DataFilePtr> fetch_from(Replica& replica, const ReplicaReport& source, const LogPart& part, Pursuit& pursuit) {
  PeerRequest request{.verb = PeerRequest::Verb::fetch, .part = part, .layer = pursuit.layers.size()};
  while (pursuit.is_repair || replica.ledger.queue().wants(part.name)) {
    request.position = pursuit.download ? pursuit.download->received() : 0;
    const PeerAnswer answer = co_await replica.ask(source.name, source.address, request, kFetchPatience);
    check_answer(request, answer);
    if (answer.holding == PeerAnswer::Holding::no_rows) co_return nullptr;
    DataFilePtr file = co_await store(replica, source, request, answer.piece, pursuit);
    if (file) co_return file;
  }
  throw Error(ErrorCode::ABORTED, "The part is no longer needed.");
}

}  // namespace

Task<DataFilePtr> fetch_part(Replica& replica, const LogPart& part, Pursuit& pursuit) {
  const Semaphore::Permit slot = co_await replica.node.fetch_slots.acquire();
  const counters::InProgress running(counters::Gauge::running_fetches);
  const std::vector<ReplicaReport> sources = co_await replica.roster.sources();
  std::string failures;
  for (const ReplicaReport& source : sources) {
    try {
      DataFilePtr file = co_await fetch_from(replica, source, part, pursuit);
      counters::add(counters::Event::part_fetches);
      log::info("{}: fetched part {} from replica {}.{}", replica.title(), part.name.text(), source.name, failures);
      co_return file;
    } catch (const Error& error) {
      if (error.code() == ErrorCode::ABORTED) throw;
      failures += fmt::format(" Tried replica {}: {}", source.name, error.message());
    }
  }
  counters::add(counters::Event::failed_part_fetches);
  throw Error(ErrorCode::NO_REPLICA_HAS_PART, "No active replica gave the part {}.{}", part.name.text(), failures);
}

Task<DataFilePtr> fetch_whole_part(Replica& replica, LogPart part) {
  Pursuit pursuit{.is_repair = true};
  std::vector<DataFilePtr>& layers = pursuit.layers;
  for (bool lies_over_more = true; lies_over_more;) {
    const DataFilePtr file = co_await fetch_part(replica, part, pursuit);
    if (!file) co_return nullptr;
    layers.push_back(file);
    lies_over_more = co_await on_worker([&] { return file->part()->footer().is_overlay; });
  }
  if (layers.size() == 1) co_return layers.front();
  const auto stack = std::make_shared<DataFile>(std::vector(layers.rbegin(), layers.rend()));
  co_await on_worker([&] { stack->part(); });  // Its files may have come from different replicas.
  co_return stack;
}

}  // namespace varve
