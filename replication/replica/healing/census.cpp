#include "replication/replica/healing/census.h"

#include <algorithm>

#include "core/error.h"
#include "core/log.h"
#include "core/text/strings.h"
#include "query/rewrite/detached_parts.h"
#include "replication/node/node.h"
#include "replication/replica/healing/healing.h"
#include "replication/replica/membership.h"
#include "replication/replica/rejoin/standing.h"
#include "replication/replica/replica.h"
#include "storage/catalog/lost_journal.h"
#include "storage/catalog/origin.h"
#include "storage/part/file_check.h"

namespace varve {
namespace {

using namespace std::chrono_literals;

constexpr auto kInventoryPatience = 3s;

// A merged part has no checksum in the log, so only its footer says which it is.
std::optional<PartName> merged_name(const Stray& stray, TableId table) {
  const PartFooter& footer = stray.part->footer();
  if (footer.table_id != table.text() || !footer.origin.starts_with("merge ")) return std::nullopt;
  return PartOrigin::parse(footer.origin).name;
}

// Blocks.
std::vector<Stray> readable_strays(const Catalog& catalog) {
  std::vector<Stray> strays = list_strays(catalog);
  std::erase_if(strays, [](const Stray& stray) { return !stray.part; });
  return strays;
}

// Blocks. A held file that cannot be read counts as whole, which is the careful answer.
Inventory read_footers(const Replica& replica, const std::map<uint64_t, DataFilePtr>& held) {
  Inventory inventory;
  const auto add = [&](const PartFooter& footer) {
    (footer.is_overlay ? inventory.overlays : inventory.whole_files).insert(footer.checksum);
  };
  for (const Stray& stray : readable_strays(replica.catalog)) {
    add(stray.part->footer());
    if (const std::optional<PartName> name = merged_name(stray, replica.local_id)) inventory.hidden.insert(*name);
  }
  for (const auto& [checksum, file] : held) {
    try {
      add(file->part()->footer());
    } catch (const Error&) {
      inventory.whole_files.insert(checksum);
    }
  }
  return inventory;
}

// Blocks. Null if the stray is damaged.
DataFilePtr copy_stray(Catalog& catalog, const Stray& stray) {
  const PartFooter& footer = stray.part->footer();
  FilePiece piece{footer.checksum, footer.file_bytes};
  IncomingPart copy(catalog, piece);
  try {
    const std::unique_ptr<ReadableFile> source = catalog.files().open(stray.path);
    for (;; piece.offset = copy.received()) {
      piece.bytes.resize(std::min<uint64_t>(kPieceBytes, piece.file_bytes - piece.offset));
      source->read_at(piece.offset, piece.bytes.data(), piece.bytes.size());
      if (DataFilePtr file = copy.append(piece)) return file;
    }
  } catch (const Error& error) {
    if (!shows_damage(error)) throw;
    catalog.files().rename(stray.path, stray.path + ".broken");  // So that it no longer counts as a copy.
    return nullptr;
  }
}

// One whose znodes are gone registers again when it is back, with all that it has, unless it was dropped.
Task<bool> may_come_back(const Replica& replica, const std::string& name, const KnownReplica& known) {
  const bool is_removed = co_await was_removed(replica.node.coordinator(), replica.paths, name);
  if (is_removed || known.is_dropped()) co_return false;
  try {
    const std::optional<Standing> standing = co_await ask_standing(replica, name, known, 0, kInventoryPatience);
    co_return standing.has_value();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::ABORTED) throw;
  }
  co_return true;
}

Task<Inventory> ask_for_inventory(const Replica& replica, std::string name) {
  const std::vector<Peer> active = replica.roster.active_peers();
  const auto peer = std::ranges::find(active, name, &Peer::name);
  std::string trouble = "It is not active.";
  try {
    if (peer != active.end()) {
      const PeerRequest request{.verb = PeerRequest::Verb::inventory};
      const PeerAnswer answer = co_await replica.ask(name, peer->address, request, kInventoryPatience);
      co_return Inventory::from_bytes(answer.inventory);
    }
  } catch (const Error& error) {
    if (error.code() == ErrorCode::ABORTED) throw;
    trouble = error.message();
  }
  throw Error(
      ErrorCode::NO_REPLICA_HAS_PART,
      "Replica {0} may have what is missing. {1} Start it; if it is gone for good, SYSTEM DROP REPLICA {2} lets "
      "the table go on without those rows.",
      name, trouble, quote_string(name));
}

}  // namespace

