#include "storage/journal/journal.h"

#include <xxhash.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "core/error.h"
#include "core/io/bytes.h"
#include "core/log.h"

namespace varve {
namespace {

// A file is a run of frames: a checksum of the rest, a length, and a record. The first one holds only the version.
constexpr uint32_t kJournalFormatVersion = 2;  // Version 1 differs only in that its records carry no files.
constexpr size_t kChecksumBytes = sizeof(uint64_t);
constexpr size_t kFrameHeaderBytes = kChecksumBytes + sizeof(uint64_t);
constexpr std::array<std::string_view, 2> kCopySuffixes = {".first", ".second"};
constexpr std::string_view kUnfinishedSuffix = ".new";

// Seeded with its place, so that a stale or misplaced frame does not pass.
uint64_t frame_checksum(std::string_view bytes, uint64_t generation, uint64_t offset) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), (generation << 40) ^ offset);
}

std::string make_frame(std::string_view record, uint64_t generation, uint64_t offset) {
  std::string frame(kChecksumBytes, '\0');
  ByteWriter out(frame);
  out.fixed<uint64_t>(record.size());
  out.bytes(record);
  const uint64_t checksum = frame_checksum(std::string_view(frame).substr(kChecksumBytes), generation, offset);
  std::memcpy(frame.data(), &checksum, kChecksumBytes);
  return frame;
}

std::optional<std::string_view> read_frame(std::string_view file, uint64_t generation, uint64_t offset) {
  if (file.size() < offset + kFrameHeaderBytes) return std::nullopt;
  ByteReader in(file.substr(offset));
  const auto checksum = in.fixed<uint64_t>();
  const auto length = in.fixed<uint64_t>();
  if (length > in.rest().size()) return std::nullopt;
  const std::string_view checked = file.substr(offset + kChecksumBytes, sizeof(length) + length);
  if (frame_checksum(checked, generation, offset) != checksum) return std::nullopt;
  return in.bytes(length);
}

std::string version_record(uint32_t version = kJournalFormatVersion) {
  return fmt::format("Varve journal, format {}\n", version);
}

// Of a finished copy; 0 for any other file.
uint64_t generation_of(std::string_view name) {
  uint64_t generation = 0;
  const std::string_view suffix(std::from_chars(name.begin(), name.end(), generation).ptr, name.end());
  return std::ranges::count(kCopySuffixes, suffix) > 0 ? generation : 0;
}

// Whether a crash alone explains the bytes from `end` on, where neither copy has a whole record.
bool is_torn_tail(uint64_t end, uint64_t first_size, uint64_t second_size) {
  return second_size == end || (second_size < end && first_size <= end);
}

}  // namespace

Journal::Journal(FileSystem& files, std::string directory, JournalOptions options)
    : files_(files), directory_(std::move(directory)), options_(options) {}

Journal::Contents Journal::read() {
  if (!files_.exists(directory_)) return {};
  for (const std::string& name : files_.list(directory_)) generation_ = std::max(generation_, generation_of(name));
  if (files_.exists(reserve_path())) reserved_bytes_ = files_.open(reserve_path())->size();
  if (generation_ == 0) return {};

  const std::string first = read_copy(0);
  const std::string second = read_copy(1);
  Contents contents;
  uint64_t offset = 0;
  while (true) {
    auto record = read_frame(first, generation_, offset);
    if (!record) record = read_frame(second, generation_, offset);
    if (!record) break;
    if (offset > 0) {
      contents.records.emplace_back(*record);
    } else if (*record != version_record() && *record != version_record(1)) {
      throw Error(ErrorCode::NOT_IMPLEMENTED, "A newer release of Varve wrote the journal in {}. Run that release.",
                  directory_);
    }
    offset += kFrameHeaderBytes + record->size();
  }

  if (contents.records.empty() || !is_torn_tail(offset, first.size(), second.size())) {
    contents.damage = fmt::format("Both copies of the journal in {} are damaged at byte {}.", directory_, offset);
  } else if (first != second) {
    log::warning("The copies of the journal in {} differ after a crash or damage. No commit was lost.", directory_);
  }
  return contents;
}

