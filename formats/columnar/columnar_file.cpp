#include "formats/columnar/columnar_file.h"

#include <algorithm>
#include <deque>
#include <numeric>

#include "core/memory/budget.h"
#include "formats/files/temporary_copy.h"
#include "formats/registry.h"

namespace varve {
namespace {

// What one worker may decode before its turn comes.
size_t most_bytes_ahead(size_t workers) {
  constexpr size_t kMost = size_t{128} << 20;
  const std::shared_ptr<MemoryBudget>& budget = MemoryBudget::current();
  if (workers == 1) return 0;
  return budget ? std::min(budget->available() / 8 / workers, kMost) : kMost;
}

class MemoryFile final : public ReadableFile {
 public:
  explicit MemoryFile(std::string_view bytes) : bytes_(bytes) {}
  uint64_t size() const override { return bytes_.size(); }
  void read_at(uint64_t offset, char* into, size_t bytes) const override { bytes_.copy(into, bytes, offset); }

 private:
  const std::string_view bytes_;
};

// The rows of a group from which no field is wanted.
class RowCounter final : public FormatReader {
 public:
  RowCounter(const FieldPlan& plan, uint64_t rows) : plan_(plan), rows_left_(rows) {}

  std::optional<InputChunk> next() override {
    if (rows_left_ == 0) return std::nullopt;
    const size_t rows = std::min<uint64_t>(rows_left_, FieldPlan::kChunkRows);
    rows_left_ -= rows;
    return plan_.assemble({}, rows);
  }

 private:
  const FieldPlan& plan_;
  uint64_t rows_left_;
};

class ColumnarReader final : public FormatReader {
 public:
  ColumnarReader(const OpenColumnarFile& open, const ReadRequest& request, FileShare share)
      : execution_(request.execution),
        copy_(request.file ? nullptr : make_temporary_copy(request.input, request.temporary_folder)) {
    const ReadableFile& bytes = copy_ ? *copy_ : *request.file;
    if (bytes.size() == 0) return;
    file_ = open(bytes);
    ReadRequest counting = request;
    if (request.reject) {
      counting.reject = [this, reject = request.reject](const RejectedRow& row) {
        ++rows_rejected_;
        reject(row);
      };
    }
    plan_.emplace(file_->field_names(), counting);
    group_rows_ = file_->group_rows();
    next_group_ = group_rows_.size() * share.index / share.count;
    end_group_ = group_rows_.size() * (share.index + 1) / share.count;
    next_row_ = std::accumulate(group_rows_.begin(), group_rows_.begin() + next_group_, uint64_t{0});
  }

  std::optional<InputChunk> next() override {
    while (!open_groups_.empty() || next_group_ < end_group_) {
      if (open_groups_.empty() || (open_groups_[0].ready.empty() && !open_groups_[0].has_ended)) decode_ahead();
      Group& first = open_groups_[0];
      if (!first.ready.empty()) return first.take();
      if (first.failure) std::rethrow_exception(first.failure);
      open_groups_.pop_front();
    }
    return std::nullopt;
  }

 private:
  struct Group {
    size_t number = 0;
    uint64_t first_row = 0;
    std::unique_ptr<FormatReader> reader;
    std::deque<InputChunk> ready;
    size_t ready_bytes = 0;
    uint64_t rows_decoded = 0;
    uint64_t rows_rejected = 0;
    bool has_ended = false;
    std::exception_ptr failure;  // Raised in its turn, so that an error is always that of the first bad row.

    InputChunk take() {
      InputChunk rows = std::move(ready.front());
      ready.pop_front();
      ready_bytes -= rows.chunk.byte_size();
      return rows;
    }
  };

  void decode_ahead() {
    const size_t most_groups = plan_->reject() ? 1 : execution_.workers();  // Rows are rejected in their order.
    for (; open_groups_.size() < most_groups && next_group_ < end_group_; ++next_group_) {
      open_groups_.push_back({.number = next_group_, .first_row = next_row_});
      next_row_ += group_rows_[next_group_];
    }
    const size_t most_bytes = most_bytes_ahead(open_groups_.size());
    execution_.for_each(open_groups_.size(), [&](size_t, size_t index) { decode(open_groups_[index], most_bytes); });
  }

  void decode(Group& group, size_t most_bytes) const try {
    const uint64_t promised = group_rows_[group.number];
    if (!group.reader && !group.has_ended) {
      group.reader = plan_->reads().empty() ? std::make_unique<RowCounter>(*plan_, promised)
                                            : file_->read_group(group.number, *plan_, group.first_row);
    }
    while (!group.has_ended && group.ready_bytes <= most_bytes && group.ready.size() < kMostChunksAhead) {
      execution_.check();
      const uint64_t rejected_before = rows_rejected_;
      std::optional<InputChunk> rows = group.reader->next();
      group.rows_rejected += rows_rejected_ - rejected_before;
      group.has_ended = !rows;
      if (!rows) break;
      group.rows_decoded += rows->chunk.rows;
      group.ready_bytes += rows->chunk.byte_size();
      group.ready.push_back(std::move(*rows));
    }
    if (!group.has_ended || group.failure || group.rows_decoded + group.rows_rejected == promised) return;
    throw Error(ErrorCode::INCORRECT_DATA, "Row group {} has {} rows in place of {}. The file is damaged",
                group.number + 1, group.rows_decoded, promised);
  } catch (...) {
    group.failure = std::current_exception();
    group.has_ended = true;
  }

  static constexpr size_t kMostChunksAhead = 256;

  const Execution& execution_;
  const std::unique_ptr<ReadableFile> copy_;
  std::unique_ptr<ColumnarFile> file_;
  std::optional<FieldPlan> plan_;
  std::vector<uint64_t> group_rows_;
  size_t next_group_ = 0;
  size_t end_group_ = 0;
  uint64_t next_row_ = 0;
  uint64_t rows_rejected_ = 0;
  std::deque<Group> open_groups_;
};

}  // namespace

uint64_t ColumnarFile::row_count() const {
  const std::vector<uint64_t> rows = group_rows();
  return std::accumulate(rows.begin(), rows.end(), uint64_t{0});
}

std::unique_ptr<FormatReader> read_columnar(const OpenColumnarFile& open, const ReadRequest& request, FileShare share) {
  return std::make_unique<ColumnarReader>(open, request, share);
}

Format make_columnar_format(std::string name, const OpenColumnarFile& open) {
  return {.name = std::move(name),
          .content_type = kBinaryData,
          .make_reader = [=](const ReadRequest& request) { return read_columnar(open, request); },
          .infer_columns = [=](std::string_view bytes, const Settings&) { return open(MemoryFile(bytes))->columns(); },
          .open_file = open};
}

}  // namespace varve
