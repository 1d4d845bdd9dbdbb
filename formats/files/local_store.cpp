#include "formats/files/local_store.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <filesystem>

#include "core/error.h"
#include "core/text/strings.h"

namespace varve {
namespace {

namespace fs = std::filesystem;

// Such a file is still being written, or a crash left it behind. No listing has it.
constexpr std::string_view kUnfinishedPrefix = ".varve-unfinished-";

// Follows symbolic links. Nothing if there is no such file.
std::optional<struct stat> status_of(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) == 0) return status;
  if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
  throw Error(ErrorCode::CANNOT_OPEN_FILE, "Cannot look at {}: {}", path, std::generic_category().message(errno));
}

StoredFile describe(std::string path, const struct stat& status) {
  return {std::move(path), static_cast<uint64_t>(status.st_size),
          fmt::format("{}.{:09}-{}", status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_size)};
}

class SequentialInput final : public InputStream {
 public:
  explicit SequentialInput(std::unique_ptr<ReadableFile> file) : file_(std::move(file)) {}

  size_t read(char* into, size_t capacity) override {
    const size_t bytes = std::min<uint64_t>(capacity, file_->size() - offset_);
    file_->read_at(offset_, into, bytes);
    offset_ += bytes;
    return bytes;
  }

 private:
  const std::unique_ptr<ReadableFile> file_;
  uint64_t offset_ = 0;
};

class NewLocalFile final : public NewFile {
 public:
  explicit NewLocalFile(const fs::path& path) : path_(path), folder_(fs::absolute(path).parent_path()) {
    static std::atomic<uint64_t> count = 0;
    unfinished_ = fmt::format("{}/{}{}-{}", folder_, kUnfinishedPrefix, ::getpid(), ++count);
    local_file_system().create_directories(folder_);
    file_ = local_file_system().create(unfinished_);
  }
  NewLocalFile(const NewLocalFile&) = delete;
  NewLocalFile& operator=(const NewLocalFile&) = delete;
  ~NewLocalFile() override { ::unlink(unfinished_.c_str()); }

  void write(std::string_view bytes) override { file_->write(bytes); }

  void commit() override {
    file_->sync();
    local_file_system().rename(unfinished_, path_);
    local_file_system().sync_directory(folder_);
  }

 private:
  const std::string path_;
  const std::string folder_;
  std::string unfinished_;
  std::unique_ptr<WritableFile> file_;
};

class LocalStore final : public FileStore {
 public:
  // An empty root confines nothing.
  explicit LocalStore(fs::path root) : root_(std::move(root)) {}

  std::vector<StoredFile> list_prefix(const std::string& prefix, size_t depth) override {
    Listing listing{.prefix = prefix};
    const std::string folder = prefix.substr(0, prefix.rfind('/') + 1);
    const std::optional<struct stat> status = status_of(resolve(folder));
    if (status && S_ISDIR(status->st_mode)) list_folder(folder, *status, depth, listing);
    std::ranges::sort(listing.files, {}, &StoredFile::path);
    return std::move(listing.files);
  }

  std::optional<StoredFile> find(const std::string& path) override {
    const std::optional<struct stat> status = status_of(resolve(path));
    return status && S_ISREG(status->st_mode) ? std::optional(describe(path, *status)) : std::nullopt;
  }

  std::unique_ptr<ReadableFile> open(const StoredFile& file) override {
    std::unique_ptr<ReadableFile> opened = local_file_system().open(resolve(file.path));
    const std::optional<StoredFile> now = find(file.path);
    if (now && now->version == file.version) return opened;
    throw Error(ErrorCode::CANNOT_OPEN_FILE, "The file {} changed after it was listed. Try again when it is complete",
                file.path);
  }

  std::unique_ptr<InputStream> read(const StoredFile& file) override {
    return std::make_unique<SequentialInput>(open(file));
  }

  std::unique_ptr<NewFile> create(const std::string& path) override {
    const fs::path target = resolve(path);
    if (fs::path(path).has_filename() && !fs::is_directory(target)) return std::make_unique<NewLocalFile>(target);
    throw Error(ErrorCode::INCORRECT_FILE_NAME, "{} is a folder. Name a file", quote_string(path));
  }

  void remove(const std::string& path) override { local_file_system().remove(resolve(path)); }

  std::string address(const std::string& path) const override { return path; }

 private:
  struct Listing {
    std::string prefix;
    std::vector<StoredFile> files;
    std::vector<std::pair<dev_t, ino_t>> open_folders;  // A link to one of these would lead in a circle.
  };

  // Nothing if it lies outside the root.
  std::optional<fs::path> try_resolve(const std::string& path) const {
    if (root_.empty()) return path.empty() ? "." : path;
    if (path.find('\0') != std::string::npos) return std::nullopt;
    // Dots go first: after a part that does not exist, no link would be followed.
    std::error_code failure;
    const fs::path real = fs::weakly_canonical((root_ / path).lexically_normal(), failure);
    const bool is_inside = std::ranges::mismatch(root_, real).in1 == root_.end();
    return !failure && is_inside ? std::optional(real) : std::nullopt;
  }

  fs::path resolve(const std::string& path) const {
    if (std::optional<fs::path> real = try_resolve(path)) return std::move(*real);
    throw Error(ErrorCode::PATH_ACCESS_DENIED,
                "The path {} does not lead into the folder {}. Put the file there, or change user_files_path",
                quote_string(path), root_.string());
  }

  void list_folder(const std::string& folder, const struct stat& own, size_t depth, Listing& listing) const {
    const std::pair identity(own.st_dev, own.st_ino);
    if (std::ranges::count(listing.open_folders, identity) > 0) return;
    listing.open_folders.push_back(identity);
    for (const std::string& name : local_file_system().list(resolve(folder))) {
      const std::string path = folder + name;
      if (!path.starts_with(listing.prefix) || name.starts_with(kUnfinishedPrefix)) continue;
      const std::optional<fs::path> real = try_resolve(path);
      const std::optional<struct stat> status = real ? status_of(*real) : std::nullopt;
      if (status && S_ISREG(status->st_mode)) listing.files.push_back(describe(path, *status));
      if (status && S_ISDIR(status->st_mode) && depth > 0) list_folder(path + '/', *status, depth - 1, listing);
    }
    listing.open_folders.pop_back();
  }

  const fs::path root_;
};

}  // namespace

std::shared_ptr<FileStore> make_local_store() { return std::make_shared<LocalStore>(fs::path()); }

std::shared_ptr<FileStore> make_confined_store(const std::string& root) {
  const fs::path real = fs::weakly_canonical(fs::absolute(root));
  return std::make_shared<LocalStore>(real.has_filename() ? real : real.parent_path());
}

}  // namespace varve
