#include "server/scrubber.h"

#include <algorithm>

#include "core/error.h"
#include "core/log.h"
#include "query/repair/set_aside.h"
#include "storage/catalog/damage_watch.h"
#include "storage/part/file_check.h"

namespace varve {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::milliseconds kFirstPassAfter = 10min;
constexpr uint64_t kLeastBytesPerRead = 16 << 10;  // What opening a tiny file counts as.

// From a random place on, so that a server that is often restarted still comes to all of them.
std::vector<std::weak_ptr<DataFile>> files_to_scrub(const CatalogSnapshot& snapshot, uint64_t random) {
  std::vector<std::weak_ptr<DataFile>> files;
  for (const TableStatePtr& table : snapshot.tables) {
    for (const ActivePart& part : table->parts) {
      for (const DataFilePtr& layer : part.file->layers()) files.push_back(layer);
    }
  }
  if (!files.empty()) std::rotate(files.begin(), files.begin() + random % files.size(), files.end());
  return files;
}

// Blocks. Nothing once there is no more to learn of the file in this pass.
std::optional<uint64_t> read_next_piece(FileSystem& files, const std::weak_ptr<DataFile>& weak, FileCheck& check) {
  const DataFilePtr file = weak.lock();
  if (!file || check.is_done() || file->health() != DataFile::Health::sound) return std::nullopt;
  try {
    return check.read_next_piece(*files.open(file->path()));
  } catch (const Error& error) {
    if (shows_damage(error)) file->suspect();
    return std::nullopt;
  }
}

}  // namespace

Scrubber::Scrubber(Catalog& catalog, Runtime& runtime, ScrubConfig config)
    : catalog_(catalog), config_(config), scope_(runtime) {
  scope_.block_on(start());
}

Scrubber::~Scrubber() {
  is_stopping_ = true;
  scope_.stop();
}

Task<> Scrubber::start() {
  scope_.spawn(keep_checking_suspects());
  if (config_.bytes_per_second > 0) scope_.spawn(keep_scrubbing());
  co_return;
}

void Scrubber::throw_if_stopping() const {
  if (is_stopping_) throw Error(ErrorCode::ABORTED, "The server is stopping.");
}

// A part that was damaged before the restart, and is still in its table, is checked again.
void Scrubber::open_footers() const {
  const CatalogSnapshotPtr snapshot = catalog_.snapshot();
  for (const TableStatePtr& table : snapshot->tables) {
    for (const SetAsidePart& aside : list_set_aside(catalog_, table->id)) {
      const ActivePart* part = table->find_covering(aside.name);
      if (part != nullptr && part->file->id() == aside.file->id()) part->file->suspect();
    }
    for (const ActivePart& part : table->parts) {
      throw_if_stopping();
      try {
        part.file->part();
      } catch (const Error&) {
        continue;  // If that was damage, the file is suspect now.
      }
    }
  }
}

void Scrubber::check_suspects() const {
  const CatalogSnapshotPtr snapshot = catalog_.snapshot();
  const int64_t now = std::chrono::system_clock::to_time_t(scope_.runtime().clock.now());
  for (const TableStatePtr& table : snapshot->tables) {
    for (const ActivePart& part : table->parts) {
      if (part.file->health() != DataFile::Health::suspect) continue;
      check_part(catalog_, *table, part, now, [this] { throw_if_stopping(); });
    }
  }
}

Task<> Scrubber::keep_checking_suspects() {
  const Event changed;
  const std::shared_ptr<void> subscription =
      catalog_.damage_watch().subscribe(setter_for_any_thread(changed, *scope_.runtime().loop));
  const std::string what = "Cannot check a part";
  co_await retry_until_done(what, [this] { return on_worker([this] { open_footers(); }); });
  while (true) {
    changed.reset();
    co_await retry_until_done(what, [this] { return on_worker([this] { check_suspects(); }); });
    co_await changed.wait();
  }
}

// The file is held only while a piece is read, so that a DROP frees its space at once.
Task<> Scrubber::scrub(std::weak_ptr<DataFile> file) {
  FileCheck check;
  while (true) {
    const std::optional<uint64_t> bytes =
        co_await on_worker([&] { return read_next_piece(catalog_.files(), file, check); });
    if (!bytes) co_return;
    co_await sleep_for(
        std::chrono::milliseconds(std::max(*bytes, kLeastBytesPerRead) * 1000 / config_.bytes_per_second));
  }
}

Task<> Scrubber::keep_scrubbing() {
  co_await sleep_for(std::min(kFirstPassAfter, config_.interval));
  while (true) {
    const std::vector<std::weak_ptr<DataFile>> files = files_to_scrub(*catalog_.snapshot(), scope_.runtime().random());
    for (const std::weak_ptr<DataFile>& file : files) co_await scrub(file);
    log::debug("The scrub has read {} files.", files.size());
    co_await sleep_for(config_.interval);
  }
}

}  // namespace varve
