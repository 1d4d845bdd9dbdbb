#include "server/disk_watch.h"

#include <sys/statvfs.h>

#include "core/error.h"

namespace varve {

template <typename Action>
auto DiskWatch::watch(Action action) {
  try {
    return action();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::NOT_ENOUGH_SPACE) short_until_ = Time::clock::now() + std::chrono::minutes(1);
    throw;
  }
}

class DiskWatch::WatchedFile final : public WritableFile {
 public:
  WatchedFile(DiskWatch& disk, std::unique_ptr<WritableFile> file) : disk_(disk), file_(std::move(file)) {}

  uint64_t size() const override { return file_->size(); }
  void write(std::string_view bytes) override {
    disk_.watch([&] { file_->write(bytes); });
  }
  void sync() override {
    disk_.watch([&] { file_->sync(); });
  }

 private:
  DiskWatch& disk_;
  const std::unique_ptr<WritableFile> file_;
};

std::unique_ptr<WritableFile> DiskWatch::create(const std::string& path) {
  return std::make_unique<WatchedFile>(*this, watch([&] { return files_.create(path); }));
}

bool DiskWatch::is_short_of_space() const {
  if (Time::clock::now() < short_until_.load()) return true;
  struct statvfs disk{};
  return ::statvfs(folder_.c_str(), &disk) == 0 && disk.f_bavail < disk.f_blocks / 100;
}

}  // namespace varve
