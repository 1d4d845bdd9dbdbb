#include "formats/arrow/bridge.h"

#include <arrow/buffer.h>
#include <arrow/memory_pool.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "core/memory/buffer.h"
#include "core/text/utf8.h"

namespace varve {
namespace {

// Arrow passes on only the text of a failure. This keeps its code.
thread_local std::optional<Error> last_failure;

template <typename Action>
auto reporting(const Action& action) -> decltype(action()) try {
  return action();
} catch (...) {
  last_failure = current_error();
  return arrow::Status::IOError(last_failure->message());
}

// Each allocation is a Buffer, whose handle lies just before the bytes that Arrow gets.
class BudgetedPool final : public arrow::MemoryPool {
 public:
  arrow::Status Allocate(int64_t size, int64_t alignment, uint8_t** out) override {
    return reporting([&] {
      constexpr int64_t kLargest = int64_t{16} << 30;
      if (size < 0 || size > kLargest) return arrow::Status::Invalid("a block of ", size, " bytes");
      const size_t step = std::max<size_t>(alignment, alignof(Buffer));
      Buffer buffer = Buffer::allocate(sizeof(Buffer) + step + size);
      char* start = buffer.data() + sizeof(Buffer);
      start += -reinterpret_cast<uintptr_t>(start) % step;
      new (start - sizeof(Buffer)) Buffer(std::move(buffer));
      *out = reinterpret_cast<uint8_t*>(start);
      return arrow::Status::OK();
    });
  }

  arrow::Status Reallocate(int64_t old_size, int64_t new_size, int64_t alignment, uint8_t** bytes) override {
    uint8_t* moved = nullptr;
    ARROW_RETURN_NOT_OK(Allocate(new_size, alignment, &moved));
    std::memcpy(moved, *bytes, std::min(old_size, new_size));
    Free(std::exchange(*bytes, moved), old_size, alignment);
    return {};
  }

  void Free(uint8_t* bytes, int64_t, int64_t) override {
    // The handle must leave the memory before it frees it.
    const Buffer last_owner = std::move(*reinterpret_cast<Buffer*>(bytes - sizeof(Buffer)));
  }

  // The budgets keep the statistics.
  int64_t bytes_allocated() const override { return 0; }
  int64_t total_bytes_allocated() const override { return 0; }
  int64_t num_allocations() const override { return 0; }
  std::string backend_name() const override { return "varve"; }
};

using BufferResult = arrow::Result<std::shared_ptr<arrow::Buffer>>;

class FileAdapter final : public arrow::io::RandomAccessFile {
 public:
  explicit FileAdapter(const ReadableFile& file) : file_(file) {}

  arrow::Result<int64_t> ReadAt(int64_t offset, int64_t bytes, bool may_be_short, void* into) override {
    ARROW_ASSIGN_OR_RAISE(bytes, available(offset, bytes, may_be_short));
    return reporting([&]() -> arrow::Result<int64_t> {
      file_.read_at(offset, static_cast<char*>(into), bytes);
      return bytes;
    });
  }

  BufferResult ReadAt(int64_t offset, int64_t bytes, bool may_be_short) override {
    ARROW_ASSIGN_OR_RAISE(bytes, available(offset, bytes, may_be_short));
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> buffer, arrow::AllocateBuffer(bytes, budgeted_pool()));
    ARROW_RETURN_NOT_OK(ReadAt(offset, bytes, false, buffer->mutable_data()));
    return buffer;
  }

  arrow::Result<int64_t> ReadAt(int64_t offset, int64_t bytes, void* into) override {
    return ReadAt(offset, bytes, true, into);
  }
  BufferResult ReadAt(int64_t offset, int64_t bytes) override { return ReadAt(offset, bytes, true); }

  arrow::Result<int64_t> GetSize() override { return static_cast<int64_t>(file_.size()); }
  arrow::Status Close() override { return {}; }
  bool closed() const override { return false; }

  // Many threads share it, so it has no position.
  arrow::Result<int64_t> Read(int64_t, void*) override { return no_position(); }
  BufferResult Read(int64_t) override { return no_position(); }
  arrow::Status Seek(int64_t) override { return no_position(); }
  arrow::Result<int64_t> Tell() const override { return no_position(); }

