// The FileSystem of the operating system.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <system_error>

#include "core/error.h"
#include "core/io/file_system.h"

namespace varve {
namespace {

[[noreturn]] void fail(ErrorCode code, std::string_view action, const std::string& path, int reason = errno) {
  if (reason == ENOSPC || reason == EDQUOT) code = ErrorCode::NOT_ENOUGH_SPACE;
  if (reason == ENOENT) code = ErrorCode::FILE_DOESNT_EXIST;
  throw Error(code, "Cannot {} {}: {}.", action, path, std::generic_category().message(reason));
}

class Descriptor {
 public:
  Descriptor(std::string path, int flags) : path_(std::move(path)) {
    number_ = TEMP_FAILURE_RETRY(::open(path_.c_str(), flags | O_CLOEXEC, 0640));
    if (number_ < 0) fail(ErrorCode::CANNOT_OPEN_FILE, "open", path_);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { ::close(number_); }

  int number() const { return number_; }
  const std::string& path() const { return path_; }

 private:
  std::string path_;
  int number_ = -1;
};

class LocalReadableFile final : public ReadableFile {
 public:
  explicit LocalReadableFile(const std::string& path) : file_(path, O_RDONLY) {
    struct stat status{};
    if (::fstat(file_.number(), &status) != 0) fail(ErrorCode::CANNOT_OPEN_FILE, "measure", path);
    size_ = status.st_size;
  }

  uint64_t size() const override { return size_; }

  void read_at(uint64_t offset, char* into, size_t bytes) const override {
    for (size_t done = 0; done < bytes;) {
      const ssize_t count = TEMP_FAILURE_RETRY(::pread(file_.number(), into + done, bytes - done, offset + done));
      if (count < 0) fail(ErrorCode::CANNOT_READ_FROM_FILE_DESCRIPTOR, "read", file_.path());
      if (count == 0) {
        throw Error(ErrorCode::CANNOT_READ_ALL_DATA, "The file {} ends before byte {}.", file_.path(), offset + bytes);
      }
      done += count;
    }
  }

 private:
  Descriptor file_;
  uint64_t size_ = 0;
};

class LocalWritableFile final : public WritableFile {
 public:
  explicit LocalWritableFile(const std::string& path) : file_(path, O_WRONLY | O_CREAT | O_TRUNC) {}

  uint64_t size() const override { return size_; }

  void write(std::string_view bytes) override {
    while (!bytes.empty()) {
      const ssize_t count = TEMP_FAILURE_RETRY(::write(file_.number(), bytes.data(), bytes.size()));
      if (count < 0) fail(ErrorCode::CANNOT_WRITE_TO_FILE_DESCRIPTOR, "write to", file_.path());
      size_ += count;
      bytes.remove_prefix(count);
    }
  }

  void sync() override {
    if (::fdatasync(file_.number()) != 0) fail(ErrorCode::CANNOT_WRITE_TO_FILE_DESCRIPTOR, "sync", file_.path());
  }

 private:
  Descriptor file_;
  uint64_t size_ = 0;
};

class LocalFileLock final : public FileLock {
 public:
  explicit LocalFileLock(const std::string& path) : file_(path, O_RDWR | O_CREAT) {}

  bool try_acquire() {
    if (::flock(file_.number(), LOCK_EX | LOCK_NB) == 0) return true;
    if (errno != EWOULDBLOCK) fail(ErrorCode::CANNOT_OPEN_FILE, "lock", file_.path());
    return false;
  }

 private:
  Descriptor file_;
};

class LocalFileSystem final : public FileSystem {
 public:
  std::unique_ptr<ReadableFile> open(const std::string& path) override {
    return std::make_unique<LocalReadableFile>(path);
  }

  std::unique_ptr<WritableFile> create(const std::string& path) override {
    return std::make_unique<LocalWritableFile>(path);
  }

  std::unique_ptr<FileLock> try_lock(const std::string& path) override {
    auto lock = std::make_unique<LocalFileLock>(path);
    if (!lock->try_acquire()) return nullptr;
    return lock;
  }

  bool exists(const std::string& path) override {
    if (::access(path.c_str(), F_OK) == 0) return true;
    if (errno != ENOENT) fail(ErrorCode::CANNOT_OPEN_FILE, "look for", path);
    return false;
  }

  std::vector<std::string> list(const std::string& directory) override {
    std::vector<std::string> names;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(directory, error), end; !error && entry != end;
         entry.increment(error)) {
      names.push_back(entry->path().filename());
    }
    if (error) fail(ErrorCode::CANNOT_OPEN_FILE, "list", directory, error.value());
    std::sort(names.begin(), names.end());
    return names;
  }

  // Each new folder's name is synced, so that a synced file inside it cannot vanish with it.
  void create_directories(const std::string& path) override {
    if (exists(path)) return;
    const std::string parent = std::filesystem::absolute(path).parent_path();
    create_directories(parent);
    if (::mkdir(path.c_str(), 0750) != 0 && errno != EEXIST) fail(ErrorCode::CANNOT_OPEN_FILE, "create", path);
    sync_directory(parent);
  }

  void rename(const std::string& from, const std::string& to) override {
    if (::rename(from.c_str(), to.c_str()) != 0) fail(ErrorCode::CANNOT_WRITE_TO_FILE_DESCRIPTOR, "rename", from);
  }

  void remove(const std::string& path) override {
    if (::unlink(path.c_str()) != 0 && errno != ENOENT) {
      fail(ErrorCode::CANNOT_WRITE_TO_FILE_DESCRIPTOR, "remove", path);
    }
  }

  void sync_directory(const std::string& path) override {
    const Descriptor directory(path, O_RDONLY | O_DIRECTORY);
    if (::fsync(directory.number()) != 0) fail(ErrorCode::CANNOT_WRITE_TO_FILE_DESCRIPTOR, "sync", path);
  }
};

}  // namespace

FileSystem& local_file_system() {
  static LocalFileSystem files;
  return files;
}

}  // namespace varve
