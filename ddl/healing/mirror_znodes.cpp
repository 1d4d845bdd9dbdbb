#include "ddl/healing/mirror_znodes.h"

#include <algorithm>

#include "core/error.h"
#include "core/text/strings.h"
#include "replication/log/line_reader.h"
#include "replication/node/directory.h"

namespace varve {
namespace {

constexpr size_t kPieceBytes = 256 << 10;
constexpr size_t kOpOverheadBytes = 64;
constexpr size_t kBatchBytes = Coordinator::kMaxMultiBytes - 2 * kPieceBytes;

// By name. They point into `items`.
std::map<std::string, std::string_view> pieces_of(const CatalogItems& items) {
  std::map<std::string, std::string_view> pieces;
  for (const auto& [key, hash] : items.hashes) {
    const std::string_view text = *items.texts.at(key);
    const size_t count = (text.size() + kPieceBytes - 1) / kPieceBytes;
    for (size_t i = 0; i < count; ++i) {
      pieces.emplace(fmt::format("{}.{}.{:04}.{}", key, hash, i, count), text.substr(i * kPieceBytes, kPieceBytes));
    }
  }
  return pieces;
}

// One version of an item, as far as its pieces have been read.
struct Assembly {
  std::string text;
  size_t pieces = 0;
  std::string wanted_pieces;
  int64_t zxid = 0;
};

ZnodeOps changes_to(const std::string& path, const std::map<std::string, std::string_view>& wanted,
                    const StoredMirror& mirror) {
  ZnodeOps changes;
  for (const auto& [name, bytes] : wanted) {
    if (!mirror.pieces.contains(name))
      changes.push_back(ZnodeOp::create(fmt::format("{}/{}", path, name), std::string(bytes)));
  }
  for (const std::string& name : mirror.pieces) {
    if (!wanted.contains(name)) changes.push_back(ZnodeOp::remove(fmt::format("{}/{}", path, name)));
  }
  return changes;
}

}  // namespace

MirrorHead MirrorHead::parse(std::string_view text) {
  LineReader in(text, "The mirror of this node's catalog");
  in.require_version("format version", kMirrorFormatVersion);
  return {std::string(in.field("node")), std::string(in.field("lineage")), in.number(in.field("serial")),
          in.number(in.field("pieces"))};
}

std::string MirrorHead::text() const {
  return fmt::format("format version: {}\nnode: {}\nlineage: {}\nserial: {}\npieces: {}\n", kMirrorFormatVersion, node,
                     lineage, serial, pieces);
}

std::string mirror_path(std::string_view node) { return node_path(node) + "/catalog"; }

Task<StoredMirror> read_mirror(Coordinator& coordinator, std::string path) {
  co_await coordinator.sync();
  const std::optional<Znode> head = co_await coordinator.get(path);
  const auto names = co_await coordinator.children(path);
  StoredMirror mirror;
  if (!head || !names) co_return mirror;
  mirror.head = MirrorHead::parse(head->data);
  mirror.version = head->stat.version;
  mirror.pieces.insert(names->begin(), names->end());
  co_return mirror;
}

Task<bool> is_unchanged(Coordinator& coordinator, std::string path, const StoredMirror& mirror) {
  const std::optional<ZnodeStat> stat = co_await coordinator.exists(std::move(path));
  if (!stat || !mirror.head) co_return !stat && !mirror.head;
  co_return stat->version == mirror.version&& static_cast<size_t>(stat->child_count) == mirror.pieces.size();
}

Task<CatalogItems> read_items(Coordinator& coordinator, std::string path, const StoredMirror& mirror) {
  std::vector<std::string> paths;
  paths.reserve(mirror.pieces.size());
  for (const std::string& name : mirror.pieces) paths.push_back(fmt::format("{}/{}", path, name));
  const std::vector<std::optional<Znode>> znodes = co_await get_all(coordinator, std::move(paths));

  std::map<std::pair<std::string, std::string>, Assembly> versions;  // By key and hash.
  auto znode = znodes.begin();
  for (const std::string& name : mirror.pieces) {
    const std::optional<Znode>& piece = *znode++;
    if (!piece) throw Error(ErrorCode::KEEPER_EXCEPTION, "{} changed while it was being read.", path);
    const std::vector<std::string_view> fields = split(name, '.');
    if (fields.size() != 4) continue;
    Assembly& version = versions[{std::string(fields[0]), std::string(fields[1])}];
    version.text += piece->data;
    ++version.pieces;
    version.wanted_pieces = fields[3];
    version.zxid = piece->stat.created_zxid;
  }

  CatalogItems items;
  std::map<std::string, int64_t> newest;
  for (auto& [id, version] : versions) {
    const auto& [key, hash] = id;
    if (std::to_string(version.pieces) != version.wanted_pieces || version.zxid < newest[key]) continue;
    newest[key] = version.zxid;
    items.hashes[key] = hash;
    items.texts[key] = std::make_shared<const std::string>(std::move(version.text));
  }
  co_return items;
}

bool holds_exactly(const StoredMirror& mirror, const CatalogItems& items) {
  const auto has_name = [](const auto& piece, const std::string& name) { return piece.first == name; };
  return mirror.is_complete() && std::ranges::equal(pieces_of(items), mirror.pieces, has_name);
}

Task<> write_mirror(Coordinator& coordinator, std::string path, MirrorHead head, const CatalogItems& items,
                    StoredMirror& mirror) {
  const std::map<std::string, std::string_view> wanted = pieces_of(items);
  ZnodeOps changes = changes_to(path, wanted, mirror);
  size_t next = 0;
  do {
    ZnodeOps ops(1);
    for (size_t bytes = 0; next < changes.size() && bytes < kBatchBytes; ++next) {
      bytes += changes[next].path.size() + changes[next].data.size() + kOpOverheadBytes;
      ops.push_back(std::move(changes[next]));
    }
    head.pieces = next == changes.size() ? wanted.size() : 0;
    ops[0] = mirror.head ? ZnodeOp::set(path, head.text(), mirror.version++) : ZnodeOp::create(path, head.text());
    co_await apply_or_throw(coordinator, std::move(ops));
    mirror.head = head;
  } while (next < changes.size());

  mirror.pieces.clear();
  for (const auto& [name, bytes] : wanted) mirror.pieces.insert(mirror.pieces.end(), name);
}

}  // namespace varve
