#include "replication/replica/shelf.h"

#include "core/error.h"
#include "replication/async/scope.h"
#include "storage/catalog/catalog.h"

namespace varve {
namespace {

using namespace std::chrono_literals;

// A peer that comes later than this fetches the part that replaced it.
constexpr auto kSpareTime = 20s;

// For the copy of an INSERT whose writer went away without a word.
constexpr auto kPeerHoldTime = 30min;

constexpr std::string_view kHeldKeys = "held/";
constexpr std::string_view kNoRowsKeys = "no-rows/";
constexpr const char* kOwn = "own";
constexpr const char* kCopy = "copy";

std::string held_key(uint64_t checksum) { return fmt::format("{}{}", kHeldKeys, checksum); }
std::string no_rows_key(const PartName& name) { return fmt::format("{}{}", kNoRowsKeys, name.text()); }

}  // namespace

Shelf::Shelf(Catalog& catalog, TableId table, Clock& clock) : catalog_(catalog), table_(table), clock_(clock) {
  if (const TableStatePtr state = catalog.snapshot()->find_table(table)) {
    for (const ActivePart& part : state->parts) visible_.emplace(part.name, part.file);
  }
  for (const auto& [key, entry] : catalog.entries(table, kNoRowsKeys)) {
    visible_.emplace(PartName::parse(key.substr(kNoRowsKeys.size())).value(), nullptr);
  }
  for (const auto& [key, entry] : catalog.entries(table, kHeldKeys)) {
    const auto until = clock.monotonic() + (entry.value == kOwn ? 0min : kPeerHoldTime);
    held_[std::stoull(key.substr(kHeldKeys.size()))] = {entry.file, until};
  }
}

std::optional<DataFilePtr> Shelf::find(const LogPart& part) const {
  if (std::optional<DataFilePtr> file = find_visible(part.name)) return file;
  if (DataFilePtr held = find_held(part.checksum); held && part.is_inserted()) return held;
  if (const auto spare = spare_.find(part.name); spare != spare_.end()) return spare->second.file;
  return std::nullopt;
}

std::optional<DataFilePtr> Shelf::find_visible(const PartName& name) const {
  const auto found = visible_.find(name);
  return found == visible_.end() ? std::nullopt : std::optional(found->second);
}

DataFilePtr Shelf::find_held(uint64_t checksum) const {
  const auto found = held_.find(checksum);
  return found == held_.end() ? nullptr : found->second.file;
}

std::set<PartName> Shelf::visible_names() const {
  std::set<PartName> names;
  for (const auto& [name, file] : visible_) names.insert(names.end(), name);
  return names;
}

std::map<PartName, DataFilePtr> Shelf::spares() const {
  std::map<PartName, DataFilePtr> files;
  for (const auto& [name, kept] : spare_) files.emplace(name, kept.file);
  return files;
}

std::map<uint64_t, DataFilePtr> Shelf::held() const {
  std::map<uint64_t, DataFilePtr> files;
  for (const auto& [checksum, kept] : held_) files.emplace(checksum, kept.file);
  return files;
}

void Shelf::add_spare(const PartName& name, DataFilePtr file) {
  spare_[name] = {std::move(file), clock_.monotonic() + kSpareTime};
}

void Shelf::keep_longer(const PartName& name) {
  if (const auto spare = spare_.find(name); spare != spare_.end()) add_spare(name, spare->second.file);
}

Task<> Shelf::hold(std::vector<PartFile> files, Writer writer, Transaction record) {
  const bool is_own = writer == Writer::this_server;
  const auto until = is_own ? std::chrono::steady_clock::time_point::max() : clock_.monotonic() + kPeerHoldTime;
  for (const PartFile& part : files) {
    // A statement that tries again has let its files go in between.
    if (const auto held = held_.find(part.checksum); held != held_.end()) held->second.until = until;
  }
  for (const PartFile& part : files) record.put(table_, held_key(part.checksum), is_own ? kOwn : kCopy, part.file);
  co_await on_worker([&] { catalog_.commit(record); });
  for (const PartFile& part : files) held_[part.checksum] = {part.file, until};
}

void Shelf::let_go(uint64_t checksum) {
  if (const auto held = held_.find(checksum); held != held_.end()) held->second.until = clock_.monotonic();
}

std::vector<uint64_t> Shelf::expired_holds() const {
  const auto now = clock_.monotonic();
  std::vector<uint64_t> checksums;
  for (const auto& [checksum, kept] : held_) {
    if (kept.until <= now) checksums.push_back(checksum);
  }
  return checksums;
}

Task<> Shelf::release(std::vector<uint64_t> checksums, Transaction record) {
  for (const uint64_t checksum : checksums) record.erase(table_, held_key(checksum));
  co_await on_worker([&] { catalog_.commit(record); });
  const auto never = std::chrono::steady_clock::time_point::max();
  for (const uint64_t checksum : checksums) {
    if (const auto held = held_.find(checksum); held != held_.end() && held->second.until != never) held_.erase(held);
  }
}

std::vector<DataFilePtr> Shelf::take_expired_spares(const ReplicaQueue& queue) {
  const auto now = clock_.monotonic();
  std::vector<DataFilePtr> files;
  std::erase_if(spare_, [&](const auto& spare) {
    const bool is_expired = spare.second.until <= now && !queue.wants(spare.first);
    if (is_expired) files.push_back(spare.second.file);
    return is_expired;
  });
  return files;
}

Shelf::Writing Shelf::write(const QueueStep& step, Transaction& record) const {
  for (const PartName& name : step.removes) {
    if (visible_.at(name)) {
      record.remove_part(table_, name);
    } else {
      record.erase(table_, no_rows_key(name));
    }
  }
  Writing writing;
  for (const LogPart& part : step.adds) {
    const DataFilePtr file = find(part).value();
    if (file) {
      record.add_part(table_, part.name, file);
    } else {
      record.put(table_, no_rows_key(part.name), "");
    }
    writing.shown.emplace_back(part.name, file);
    if (held_.contains(part.checksum)) writing.released.push_back(part.checksum);
  }
  for (const uint64_t checksum : writing.released) record.erase(table_, held_key(checksum));
  return writing;
}

void Shelf::confirm(const Writing& writing, const QueueStep& step) {
  for (const PartName& name : step.removes) add_spare(name, std::move(visible_.extract(name).mapped()));
  for (const auto& [name, file] : writing.shown) {
    visible_.emplace(name, file);
    spare_.erase(name);
  }
  for (const uint64_t checksum : writing.released) held_.erase(checksum);
}

}  // namespace varve
