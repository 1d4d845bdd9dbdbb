#include "ddl/healing/mirror.h"

#include "ddl/healing/recovery.h"
#include "query/table/tables.h"
#include "replication/node/node.h"

namespace varve {
namespace {

constexpr const char* kHeadKey = "mirror/head";
constexpr std::string_view kHashKeys = "mirror/item/";

ItemHashes recorded_hashes(const Catalog& catalog) {
  ItemHashes hashes;
  for (const auto& [key, entry] : catalog.entries(kServerScope, kHashKeys)) {
    hashes.emplace_hint(hashes.end(), key.substr(kHashKeys.size()), entry.value);
  }
  return hashes;
}

Transaction record_of(const Catalog& catalog, const MirrorHead& head, const ItemHashes& hashes) {
  Transaction record;
  record.put(kServerScope, kHeadKey, head.text());
  const ItemHashes recorded = recorded_hashes(catalog);
  for (const auto& [key, hash] : recorded) {
    if (!hashes.contains(key)) record.erase(kServerScope, std::string(kHashKeys) + key);
  }
  for (const auto& [key, hash] : hashes) {
    const auto old = recorded.find(key);
    if (old == recorded.end() || old->second != hash) record.put(kServerScope, std::string(kHashKeys) + key, hash);
  }
  return record;
}

}  // namespace

bool CatalogMirror::was_ever_written(const Catalog& catalog) {
  return catalog.entry(kServerScope, kHeadKey).has_value();
}

std::string CatalogMirror::path() const { return mirror_path(node_.options.name); }

// Nothing also if the folder was another node's.
std::optional<MirrorHead> CatalogMirror::own_head() const {
  const std::optional<CatalogEntry> entry = tables_.catalog().entry(kServerScope, kHeadKey);
  if (!entry) return std::nullopt;
  const MirrorHead head = MirrorHead::parse(entry->value);
  return head.node == node_.options.name ? std::optional(head) : std::nullopt;
}

Task<> CatalogMirror::recover() {
  Coordinator& coordinator = node_.coordinator();
  if (stored_) {
    const bool is_known = co_await is_unchanged(coordinator, path(), *stored_);
    if (is_known) co_return;
  }
  stored_.reset();
  is_up_to_date_ = false;
  StoredMirror stored = co_await read_mirror(coordinator, path());
  const std::optional<MirrorHead> own = own_head();
  const bool is_own_lineage = stored.head && own && stored.head->lineage == own->lineage;
  if (stored.head && (!is_own_lineage || stored.head->serial > own->serial)) {
    const CatalogItems mirrored = co_await read_items(coordinator, path(), stored);
    co_await on_worker([&] { take_lost_items(stored, mirrored, is_own_lineage); });
  }
  stored_ = std::move(stored);
}

void CatalogMirror::take_lost_items(const StoredMirror& stored, const CatalogItems& mirrored, bool is_own_lineage) {
  const Catalog& catalog = tables_.catalog();
  const CatalogItems local = lister_.list();
  const LostKeys keys =
      find_lost_keys(local.hashes, is_own_lineage ? recorded_hashes(catalog) : ItemHashes(), mirrored.hashes);
  LostChanges changes;
  for (const std::string& key : keys.changed) changes.changed.push_back(MirrorItem::parse(*mirrored.texts.at(key)));
  if (stored.is_complete()) {
    for (const std::string& key : keys.dropped) changes.dropped.push_back(MirrorItem::parse(*local.texts.at(key)));
  }
  redo_lost_changes(changes, record_of(catalog, *stored.head, mirrored.hashes), tables_, node_.resources);
}

Task<> CatalogMirror::update(bool only_tables) {
  if (only_tables && is_up_to_date_ && !lister_.has_new_tables()) co_return;
  is_up_to_date_ = false;
  const CatalogItems items = co_await on_worker([&] { return lister_.list(); });
  if (!holds_exactly(*stored_, items)) {
    MirrorHead head = own_head().value_or(MirrorHead{node_.options.name, RandomId::generate().text()});
    ++head.serial;
    Catalog& catalog = tables_.catalog();
    co_await on_worker([&] { catalog.commit(record_of(catalog, head, items.hashes)); });
    co_await write_mirror(node_.coordinator(), path(), head, items, *stored_);
  }
  is_up_to_date_ = true;
}

}  // namespace varve
