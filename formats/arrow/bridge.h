// formats/arrow/bridge.h: Varve's memory, streams and errors, as the Apache Arrow library wants them.
//
// Only this folder includes Arrow. Nothing here uses Arrow's threads or its file systems.
#pragma once

#include <arrow/io/interfaces.h>
#include <arrow/result.h>

#include <string>

#include "core/error.h"
#include "core/io/file_system.h"

namespace varve {

// Charges the budget of the allocating thread. Every allocation has a Buffer's padding.
arrow::MemoryPool* budgeted_pool();

// What they wrap must outlive them.
std::shared_ptr<arrow::io::RandomAccessFile> as_arrow_file(const ReadableFile& file);
std::shared_ptr<arrow::io::InputStream> as_arrow_stream(InputStream& input);

class ArrowOutput final : public arrow::io::OutputStream {
 public:
  explicit ArrowOutput(varve::OutputStream& output) : output_(&output) {}

  void send();  // What was written so far.

  // Drops all that follows, such as the footer by which a destructor would make a failed result look whole.
  void abandon() { output_ = nullptr; }

  arrow::Status Write(const void* data, int64_t bytes) override;
  arrow::Status Close() override { return {}; }
  arrow::Result<int64_t> Tell() const override { return position_; }
  bool closed() const override { return false; }

 private:
  varve::OutputStream* output_;
  std::string unsent_;
  int64_t position_ = 0;
};

// Throws the Error that one of the above gave to Arrow, if that is the cause, and otherwise one about the data.
void check(const arrow::Status& status);

template <typename T>
T unwrap(arrow::Result<T> result) {
  check(result.status());
  return std::move(result).ValueUnsafe();
}

// Parts of Arrow report by exceptions of their own. Inside a catch block, this throws what check() would.
[[noreturn]] void rethrow_as_error();

}  // namespace varve
