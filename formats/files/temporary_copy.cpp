#include "formats/files/temporary_copy.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "core/error.h"
#include "core/memory/buffer.h"

namespace varve {
namespace {

class TemporaryFile final : public ReadableFile {
 public:
  explicit TemporaryFile(std::string folder) : folder_(std::move(folder)) {
    local_file_system().create_directories(folder_);
    std::string path = folder_ + "/upload-XXXXXX";
    descriptor_ = ::mkostemp(path.data(), O_CLOEXEC);
    if (descriptor_ < 0) fail(ErrorCode::CANNOT_OPEN_FILE, "create");
    ::unlink(path.c_str());
  }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() override { ::close(descriptor_); }

  void append(std::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t count = TEMP_FAILURE_RETRY(::write(descriptor_, bytes.data(), bytes.size()));
      if (count < 0) fail(ErrorCode::CANNOT_WRITE_TO_FILE_DESCRIPTOR, "write");
      size_ += count;
      bytes.remove_prefix(count);
    }
  }

  uint64_t size() const override { return size_; }

  void read_at(uint64_t offset, char* into, size_t bytes) const override {
    for (size_t done = 0; done < bytes;) {
      const ssize_t count = TEMP_FAILURE_RETRY(::pread(descriptor_, into + done, bytes - done, offset + done));
      if (count <= 0) fail(ErrorCode::CANNOT_READ_FROM_FILE_DESCRIPTOR, "read");
      done += count;
    }
  }

 private:
  [[noreturn]] void fail(ErrorCode code, std::string_view action, int reason = errno) const {
    throw Error(reason == ENOSPC || reason == EDQUOT ? ErrorCode::NOT_ENOUGH_SPACE : code,
                "Cannot {} a temporary copy of the data in {}: {}", action, folder_,
                std::generic_category().message(reason));
  }

  const std::string folder_;
  int descriptor_ = -1;
  uint64_t size_ = 0;
};

}  // namespace

std::unique_ptr<ReadableFile> make_temporary_copy(InputStream& input, const std::string& folder) {
  constexpr size_t kPieceBytes = size_t{1} << 20;
  auto file =
      std::make_unique<TemporaryFile>(folder.empty() ? std::filesystem::temp_directory_path().string() : folder);
  const Buffer piece = Buffer::allocate(kPieceBytes);
  while (const size_t bytes = input.read(piece.data(), piece.size())) file->append({piece.data(), bytes});
  return file;
}

}  // namespace varve
