#include "storage/catalog/data_file.h"

#include "core/error.h"
#include "core/log.h"
#include "storage/part/part.h"

namespace varve {

DataFile::DataFile(FileSystem& files, const std::string& directory, RandomId id, bool is_published)
    : files_(files),
      id_(id),
      stem_(directory + "/" + id.text()),
      is_published_(is_published),
      must_stay_(is_published) {}

DataFile::~DataFile() {
  if (must_stay_) return;
  part_.reset();
  try {
    files_.remove(path_locked());
  } catch (const std::exception& error) {
    log::warning("An unused file stays until the next start. {}", error.what());
  }
}

std::string DataFile::path() const {
  const std::lock_guard lock(mutex_);
  return path_locked();
}

PartPtr DataFile::part() const {
  const std::lock_guard lock(mutex_);
  if (!part_) part_ = Part::open(files_, path_locked());
  return part_;
}

bool DataFile::publish() {
  const std::lock_guard lock(mutex_);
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
