#include "storage/catalog/data_file.h"

#include <algorithm>

#include "core/error.h"
#include "core/log.h"
#include "storage/catalog/damage_watch.h"
#include "storage/part/file_check.h"

namespace varve {

DataFile::DataFile(FileSystem& files, const std::string& directory, RandomId id, bool is_published,
                   std::shared_ptr<DamageWatch> watch)
    : files_(files),
      id_(id),
      stem_(directory + "/" + id.text()),
      watch_(std::move(watch)),
      is_published_(is_published),
      must_stay_(is_published) {}

DataFile::DataFile(std::vector<DataFilePtr> layers)
    : files_(layers.back()->files_),
      id_(layers.back()->id_),
      layers_(std::move(layers)),
      is_published_(false),
      must_stay_(true) {}

DataFile::~DataFile() {
  if (must_stay_) return;
  part_.reset();
  try {
    files_.remove(path_locked());
  } catch (const std::exception& error) {
    log::warning("An unused file stays until the next start. {}", error.what());
  }
}

DataFilePtr DataFile::with_overlay(const DataFilePtr& overlay) {
  std::vector<DataFilePtr> stack = layers();
  stack.push_back(overlay);
  for (auto older = stack.end() - 2; older != stack.begin(); --older) {
    const auto is_hidden = [&](const PartColumn& column) {
      return std::any_of(older + 1, stack.end(),
                         [&](const DataFilePtr& newer) { return newer->part()->footer().has_column(column.id); });
    };
    if (std::ranges::all_of((*older)->part()->footer().columns, is_hidden)) older = stack.erase(older);
  }
  auto result = std::make_shared<DataFile>(std::move(stack));
  result->part();
  return result;
}

std::vector<DataFilePtr> DataFile::layers() { return layers_.empty() ? std::vector{shared_from_this()} : layers_; }

std::string DataFile::path() const {
  if (!layers_.empty()) return layers_.back()->path();
  const std::lock_guard lock(mutex_);
  return path_locked();
}

PartPtr DataFile::part() const {
  const std::lock_guard lock(mutex_);
  if (part_) return part_;
  std::vector<PartPtr> parts(layers_.size());
  std::ranges::transform(layers_, parts.begin(), &DataFile::part);
  const auto on_damage = [weak = weak_from_this()] {
    const std::shared_ptr<const DataFile> file = weak.lock();
    if (!file) return std::string();
    file->suspect();
    return file->watch_->advice(file->id_);
  };
  part_ = layers_.empty() ? Part::open(files_, path_locked(), on_damage) : Part::stack(std::move(parts));
  return part_;
}

DataFile::Health DataFile::health() const {
  Health worst = health_;
  for (const DataFilePtr& layer : layers_) worst = std::max(worst, layer->health());
  return worst;
}

void DataFile::suspect() const {
  for (const DataFilePtr& layer : layers_) layer->suspect();
  Health expected = Health::sound;
  if (layers_.empty() && health_.compare_exchange_strong(expected, Health::suspect)) watch_->announce();
}

std::string DataFile::check(const std::function<void()>& between_pieces) {
  const bool was_sound = health() == Health::sound;
  std::string damage;
  for (const DataFilePtr& layer : layers_) {
    if (std::string found = layer->check(between_pieces); damage.empty()) damage = std::move(found);
  }
  if (layers_.empty()) {
    damage = find_damage(between_pieces);
    const Health now = damage.empty() ? Health::sound : Health::damaged;
    if (health_.exchange(now) != now) watch_->announce();
  }
  if (damage.empty() && !was_sound) {  // It may have been restored, while the old file is still open.
    const std::lock_guard lock(mutex_);
    part_.reset();
  }
  return damage;
}

std::string DataFile::find_damage(const std::function<void()>& between_pieces) const {
  const std::string checked = path();
  try {
    const std::unique_ptr<ReadableFile> file = files_.open(checked);
    for (FileCheck check; !check.is_done(); check.read_next_piece(*file)) {
      if (between_pieces) between_pieces();
    }
    return "";
  } catch (const Error& error) {
    if (!shows_damage(error)) throw;
    if (path() != checked) return find_damage(between_pieces);  // A commit has renamed it.
    return fmt::format("The part file {} is damaged: {}{}", checked, error.message(),
                       error.message().ends_with('.') ? "" : ".");
  }
}

bool DataFile::publish() {
  const std::lock_guard lock(mutex_);
  if (!layers_.empty()) {
    part_.reset();
    return std::ranges::count_if(layers_, &DataFile::publish) > 0;
  }
  const bool is_new = !is_published_;
  if (is_new) {
    files_.rename(path_locked(), stem_ + std::string(kPublishedSuffix));
    is_published_ = true;
    part_.reset();
  }
  must_stay_ = true;
  return is_new;
}

std::string DataFile::path_locked() const {
  return stem_ + std::string(is_published_ ? kPublishedSuffix : kTemporarySuffix);
}

}  // namespace varve
