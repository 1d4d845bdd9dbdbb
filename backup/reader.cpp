#include "backup/reader.h"

#include <algorithm>

#include "backup/writer.h"
#include "core/error.h"
#include "storage/encoding/block.h"

namespace varve::backup {
namespace {

constexpr size_t kPieceBytes = size_t{1} << 20;
constexpr uint64_t kMaxManifestBytes = uint64_t{1} << 30;

[[noreturn]] void fail_file(const Place& place, std::string_view name, std::string_view fault) {
  throw Error(ErrorCode::BACKUP_DAMAGED, "The backup {} is damaged: its file {} {}.", place.title(), name, fault);
}

Manifest read_manifest(const Address& address, const FileAccess& access) {
  const Place place(address, FileAccess::Purpose::reading, access);
  const std::optional<StoredFile> file = place.find(kManifestName);
  if (!file) {
    throw Error(ErrorCode::BACKUP_NOT_FOUND, "There is no backup at {}.{}", place.title(),
                place.find(kLockName) ? " One was begun there, and is still running or was cut off." : "");
  }
  if (file->size > kMaxManifestBytes) fail_file(place, kManifestName, "is too large");
  try {
    return Manifest::parse(place.read_all(*file));
  } catch (Error& error) {
    error.add_place(place.title());
    throw;
  }
}

}  // namespace

std::vector<FoundBackup> find_shards(const Address& address, const FileAccess& access) {
  Manifest whole = read_manifest(address, access);
  std::vector<FoundBackup> found;
  for (uint64_t number = 1; number <= whole.shards; ++number) {
    const Address shard = address.below(shard_folder(number));
    found.push_back({shard, read_manifest(shard, access)});
  }
  if (found.empty()) found.push_back({address, std::move(whole)});
  return found;
}

FoundBackup find_backup(const Address& address, const FileAccess& access) {
  std::vector<FoundBackup> shards = find_shards(address, access);
  if (shards.size() == 1) return std::move(shards[0]);
  throw Error(ErrorCode::BAD_ARGUMENTS, "{} has {} shards. Add ON CLUSTER, or name one of them, as in {}.",
              address.title(), shards.size(), shards[0].address.title());
}

const StoredFile* Reader::Link::find_whole(const std::string& name) const {
  const auto found = stored.find(name);
  return found != stored.end() && found->second.size == manifest.files.at(name).bytes ? &found->second : nullptr;
}

Reader::Reader(const Address& address, std::optional<Address> base, const FileAccess& access)
    : access_(access), moved_base_(std::move(base)) {
  add_link(find_backup(address, access));
}

Manifest::Base Reader::as_base() const { return {chain_[0].manifest.id, chain_[0].place.address()}; }

void Reader::add_link(FoundBackup backup) {
  backup.manifest.tables.clear();  // Only its files matter here, and a chain may be long.
  const Place place(std::move(backup.address), FileAccess::Purpose::reading, access_);
  chain_.push_back({place, std::move(backup.manifest), place.list()});
}

FoundBackup Reader::find_next_base() const {
  const Link& last = chain_.back();
  Address address = chain_.size() == 1 && moved_base_ ? *moved_base_ : last.manifest.base->address;
  address.borrow_keys(last.place.address());
  FoundBackup base;
  try {
    base = find_backup(address, access_);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::BACKUP_NOT_FOUND) throw;
    throw Error(ErrorCode::NO_BASE_BACKUP, "{} needs its base. {} Put it back there.", last.place.title(),
                error.message());
  }
  const auto is_same = [&](const Link& link) { return link.manifest.id == base.manifest.id; };
  if (base.manifest.id == last.manifest.base->id && std::ranges::none_of(chain_, is_same)) return base;
  throw Error(ErrorCode::WRONG_BASE_BACKUP, "{} is not the backup that {} was based on.", address.title(),
              last.place.title());
}

const Reader::Link* Reader::find_holder(const std::string& name) {
  for (size_t i = 0;; ++i) {
    if (chain_[i].manifest.files.contains(name)) return &chain_[i];
    if (!chain_[i].manifest.base) return nullptr;
    if (i + 1 == chain_.size()) add_link(find_next_base());
  }
}

bool Reader::has(const std::string& name) {
  const Link* holder = find_holder(name);
  return holder && holder->find_whole(name);
}

uint64_t Reader::read(const std::string& name, OutputStream& output, const Execution& execution) {
  const Link* holder = find_holder(name);
  if (!holder) fail_file(chain_[0].place, name, "is listed nowhere");
  const StoredFile* file = holder->find_whole(name);
  if (!file) fail_file(holder->place, name, holder->stored.contains(name) ? "has the wrong size" : "is missing");

  const std::unique_ptr<InputStream> input = holder->place.read(*file);
  std::string piece(std::min<uint64_t>(kPieceBytes, file->size), '\0');
  RunningChecksum checksum;
  while (const size_t bytes = input->read(piece.data(), piece.size())) {
    execution.check();
    checksum.add({piece.data(), bytes});
    output.write({piece.data(), bytes});
  }
  if (checksum.value() == holder->manifest.files.at(name).checksum) return file->size;
  fail_file(holder->place, name, "does not match its checksum");
}

}  // namespace varve::backup