Inventory list_detached(const Replica& replica) {
  Inventory inventory;
  for (const DetachedPart& part : list_detached_parts(replica.catalog, replica.local_id)) {
    inventory.detached.insert(part.name);
  }
  for (const std::string& name : lost_part_names(replica)) inventory.lost.insert(PartName::parse(name).value());
  const auto& entries = replica.ledger.queue().entries();
  for (auto item = entries.lower_bound(replica.ledger.log_pointer()); item != entries.end(); ++item) {
    const Detachment& change = item->second.detachment;
    inventory.detached.insert(change.detached.begin(), change.detached.end());
    for (const PartName& name : change.undetached) inventory.detached.erase(name);
    for (const PartName& name : change.ignored) inventory.detached.erase(name);
    inventory.lost.insert(change.lost.begin(), change.lost.end());
  }
  return inventory;
}

// The shelf is listed without a pause, so a file that moves on it is seen in one place or the other.
Task<Inventory> take_inventory(Replica& replica) {
  const std::map<uint64_t, DataFilePtr> held = replica.shelf.held();
  Inventory inventory = co_await on_worker([&] { return read_footers(replica, held); });
  if (replica.has_diverged) throw Error(ErrorCode::TABLE_IS_READ_ONLY, "It is being rebuilt.");

  inventory.visible = replica.shelf.visible_names();
  for (const auto& [name, file] : replica.shelf.spares()) inventory.hidden.insert(name);
  for (const auto& [checksum, file] : replica.shelf.held()) {
    if (!inventory.overlays.contains(checksum)) inventory.whole_files.insert(checksum);
  }
  for (const auto& [name, pursuit] : replica.pursuits) inventory.is_receiving |= pursuit.is_storing;
  inventory.recipes = replica.ledger.queue().recipes();
  inventory.is_adopting = is_adopting(replica.ledger.queue());
  co_return inventory;
}

Task<Inventory> take_census(Replica& replica) {
  Coordinator& coordinator = replica.node.coordinator();
  co_await coordinator.sync();
  const std::optional<std::vector<std::string>> names = co_await coordinator.children(replica.paths.replicas());
  if (!names || std::ranges::count(*names, replica.name) == 0) {
    throw Error(ErrorCode::TABLE_IS_READ_ONLY, "This replica is not registered.");
  }
  std::set<std::string> others(names->begin(), names->end());
  const KnownReplicas known = standing_of(replica).known;
  for (const auto& peer : known) {
    if (others.contains(peer.first)) continue;
    const bool counts = co_await may_come_back(replica, peer.first, peer.second);
    if (counts) others.insert(peer.first);
  }
  others.erase(replica.name);

  std::vector<Task<Inventory>> questions;
  questions.reserve(others.size());
  for (const std::string& name : others) questions.push_back(ask_for_inventory(replica, name));
  const std::vector<Inventory> answers = co_await when_all(std::move(questions));
  Inventory all = co_await take_inventory(replica);
  for (const Inventory& answer : answers) all.add(answer);
  co_return all;
}

Task<> shelve_strays(Replica& replica) {
  const std::vector<Stray> strays = co_await on_worker([&] { return readable_strays(replica.catalog); });
  if (strays.empty()) co_return;
  std::set<uint64_t> checksums;
  std::set<PartName> merged;
  const auto note_if_lacking = [&](const LogPart& part) {
    if (replica.shelf.find(part) || replica.shelf.find_held(part.checksum)) return;
    if (part.checksum == 0) merged.insert(part.name);
    checksums.insert(part.checksum);
  };
  for (const auto& [index, entry] : replica.ledger.queue().entries())
    std::ranges::for_each(entry.adds, note_if_lacking);
  for (const auto& [name, recipe] : replica.ledger.queue().recipes())
    std::ranges::for_each(recipe.sources, note_if_lacking);

  for (const Stray& stray : strays) {
    const std::optional<PartName> name = merged_name(stray, replica.local_id);
    const bool is_named = name && merged.contains(*name);
    if (!is_named && !checksums.contains(stray.part->footer().checksum)) continue;
    const DataFilePtr file = co_await on_worker([&] { return copy_stray(replica.catalog, stray); });
    if (!file) continue;
    log::info("{}: took {} back.", replica.title(), stray.path);
    if (is_named) {
      replica.shelf.add_spare(*name, file);
    } else {
      const std::vector<PartFile> files{{file, stray.part->footer().checksum, stray.part->footer().file_bytes}};
      co_await replica.shelf.hold(files, Shelf::Writer::peer);
    }
    replica.unpublished.set();
  }
}

}  // namespace varve
