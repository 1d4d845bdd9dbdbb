#include "replication/replica/serve.h"

#include "core/error.h"
#include "core/text/strings.h"
#include "replication/log/binary.h"
#include "replication/node/node.h"
#include "replication/replica/healing/census.h"
#include "replication/replica/rejoin/standing.h"
#include "replication/replica/replica.h"
#include "storage/catalog/catalog.h"
#include "storage/part/file_check.h"

namespace varve {
namespace {

using namespace std::chrono_literals;

constexpr auto kSettleWait = 1500ms;

// Returns the file if this piece completes it. An arrival is out of the replica's list while a worker has it.
Task<DataFilePtr> store_piece(Replica& replica, const FilePiece& piece, bool is_one_of_few) {
  auto known = replica.arrivals.extract(piece.checksum);
  std::unique_ptr<IncomingPart> incoming = known.empty() ? nullptr : std::move(known.mapped().part);
  DataFilePtr file = co_await on_worker([&] {
    if (!incoming) incoming = std::make_unique<IncomingPart>(replica.catalog, piece, is_one_of_few);
    return incoming->append(piece);
  });
  if (file) co_return file;
  replica.arrivals[piece.checksum] = {std::move(incoming), replica.node.runtime.clock.monotonic()};
  replica.announce();
  co_return nullptr;
}

// The pieces are of different files, so their syncs can overlap.
Task<> store(Replica& replica, const std::vector<FilePiece>& pieces) {
  const bool are_few = pieces.size() <= DataFile::kMaxUnsyncedFiles;
  std::vector<Task<DataFilePtr>> stores;
  stores.reserve(pieces.size());
  for (const FilePiece& piece : pieces) stores.push_back(store_piece(replica, piece, are_few));
  const std::vector<DataFilePtr> files = co_await when_all(std::move(stores));
  std::vector<PartFile> whole;
  for (size_t i = 0; i < pieces.size(); ++i) {
    if (files[i]) whole.push_back({files[i], pieces[i].checksum, pieces[i].file_bytes});
  }
  if (whole.empty()) co_return;
  co_await replica.shelf.hold(std::move(whole), Shelf::Writer::peer);
  replica.unpublished.set();
  replica.announce();
}

// Null for a part without rows. The newest file of a rewritten part may be here before those that it lies over.
std::optional<DataFilePtr> find_layer(const Shelf& shelf, const PeerRequest& request) {
  std::optional<DataFilePtr> file = shelf.find(request.part);
  if (file && !*file) return file;
  if (!file) file = shelf.find_held(request.part.checksum);
  const std::vector<DataFilePtr> layers = *file ? (*file)->layers() : std::vector<DataFilePtr>();
  if (request.layer >= layers.size()) return std::nullopt;
  return layers[layers.size() - 1 - request.layer];
}

Task<> lend(Replica& replica, const PeerRequest& request, PeerAnswer& answer) {
  const std::optional<DataFilePtr> file = find_layer(replica.shelf, request);
  if (!file) co_return;
  replica.shelf.keep_longer(request.part.name);
  answer.holding = *file ? PeerAnswer::Holding::file : PeerAnswer::Holding::no_rows;
  if (!*file) co_return;
  if ((*file)->health() == DataFile::Health::damaged) throw Error(ErrorCode::CORRUPTED_DATA, "Its file is damaged.");
  try {
    answer.piece = co_await on_worker(
        [&] { return read_piece(replica.catalog.files(), describe_file(*file), request.position, kPieceBytes); });
  } catch (const Error& error) {
    if (shows_damage(error)) (*file)->suspect();
    throw;
  }
}

}  // namespace

Task<PeerAnswer> serve_peer(Node& node, PeerRequest request) {
  using Verb = PeerRequest::Verb;
  PeerAnswer answer{.node = node.options.name, .run_id = node.run_id()};
  if (request.verb == Verb::identify) co_return answer;

  const std::shared_ptr<Replica> replica = node.find_replica(request.replica_path);
  if (!replica || replica->paths.id != request.table_id) {
    if (request.verb == Verb::standing) co_return answer;
    throw Error(ErrorCode::NO_SUCH_INTERSERVER_IO_ENDPOINT, "This server does not have the replica {}.",
                quote_string(request.replica_path.substr(0, 200)));
  }
  if (request.verb == Verb::store) {
    co_await store(*replica, request.pieces);
  } else if (request.verb == Verb::discard) {
    for (const FilePiece& piece : request.pieces) replica->shelf.let_go(piece.checksum);
  } else if (request.verb == Verb::settle) {
    const auto is_done = [&] { return replica->ledger.has_done(request.position); };
    answer.is_settled = co_await replica->wait_until(is_done, kSettleWait);
  } else if (request.verb == Verb::standing) {
    Standing standing = standing_of(*replica);
    if (request.position != 0) standing = co_await durable_standing(*replica, request.position);
    answer.log_state = standing.text();
  } else if (request.verb == Verb::fetch) {
    co_await lend(*replica, request, answer);
  } else if (request.verb == Verb::doubt) {
    if (const DataFilePtr file = find_layer(replica->shelf, request).value_or(nullptr)) file->suspect();
  } else if (request.verb == Verb::inventory) {
    const Inventory inventory = co_await take_inventory(*replica);
    answer.inventory = inventory.to_bytes();
  } else {
    answer.log_state = to_bytes(replica->ledger.state());
    answer.recipes = to_bytes(replica->ledger.queue().recipes());
    answer.inventory = list_detached(*replica).to_bytes();
  }
  co_return answer;
}

}  // namespace varve
