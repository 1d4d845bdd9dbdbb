#include "storage/part/part_writer.h"

#include <algorithm>

#include "core/log.h"
#include "core/vector/binary.h"
#include "expr/expression.h"
#include "storage/encoding/deduplicate.h"
#include "storage/encoding/segment.h"
#include "storage/index/summary.h"
#include "storage/part/part_reader.h"

namespace varve {
namespace {

constexpr size_t kRowGroupBytes = 32 << 20;
constexpr size_t kSmallWriteBytes = 128 << 10;  // Smaller writes are gathered into one.
constexpr size_t kLeastRowsToShare = 1024;      // Waking other threads costs more than encoding fewer.

// Neighbouring keys often share a long start, which their bounds must reach past to tell granules apart.
constexpr size_t kLongestKeyBound = 256;
constexpr size_t kLongestOtherBound = 32;

std::string key_at(const Chunk& keys, size_t row) {
  std::string bytes;
  ByteWriter out(bytes);
  for (const Vector& element : keys.columns) write_binary(element, row, out);
  return bytes;
}

// As ClickHouse counts them: a string is its bytes and their number.
size_t plain_bytes_of(const Vector& values) {
  if (values.type().physical() != Physical::string) return values.byte_size();
  size_t bytes = values.size();
  const auto entries = values.base().values<StringRef>();
  for (const uint32_t code : values.codes()) bytes += entries[code].size();
  return bytes;
}

}  // namespace

PartWriter::PartWriter(const TableSchema& schema, Partition partition, const PartTarget& target,
                       const Execution& execution)
    : schema_(schema), target_(target), execution_(execution) {
  directory_.footer = {.table_id = schema.table_id, .partition = std::move(partition), .origin = target.origin};
  for (const StoredColumn& column : schema.columns) {
    streams_.push_back({.position = streams_.size(), .longest_string_bound = kLongestOtherBound});
    directory_.footer.columns.push_back({column.id, column.name, column.type.name()});
    directory_.columns.push_back({storage_layout(column.type)});
  }
  directory_.key_bounds.resize(schema.sorting_key.size());
  for (size_t element = 0; element < schema.sorting_key.size(); ++element) {
    const Expression& key = *schema.sorting_key[element].expression;
    if (key.is_column()) {
      streams_[key.column_id()].longest_string_bound = kLongestKeyBound;
    } else {
      streams_.push_back({element, Stream::Kind::key_element, kLongestKeyBound});
    }
  }
  for (const Summary& summary : schema.summaries) {
    streams_.push_back({directory_.summaries.size(), Stream::Kind::summary, kLongestKeyBound});
    directory_.summaries.push_back({summary.signature});
  }
}

PartWriter::~PartWriter() {
  if (is_finished_ || path_.empty()) return;
  file_.reset();
  discard_part_file(target_.files, path_);
}

void PartWriter::append(const Chunk& values, const Chunk& keys, Rows order) {
  if (!order.empty()) append_groups(values, keys, cut_into_groups(values, order));
}

void PartWriter::append_groups(const Chunk& values, const Chunk& keys, std::span<const Rows> groups) {
  const size_t workers = groups.size() == 1 && groups[0].size() < kLeastRowsToShare ? 1 : execution_.workers();
  const size_t groups_at_once = std::max<size_t>(4, workers);

  for (size_t first = 0; first < groups.size(); first += groups_at_once) {
    const auto wave = groups.subspan(first, std::min(groups_at_once, groups.size() - first));
    std::vector<Piece> pieces(wave.size() * streams_.size());
    // The first task writes the wave before this one. The others go column by column, to find the source in cache.
    execution_.pool().for_each(1 + pieces.size(), workers, [&](size_t, size_t task) {
      execution_.check();
      if (task == 0) return write_encoded();
      const size_t stream = (task - 1) / wave.size();
      const size_t group = (task - 1) % wave.size();
      pieces[group * streams_.size() + stream] = encode(streams_[stream], values, keys, wave[group]);
    });
    encoded_ = std::move(pieces);
    for (const Rows group : wave) index_keys(keys, group);
  }
}

// Groups of about equal size, so that none is left with a handful of rows.
std::vector<Rows> PartWriter::cut_into_groups(const Chunk& values, Rows order) const {
  const size_t row_bytes = values.byte_size() / values.rows + 1;
  size_t most = std::clamp<size_t>(kRowGroupBytes / row_bytes, 1, kRowGroupRows);
  if (most >= kGranuleRows) {
    const size_t granules = granules_for(order.size());
    const size_t count = (granules + most / kGranuleRows - 1) / (most / kGranuleRows);
    most = (granules + count - 1) / count * kGranuleRows;
  }
  std::vector<Rows> groups;
  for (size_t start = 0; start < order.size(); start += most) {
    groups.push_back(order.subspan(start, std::min(most, order.size() - start)));
  }
  return groups;
}

void PartWriter::index_keys(const Chunk& keys, Rows group) {
  if (directory_.group_rows.empty()) directory_.footer.first_key = key_at(keys, group.front());
  directory_.footer.last_key = key_at(keys, group.back());
  directory_.group_rows.push_back(group.size());
  for (size_t start = 0; start < group.size(); start += kGranuleRows) {
    key_index_ += key_at(keys, group[start]);
    key_index_ += key_at(keys, group[std::min(start + kGranuleRows, group.size()) - 1]);
  }
}

PartWriter::Piece PartWriter::encode(const Stream& stream, const Chunk& rows, const Chunk& keys, Rows group) const {
  const Summary* summary = stream.kind == Stream::Kind::summary ? &schema_.summaries[stream.position] : nullptr;
  Vector values = summary ? evaluate_rows(summary->expression, rows, group)
                          : (stream.kind == Stream::Kind::column ? rows : keys).columns[stream.position].take(group);
  if (values.type().physical() == Physical::string) values = deduplicate(values);
  if (summary && summary->kind != Summary::Kind::bounds) return {.run = encode_summary(*summary, values)};
  Piece piece;
  if (stream.kind == Stream::Kind::column) {
    piece.run = encode_segment(values, schema_.columns[stream.position].codec);
    piece.plain_bytes = plain_bytes_of(values);
  }
  if (has_bounds(values.type())) write_bounds(values, stream.longest_string_bound, piece.bounds);
  return piece;
}

void PartWriter::write_encoded() {
  for (size_t i = 0; i < encoded_.size(); ++i) {
    Piece piece = std::move(encoded_[i]);
    Stream& stream = streams_[i % streams_.size()];
    stream.bounds += piece.bounds;
    if (piece.run.blocks.empty()) continue;
    if (stream.kind == Stream::Kind::column) {
      PartColumn& column = directory_.footer.columns[stream.position];
      column.plain_bytes += piece.plain_bytes;
      column.stored_bytes += piece.run.bytes.size();
    } else {
      directory_.summaries[stream.position].stored_bytes += piece.run.bytes.size();
    }
    for (BlockRef& block : piece.run.blocks) block.offset += directory_.body_bytes;
    stream.segments.push_back(std::move(piece.run.blocks));
    write(piece.run.bytes);
  }
  encoded_.clear();
}

BlockRef PartWriter::write_block(std::string_view content) {
  BlockRun run;
  BlockWriter({}, run).add(content);
  run.blocks[0].offset = directory_.body_bytes;
  write(run.bytes);
  return run.blocks[0];
}

void PartWriter::write(std::string_view bytes) {
  if (!file_) {
    path_ = target_.new_path();
    file_ = target_.files.create(path_);
  }
  checksum_.add(bytes);
  directory_.body_bytes += bytes.size();
  if (!unwritten_.empty() && unwritten_.size() + bytes.size() > kSmallWriteBytes) {
    file_->write(unwritten_);
    unwritten_.clear();
  }
  if (bytes.size() > kSmallWriteBytes) {
    file_->write(bytes);
  } else {
    unwritten_ += bytes;
  }
}

void PartWriter::mark_as_overlay(uint64_t deleted_rows) {
  directory_.footer.is_overlay = true;
  directory_.footer.deleted_rows = deleted_rows;
}

void PartWriter::finish_stream(const Stream& stream) {
  const BlockRef bounds = stream.bounds.empty() ? BlockRef() : write_block(stream.bounds);
  const BlockRef segments = stream.segments.empty() ? BlockRef() : write_block(write_segment_blocks(stream.segments));
  if (stream.kind == Stream::Kind::column) {
    directory_.columns[stream.position].bounds = bounds;
    directory_.columns[stream.position].segments = segments;
  } else if (stream.kind == Stream::Kind::key_element) {
    directory_.key_bounds[stream.position] = bounds;
  } else {
    PartDirectory::SummaryEntry& entry = directory_.summaries[stream.position];
    entry = {entry.signature, entry.stored_bytes + bounds.size, segments, bounds};
  }
}

PartPtr PartWriter::finish(bool keys_are_unique, int64_t expired_at) {
  if (directory_.group_rows.empty()) return nullptr;
  write_encoded();
  for (const Stream& stream : streams_) finish_stream(stream);
  directory_.key_index = write_block(key_index_);
  directory_.body_checksum = checksum_.value();
  directory_.footer.keys_are_unique = keys_are_unique;
  directory_.footer.expired_at = expired_at;
  file_->write(unwritten_ + seal_directory(directory_));
  if (file_->size() > target_.max_unsynced_bytes) file_->sync();
  file_.reset();

  PartPtr part =
      std::make_shared<const Part>(std::make_unique<PartReader>(target_.files, path_, std::move(directory_)));
  is_finished_ = true;
  return part;
}

void discard_part_file(FileSystem& files, const std::string& path) noexcept {
  try {
    files.remove(path);
  } catch (const std::exception& failure) {
    log::warning("Cannot remove the abandoned part file {}: {}", path, failure.what());
  }
}

}  // namespace varve
