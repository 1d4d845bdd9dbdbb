#include "storage/part/cached_file.h"

#include <array>

namespace varve {
namespace {

using FilePtr = std::shared_ptr<const ReadableFile>;

// Keeps files open. Each new one takes the slot of the oldest.
class OpenFiles {
 public:
  size_t keep(FilePtr file) {
    const std::lock_guard lock(mutex_);
    latest_ = (latest_ + 1) % slots_.size();
    slots_[latest_].swap(file);
    return latest_;
  }

  void drop(size_t slot, const FilePtr& file) {
    const std::lock_guard lock(mutex_);
    if (slots_[slot] == file) slots_[slot].reset();
  }

 private:
  // Leaves most of the usual limit of 1,024 descriptors to connections.
  static constexpr size_t kMostOpen = 384;

  std::mutex mutex_;
  std::array<FilePtr, kMostOpen> slots_;
  size_t latest_ = 0;
};

OpenFiles& open_files() {
  static OpenFiles files;
  return files;
}

}  // namespace

CachedFile::~CachedFile() {
  if (const FilePtr file = file_.lock()) open_files().drop(slot_, file);
}

FilePtr CachedFile::get() const {
  const std::lock_guard lock(mutex_);
  FilePtr file = file_.lock();
  if (!file) {
    file_ = file = files_.open(path_);
    slot_ = open_files().keep(file);
  }
  return file;
}

}  // namespace varve
