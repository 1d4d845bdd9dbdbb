#include "migrate/load/files/stores.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <system_error>

#include "core/error.h"
#include "migrate/tool/stop.h"
#include "query/insert/identity.h"
#include "storage/catalog/random_id.h"

namespace varve::load {
namespace {

constexpr size_t kKeptPipeBytes = size_t{32} << 20;
constexpr size_t kFingerprintedBytes = size_t{64} << 10;
constexpr int kStopCheckMilliseconds = 100;

class ReadOnlyStore : public FileStore {
 public:
  std::vector<StoredFile> list_prefix(const std::string& /*prefix*/, size_t /*depth*/) final { VARVE_UNREACHABLE(); }
  std::optional<StoredFile> find(const std::string& /*path*/) final { VARVE_UNREACHABLE(); }
  std::unique_ptr<NewFile> create(const std::string& /*path*/) final { VARVE_UNREACHABLE(); }
  void remove(const std::string& /*path*/) final { VARVE_UNREACHABLE(); }
};

class MeteredStream final : public InputStream {
 public:
  MeteredStream(std::unique_ptr<InputStream> stream, std::atomic<uint64_t>& meter)
      : stream_(std::move(stream)), meter_(meter) {}

  size_t read(char* into, size_t capacity) override {
    const size_t bytes = stream_->read(into, capacity);
    meter_ += bytes;
    return bytes;
  }

 private:
  const std::unique_ptr<InputStream> stream_;
  std::atomic<uint64_t>& meter_;
};

class MeteredFile final : public ReadableFile {
 public:
  MeteredFile(std::unique_ptr<ReadableFile> file, std::atomic<uint64_t>& meter)
      : file_(std::move(file)), meter_(meter) {}

  uint64_t size() const override { return file_->size(); }

  void read_at(uint64_t offset, char* into, size_t bytes) const override {
    file_->read_at(offset, into, bytes);
    meter_ += bytes;
  }

 private:
  const std::unique_ptr<ReadableFile> file_;
  std::atomic<uint64_t>& meter_;
};

class MeteredStore final : public ReadOnlyStore {
 public:
  MeteredStore(FileStore& store, std::atomic<uint64_t>& meter) : store_(store), meter_(meter) {}

  std::unique_ptr<ReadableFile> open(const StoredFile& file) override {
    return std::make_unique<MeteredFile>(store_.open(file), meter_);
  }
  std::unique_ptr<InputStream> read(const StoredFile& file) override {
    return std::make_unique<MeteredStream>(store_.read(file), meter_);
  }
  std::string address(const std::string& path) const override { return store_.address(path); }

 private:
  FileStore& store_;
  std::atomic<uint64_t>& meter_;
};

class PipeStream final : public InputStream {
 public:
  explicit PipeStream(const std::string& path)
      : descriptor_(path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_ < 0) fail();
  }
  PipeStream(const PipeStream&) = delete;
  ~PipeStream() override { ::close(descriptor_); }

  size_t read(char* into, size_t capacity) override {
    for (pollfd wait{descriptor_, POLLIN}; ::poll(&wait, 1, kStopCheckMilliseconds) <= 0;) check_stop();
    const ssize_t bytes = TEMP_FAILURE_RETRY(::read(descriptor_, into, capacity));
    if (bytes < 0) fail();
    check_stop();  // Ctrl-C ends the writer too, and then this is not the true end.
    position_ += bytes;
    return bytes;
  }

  uint64_t position() const { return position_; }

 private:
  [[noreturn]] static void fail() {
    throw Error(ErrorCode::CANNOT_READ_FROM_FILE_DESCRIPTOR, "Cannot read the pipe: {}.",
                std::generic_category().message(errno));
  }

  const int descriptor_;
  uint64_t position_ = 0;
};

class MemoryFile final : public ReadableFile {
 public:
  explicit MemoryFile(std::string_view bytes) : bytes_(bytes) {}

  uint64_t size() const override { return bytes_.size(); }

  void read_at(uint64_t offset, char* into, size_t bytes) const override {
    if (bytes_.copy(into, bytes, offset) < bytes) throw Error(ErrorCode::CANNOT_READ_ALL_DATA, "The data is cut off.");
  }

 private:
  const std::string_view bytes_;
};

class PipeStore final : public ReadOnlyStore {
 public:
  explicit PipeStore(const std::string& path) : name_(path == "-" ? "standard input" : path), stream_(path) {
    for (std::string block(kFingerprintedBytes, '\0'); !is_whole_ && head_.size() < kKeptPipeBytes;) {
      const size_t bytes = stream_.read(block.data(), block.size());
      head_.append(block, 0, bytes);
      is_whole_ = bytes == 0;
    }
  }

  std::unique_ptr<ReadableFile> open(const StoredFile& /*file*/) override {
    if (is_whole_) return std::make_unique<MemoryFile>(head_);
    throw Error(ErrorCode::BAD_ARGUMENTS,
                "This format is read from its end, which a pipe does not allow. Give a file.");
  }

  std::unique_ptr<InputStream> read(const StoredFile& /*file*/) override {
    if (stream_.position() > head_.size()) {
      throw Error(ErrorCode::BAD_ARGUMENTS, "The rows of {} are too long to infer columns from. Give --schema.", name_);
    }
    return std::make_unique<MemoryInput>(head_, is_whole_ ? nullptr : &stream_);
  }

  std::string address(const std::string& /*path*/) const override { return name_; }

  std::string_view head() const { return head_; }
  bool is_whole() const { return is_whole_; }

 private:
  const std::string name_;
  PipeStream stream_;
  std::string head_;
  bool is_whole_ = false;
};

}  // namespace

std::unique_ptr<FileStore> make_metered_store(FileStore& store, std::atomic<uint64_t>& bytes_read) {
  return std::make_unique<MeteredStore>(store, bytes_read);
}

Pipe open_pipe(const std::string& path) {
  const auto store = std::make_shared<PipeStore>(path);
  const std::string version = store->is_whole() ? identity_of_text(store->head()) : RandomId::generate().text();
  return {.store = store,
          .file = {.path = path, .size = store->head().size(), .version = version},
          .fingerprint = identity_of_text(store->head().substr(0, kFingerprintedBytes)),
          .is_size_known = store->is_whole()};
}

}  // namespace varve::load
