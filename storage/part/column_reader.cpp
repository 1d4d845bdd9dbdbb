#include "storage/part/column_reader.h"

namespace varve {
namespace {

// Copying this much takes about as long as a system call, so small blocks are read several at a time.
constexpr uint64_t kWindowBytes = 16 * 1024;

}  // namespace

ColumnReader::ColumnReader(const PartReader& part, const TableSchema& schema, size_t column)
    : part_(part.holder_of(schema.columns[column])), column_(schema.columns[column]) {
  if (const std::optional<size_t> place = part_.find_column(column_)) {
    segments_ = &part_.segments(*place);
  } else if (column_.absent_expression) {
    const std::vector<ColumnId> inputs = columns_used(column_.absent_expression);
    absent_evaluator_.emplace(Expressions{column_.absent_expression}, inputs);
    for (const ColumnId input : inputs) absent_inputs_.push_back(std::make_unique<ColumnReader>(part, schema, input));
  }
}

Vector ColumnReader::values(size_t granule, const Demand& demand) {
  return segments_ ? decode(&SegmentDecoder::values, granule, demand) : absent_values(granule, demand);
}

Vector ColumnReader::lengths(size_t granule, const Demand& demand) {
  return segments_ ? decode(&SegmentDecoder::lengths, granule, demand) : string_lengths(absent_values(granule, demand));
}

Vector ColumnReader::decode(Decode what, size_t granule, const Demand& demand) {
  const PartReader::Granule& place = part_.granules()[granule];
  try {
    if (!decoder_ || group_ != place.group) {
      group_ = place.group;
      blocks_ = (*segments_)[group_];
      decoder_.emplace(column_.type, part_.directory().group_rows[group_], static_cast<BlockSource&>(*this));
    }
    return (*decoder_.*what)(place.place_in_group, demand);
  } catch (const Error&) {
    part_.rethrow_with_path();
  }
}

Vector ColumnReader::absent_values(size_t granule, const Demand& demand) {
  Chunk inputs{.rows = demand.count(part_.granules()[granule].rows)};
  if (!absent_evaluator_) {
    return Vector::constant(column_.type, column_.absent_value.value_or(column_.type.default_value()), inputs.rows);
  }
  for (const auto& input : absent_inputs_) inputs.columns.push_back(input->values(granule, demand));
  return absent_evaluator_->evaluate(inputs).columns[0].with_type(column_.type);
}

Buffer ColumnReader::read(size_t block) {
  const BlockRef& wanted = blocks_[block];
  if (!window_ || wanted.offset < window_offset_ || wanted.end() > window_offset_ + window_.size()) {
    size_t last = block;
    while (last + 1 < blocks_.size() && blocks_[last + 1].end() - wanted.offset <= kWindowBytes) ++last;
    window_ = part_.read_bytes(wanted.offset, blocks_[last].end() - wanted.offset);
    window_offset_ = wanted.offset;
  }
  return open_block(window_.slice(wanted.offset - window_offset_, wanted.size), wanted);
}

Vector string_lengths(const Vector& strings) {
  const Vector flat = strings.flatten();
  Vector result = Vector::allocate(TypeId::uint64, flat.size());
  for (size_t row = 0; row < flat.size(); ++row) {
    result.mutable_values<uint64_t>()[row] = flat.values<StringRef>()[row].size();
  }
  if (flat.type().is_nullable()) result.set_nulls(flat.null_buffer());
  return result;
}

}  // namespace varve
