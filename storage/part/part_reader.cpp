#include "storage/part/part_reader.h"

#include <algorithm>

#include "core/memory/budget.h"
#include "core/vector/binary.h"
#include "expr/expression.h"
#include "storage/encoding/segment.h"
#include "storage/part/file_check.h"

namespace varve {
namespace {

void lay_over(PartFooter& footer, const PartFooter& overlay) {
  for (const PartColumn& column : overlay.columns) {
    std::erase_if(footer.columns, [&](const PartColumn& older) { return older.id == column.id; });
    footer.columns.push_back(column);
  }
  footer.keys_are_unique &= overlay.keys_are_unique;
  footer.deleted_rows = std::max(footer.deleted_rows, overlay.deleted_rows);
  footer.file_bytes += overlay.file_bytes;
  footer.checksum = overlay.checksum;
}

}  // namespace

PartReader::PartReader(FileSystem& files, std::string path, std::optional<PartDirectory> written,
                       DamageHandler on_damage)
    : file_(std::in_place, files, std::move(path)), on_damage_(std::move(on_damage)) {
  try {
    directory_ = written ? std::move(*written) : read_directory(*file_->get());
  } catch (const Error&) {
    rethrow_with_path();
  }
  granules_.reserve(directory_.footer.granules);
  for (uint32_t group = 0; group < directory_.group_rows.size(); ++group) {
    const size_t rows = directory_.group_rows[group];
    for (size_t start = 0; start < rows; start += kGranuleRows) {
      granules_.push_back({group, static_cast<uint16_t>(start / kGranuleRows),
                           static_cast<uint16_t>(std::min(kGranuleRows, rows - start))});
    }
  }
  segments_.resize(directory_.columns.size());
  bounds_.resize(directory_.columns.size() + directory_.key_bounds.size());
  summary_bounds_.resize(directory_.summaries.size());
  summary_segments_.resize(directory_.summaries.size());
}

PartReader::PartReader(std::vector<PartPtr> layers) : layers_(std::move(layers)) {
  const PartReader& base = this->base();
  directory_ = {.footer = base.directory_.footer, .group_rows = base.directory_.group_rows};
  granules_ = base.granules_;
  for (const PartPtr& overlay : std::span(layers_).subspan(1)) {
    if (!overlay->footer().is_overlay || overlay->reader().directory_.group_rows != directory_.group_rows) {
      throw Error(ErrorCode::CORRUPTED_DATA, "The overlay {} does not fit the part {}", overlay->path(), base.path());
    }
    lay_over(directory_.footer, overlay->footer());
  }
}

const PartReader& PartReader::holder_of(const StoredColumn& column) const {
  for (size_t i = layers_.size(); i-- > 0;) {
    if (i == 0 || layers_[i]->footer().has_column(column.id)) return layers_[i]->reader();
  }
  return *this;
}

std::optional<size_t> PartReader::find_column(const StoredColumn& column) const {
  VARVE_ASSERT(!has_overlays());
  const std::vector<PartColumn>& own = directory_.footer.columns;
  const auto found = std::find_if(own.begin(), own.end(), [&](const PartColumn& one) { return one.id == column.id; });
  if (found == own.end()) return std::nullopt;
  const size_t place = found - own.begin();
  if (directory_.columns[place].layout != storage_layout(column.type)) {
    throw Error(ErrorCode::INCOMPATIBLE_COLUMNS, "The part {} holds the column {} as {}, but the table has it as {}",
                path(), column.name, found->type_name, column.type.name());
  }
  return place;
}

template <typename T, typename Parse>
const T& PartReader::cached(std::unique_ptr<const T>& slot, const BlockRef& block, const Parse& parse) const {
  const std::lock_guard lock(mutex_);
  if (slot) return *slot;
  try {
    const BudgetScope outlives_the_statement(nullptr);
    const Buffer content = open_block(read_bytes(block.offset, block.size), block);
    slot = std::make_unique<const T>(parse(content.view()));
  } catch (const Error&) {
    rethrow_with_path();
  }
  return *slot;
}

const SegmentBlocks& PartReader::segments(size_t place) const {
  return cached(segments_[place], directory_.columns[place].segments,
                [&](std::string_view bytes) { return read_segment_blocks(bytes, directory_); });
}

const GranuleBounds* PartReader::bounds(size_t slot, const BlockRef& block, const Type& type) const {
  if (block.size == 0) return nullptr;
  return &cached(bounds_[slot], block,
                 [&](std::string_view bytes) { return read_bounds(bytes, type, granules_.size()); });
}

const GranuleBounds* PartReader::column_bounds(const StoredColumn& column) const {
  const PartReader& file = holder_of(column);
  const std::optional<size_t> place = file.find_column(column);
  return place ? file.bounds(*place, file.directory_.columns[*place].bounds, column.type) : nullptr;
}

const GranuleBounds* PartReader::key_bounds(const TableSchema& schema, size_t element) const {
  if (has_overlays()) return base().key_bounds(schema, element);
  if (element >= directory_.key_bounds.size()) return nullptr;
  return bounds(directory_.columns.size() + element, directory_.key_bounds[element],
                schema.sorting_key[element].expression->type());
}

const Chunk& PartReader::key_index(const TableSchema& schema) const {
  if (has_overlays()) return base().key_index(schema);
  return cached(key_index_, directory_.key_index, [&](std::string_view bytes) {
    Chunk index{.rows = 2 * granules_.size()};
    std::vector<VectorBuilder> builders;
    builders.reserve(schema.sorting_key.size());
    for (const KeyElement& element : schema.sorting_key) builders.emplace_back(element.expression->type(), index.rows);
    ByteReader in(bytes);
    for (size_t row = 0; row < index.rows; ++row) {
      for (VectorBuilder& builder : builders) read_binary(in, builder);
    }
    // A table that was recovered from its parts has no key, whatever theirs was.
    require_intact(in.at_end() || builders.empty(), "its sorting key is not the table's");
    for (VectorBuilder& builder : builders) index.columns.push_back(builder.finish());
    return index;
  });
}

const PartDirectory::SummaryEntry* PartReader::find_summary(const TableSchema& schema, const Summary& summary) const {
  for (const ColumnId input : columns_used(summary.expression)) {
    if (is_replaced(schema.columns[input])) return nullptr;
  }
  const auto& entries = base().directory_.summaries;
  const auto found = std::ranges::find(entries, summary.signature, &PartDirectory::SummaryEntry::signature);
  return found == entries.end() ? nullptr : &*found;
}

const GranuleBounds* PartReader::summary_bounds(const TableSchema& schema, const Summary& summary) const {
  const PartDirectory::SummaryEntry* entry = find_summary(schema, summary);
  if (!entry) return nullptr;
  const PartReader& file = base();
  return &file.cached(
      file.summary_bounds_[entry - file.directory_.summaries.data()], entry->bounds,
      [&](std::string_view bytes) { return read_bounds(bytes, summary.expression->type(), granules_.size()); });
}

const SegmentBlocks* PartReader::summary_segments(const TableSchema& schema, const Summary& summary) const {
  const PartDirectory::SummaryEntry* entry = find_summary(schema, summary);
  if (!entry) return nullptr;
  const PartReader& file = base();
  return &file.cached(file.summary_segments_[entry - file.directory_.summaries.data()], entry->segments,
                      [&](std::string_view bytes) { return read_segment_blocks(bytes, file.directory_); });
}

PartReader::Deadlines PartReader::deadlines(const Summary& summary, const std::function<Deadlines()>& measure) const {
  std::unique_lock lock(mutex_);
  if (const auto known = deadlines_.find(summary.signature); known != deadlines_.end()) return known->second;
  lock.unlock();
  const Deadlines measured = measure();
  lock.lock();
  return deadlines_[summary.signature] = measured;
}

Buffer PartReader::read_bytes(uint64_t offset, size_t bytes) const {
  Buffer buffer = Buffer::allocate(bytes);
  file_->get()->read_at(offset, buffer.data(), bytes);
  return buffer;
}

void PartReader::verify() const {
  for (const PartPtr& layer : layers_) layer->verify();
  if (has_overlays()) return;
  try {
    FileCheck check;
    while (!check.is_done()) check.read_next_piece(*file_->get());
    require_intact(check.checksum() == directory_.footer.checksum, "it has changed since it was opened");
  } catch (const Error&) {
    rethrow_with_path();
  }
}

void PartReader::rethrow_with_path() const {
  const Error error = current_error();
  if (shows_damage(error)) {
    std::string_view cause = error.message();
    if (cause.ends_with('.')) cause.remove_suffix(1);
    const std::string advice = on_damage_ ? on_damage_() : "";
    throw Error(ErrorCode::CORRUPTED_DATA, "The part file {} is damaged: {}.{}{}", path(), cause,
                advice.empty() ? "" : " ", advice);
  }
  if (error.code() != ErrorCode::NOT_IMPLEMENTED) throw;
  throw Error(error.code(), "Cannot read the part file {}. {}", path(), error.message());
}

}  // namespace varve
