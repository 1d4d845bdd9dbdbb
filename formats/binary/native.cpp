// The Native format: a run of blocks.
#include <algorithm>

#include "core/memory/budget.h"
#include "formats/binary/column_matcher.h"
#include "formats/binary/header.h"
#include "formats/binary/native_block.h"
#include "formats/registry.h"

namespace varve {
namespace {

constexpr size_t kBlockBytes = 1 << 20;
constexpr size_t kBlockRows = 1 << 16;

// Gathers small chunks, because a client pays for every block.
class NativeWriter final : public FormatWriter {
 public:
  explicit NativeWriter(const WriteRequest& request)
      : output_(request.output), columns_(request.columns), protocol_version_(request.client_protocol_version) {
    // The oldest readers know no zone in this type.
    for (Column& column : columns_) {
      if (protocol_version_ == 0 && column.type.name().starts_with("DateTime(")) column.type = TypeId::datetime;
    }
  }

  void write(const Chunk& chunk) override {
    if (chunk.rows == 0) return;
    gathered_.push_back(chunk);
    rows_ += chunk.rows;
    bytes_ += chunk.byte_size();
    if (rows_ >= kBlockRows || bytes_ >= kBlockBytes) send();
  }

  void finish(const ResultSummary& /*summary*/) override {
    if (!gathered_.empty()) send();
  }

 private:
  void send() {
    block_memory_.resize(std::max(block_memory_.bytes(), 2 * bytes_));  // A growing string holds up to twice its size.
    block_.clear();
    write_native_block(columns_, gathered_.size() == 1 ? gathered_[0] : concatenate(gathered_), block_,
                       protocol_version_);
    gathered_.clear();
    rows_ = bytes_ = 0;
    output_.write(block_);
  }

  OutputStream& output_;
  Columns columns_;
  const uint64_t protocol_version_;
  std::vector<Chunk> gathered_;
  size_t rows_ = 0;
  size_t bytes_ = 0;
  std::string block_;
  Reservation block_memory_;
};

// Holds one block, and gives it in pieces, so that a large one keeps every worker busy.
class NativeReader final : public FormatReader {
 public:
  explicit NativeReader(const ReadRequest& request)
      : input_(request.input), matcher_(request), execution_(request.execution) {}

  std::optional<InputChunk> next() override {
    while (next_row_ == block_.rows) {
      if (input_.at_end()) return std::nullopt;
      read_block();
    }
    const size_t rows = std::min(block_.rows - next_row_, kBlockRows);
    InputChunk piece = matcher_.convert({.chunk = block_.slice(next_row_, rows)}, sources_, rows_given_);
    next_row_ += rows;
    rows_given_ += rows;
    return piece;
  }

 private:
  void read_block() {
    execution_.check();
    block_ = {};
    NativeBlock block = read_native_block(input_);
    if (block.chunk.rows > 0 && block.columns.empty()) {
      throw Error(ErrorCode::INCORRECT_DATA, "The data is not in the Native format: a block has rows but no columns");
    }
    sources_ = matcher_.by_name(block.columns);
    block_ = std::move(block.chunk);
    next_row_ = 0;
  }

  BufferedInput input_;
  const ColumnMatcher matcher_;
  const Execution& execution_;
  Chunk block_;
  ColumnMatcher::Sources sources_;
  size_t next_row_ = 0;  // In block_.
  uint64_t rows_given_ = 0;
};

Columns infer_native(std::string_view start, const Settings& /*settings*/) {
  MemoryInput stream(start);
  BufferedInput input(stream);
  try {
    return read_native_block(input).columns;
  } catch (Error& error) {
    error.add_place(fmt::format("Give a structure, since the first {} MiB hold no whole block", kInferredBytes >> 20));
    throw;
  }
}

}  // namespace

void register_native(FormatRegistry& registry) {
  registry.add({.name = "Native",
                .content_type = kBinaryData,
                .make_writer = [](const WriteRequest& request) { return std::make_unique<NativeWriter>(request); },
                .make_reader = [](const ReadRequest& request) { return std::make_unique<NativeReader>(request); },
                .infer_columns = infer_native});
}

}  // namespace varve