 private:
  static arrow::Status no_position() { return arrow::Status::NotImplemented("a file has no position"); }

  arrow::Result<int64_t> available(int64_t offset, int64_t bytes, bool may_be_short) const {
    const auto size = static_cast<int64_t>(file_.size());
    if (offset < 0 || bytes < 0 || offset > size || (!may_be_short && bytes > size - offset)) {
      return arrow::Status::Invalid("it refers to bytes beyond its end");
    }
    return std::min(bytes, size - offset);
  }

  const ReadableFile& file_;
};

class StreamAdapter final : public arrow::io::InputStream {
 public:
  explicit StreamAdapter(varve::InputStream& input) : input_(input) {}

  arrow::Result<int64_t> Read(int64_t bytes, void* into) override {
    return reporting([&]() -> arrow::Result<int64_t> {
      int64_t done = 0;
      while (done < bytes) {
        const size_t count = input_.read(static_cast<char*>(into) + done, bytes - done);
        if (count == 0) break;
        done += static_cast<int64_t>(count);
      }
      position_ += done;
      return done;
    });
  }

  // It grows with the bytes that arrive, because `bytes` is only what the data claims.
  BufferResult Read(int64_t bytes) override {
    constexpr int64_t kFirstBytes = int64_t{4} << 20;
    ARROW_ASSIGN_OR_RAISE(auto buffer, arrow::AllocateResizableBuffer(0, budgeted_pool()));
    int64_t done = 0;
    while (done == buffer->size() && done < bytes) {
      ARROW_RETURN_NOT_OK(buffer->Resize(std::min(bytes, std::max(4 * done, kFirstBytes))));
      ARROW_ASSIGN_OR_RAISE(const int64_t count, Read(buffer->size() - done, buffer->mutable_data() + done));
      done += count;
    }
    ARROW_RETURN_NOT_OK(buffer->Resize(done));
    return std::shared_ptr<arrow::Buffer>(std::move(buffer));
  }

  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return {}; }
  bool closed() const override { return false; }

 private:
  varve::InputStream& input_;
  int64_t position_ = 0;
};

}  // namespace

arrow::MemoryPool* budgeted_pool() {
  static BudgetedPool pool;
  return &pool;
}

std::shared_ptr<arrow::io::RandomAccessFile> as_arrow_file(const ReadableFile& file) {
  return std::make_shared<FileAdapter>(file);
}

std::shared_ptr<arrow::io::InputStream> as_arrow_stream(InputStream& input) {
  return std::make_shared<StreamAdapter>(input);
}

void ArrowOutput::send() {
  if (output_ != nullptr && !unsent_.empty()) output_->write(unsent_);
  unsent_.clear();
}

arrow::Status ArrowOutput::Write(const void* data, int64_t bytes) {
  constexpr size_t kSendBytes = size_t{256} << 10;
  return reporting([&] {
    unsent_.append(static_cast<const char*>(data), bytes);
    position_ += bytes;
    if (unsent_.size() >= kSendBytes) send();
    return arrow::Status::OK();
  });
}

void check(const arrow::Status& status) {
  constexpr size_t kLongestReason = 300;
  if (status.ok()) return;
  const std::optional<Error> cause = std::exchange(last_failure, std::nullopt);
  if (cause && status.message().find(cause->message()) != std::string::npos) throw Error(*cause);
  std::string reason;
  append_valid_utf8(status.message().substr(0, std::min(status.message().find('\n'), kLongestReason)), reason);
  if (status.IsNotImplemented()) throw Error(ErrorCode::NOT_IMPLEMENTED, "Apache Arrow cannot do this: {}", reason);
  throw Error(ErrorCode::INCORRECT_DATA,
              "Apache Arrow refuses the data ({}). Check that the file is whole and that the format is right", reason);
}

void rethrow_as_error() {
  try {
    throw;
  } catch (const Error&) {
    throw;
  } catch (const std::exception& failure) {
    check(arrow::Status::Invalid(failure.what()));
  }
  VARVE_UNREACHABLE();
}

}  // namespace varve