std::string Journal::read_copy(size_t copy) const {
  try {
    const std::unique_ptr<ReadableFile> file = files_.open(path(copy));
    std::string bytes(file->size(), '\0');
    file->read_at(0, bytes.data(), bytes.size());
    return bytes;
  } catch (const Error& error) {
    log::warning("{}", error.message());
    return {};
  }
}

void Journal::keep_copies_in(const std::string& directory) const {
  files_.create_directories(directory);
  for (size_t copy = 0; copy < kCopySuffixes.size(); ++copy) {
    if (!files_.exists(path(copy))) continue;
    files_.open(path(copy));  // A lack of rights or descriptors is not damage, and must not cost the journal.
    const std::unique_ptr<WritableFile> kept =
        files_.create(fmt::format("{}/journal-{:010}{}", directory, generation_, kCopySuffixes[copy]));
    kept->write(read_copy(copy));
    kept->sync();
  }
  files_.sync_directory(directory);
}

void Journal::fold(std::string_view snapshot) {
  copies_ = {};
  try {
    copies_ = start_generation(snapshot);
  } catch (const Error&) {
    give_up_reserve();
    throw;
  }
  snapshot_bytes_ = copies_[0]->size();
  remove_other_generations();
}

// A copy gets its name only when it is whole, and either one is enough to recover from.
Journal::Copies Journal::start_generation(std::string_view snapshot) {
  files_.create_directories(directory_);
  ++generation_;
  std::string bytes = make_frame(version_record(), generation_, 0);
  bytes += make_frame(snapshot, generation_, bytes.size());

  const auto unfinished = [&](size_t copy) { return fmt::format("{}/{}{}", directory_, copy, kUnfinishedSuffix); };
  Copies copies;
  for (size_t copy = 0; copy < copies.size(); ++copy) {
    copies[copy] = files_.create(unfinished(copy));
    copies[copy]->write(bytes);
    copies[copy]->sync();
  }
  for (size_t copy = 0; copy < copies.size(); ++copy) files_.rename(unfinished(copy), path(copy));
  files_.sync_directory(directory_);
  return copies;
}

// The fold has succeeded by now. A caller that was told otherwise would append again what its snapshot holds.
void Journal::remove_other_generations() try {
  for (const std::string& name : files_.list(directory_)) {
    const uint64_t generation = generation_of(name);
    if (generation != 0 && generation != generation_) files_.remove(fmt::format("{}/{}", directory_, name));
  }
} catch (const Error& error) {
  log::warning("An outdated journal stays until the next fold. {}", error.message());
}

void Journal::append(std::string_view record) {
  VARVE_ASSERT(is_open());
  const std::string frame = make_frame(record, generation_, copies_[0]->size());
  try {
    for (const std::unique_ptr<WritableFile>& copy : copies_) {
      copy->write(frame);
      copy->sync();
    }
  } catch (const Error&) {
    copies_ = {};
    give_up_reserve();
    throw;
  }
  restore_reserve();
}

bool Journal::wants_fold() const {
  return copies_[0]->size() - snapshot_bytes_ > std::max(options_.min_fold_bytes, snapshot_bytes_);
}

void Journal::give_up_reserve() {
  reserved_bytes_ = 0;
  try {
    files_.remove(reserve_path());
  } catch (const Error& error) {
    log::warning("{}", error.message());
  }
}

// It has room for a new generation, whose two snapshots may each be twice the size of the present one.
bool Journal::restore_reserve() {
  const uint64_t needed = options_.reserve_bytes / 2 + 4 * snapshot_bytes_;
  if (reserved_bytes_ >= needed) return true;
  try {
    reserved_bytes_ = needed + options_.reserve_bytes / 2;
    files_.create(reserve_path())->write(std::string(reserved_bytes_, '\0'));
  } catch (const Error&) {
    give_up_reserve();
  }
  return reserved_bytes_ >= needed;
}

std::string Journal::path(size_t copy) const {
  return fmt::format("{}/{:010}{}", directory_, generation_, kCopySuffixes[copy]);
}

std::string Journal::reserve_path() const { return directory_ + "/reserve"; }

}  // namespace varve
