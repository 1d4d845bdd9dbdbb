#include "storage/encoding/segment.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "storage/encoding/integers.h"
#include "storage/encoding/numbers.h"

namespace varve {
namespace {

// Granule i has the values from cuts[i] to cuts[i + 1].
using Cuts = std::vector<uint32_t>;

class SegmentEncoder {
 public:
  SegmentEncoder(size_t granules, Codec codec) : codec_(codec), granules_(granules) {}

  void encode(const Vector& values, const Cuts& cuts) {
    const Type& type = values.type();
    if (type.physical() == Physical::string) {
      for (std::string& granule : granules_) ByteWriter(granule).varint(run_.blocks.size());
      encode_strings(values, cuts, codec_, run_, granules_);
    } else if (type.is_nullable()) {
      encode_nullable(values, cuts);
    } else if (type.physical() == Physical::array) {
      encode_array(values, cuts);
    } else if (type.physical() == Physical::tuple) {
      for (const Vector& field : values.fields()) encode(field, cuts);
    } else {
      for (size_t i = 0; i < granules_.size(); ++i) {
        encode_numbers(values.slice(cuts[i], cuts[i + 1] - cuts[i]), granules_[i]);
      }
    }
  }

  BlockRun finish() && {
    BlockWriter writer(codec_, run_);
    for (const std::string& granule : granules_) writer.add(granule);
    return std::move(run_);
  }

 private:
  // The number of NULLs, their mask if there are any, and then only the other values.
  void encode_nullable(const Vector& values, const Cuts& cuts) {
    const Vector bare = values.with_type(values.type().nullable(false));
    const uint8_t* nulls = values.nulls();
    if (!nulls) {
      for (std::string& granule : granules_) ByteWriter(granule).varint(0);
      return encode(bare, cuts);
    }
    std::vector<uint32_t> present(values.size());
    Cuts present_cuts = {0};
    for (size_t i = 0, found = 0; i < granules_.size(); ++i) {
      for (size_t row = cuts[i]; row < cuts[i + 1]; ++row) {
        present[found] = row;
        found += !nulls[row];
      }
      const size_t rows = cuts[i + 1] - cuts[i];
      const size_t null_count = rows - (found - present_cuts.back());
      ByteWriter(granules_[i]).varint(null_count);
      if (null_count > 0) encode_integers<uint8_t>({nulls + cuts[i], rows}, granules_[i]);
      present_cuts.push_back(found);
    }
    encode(bare.take({present.data(), present_cuts.back()}), present_cuts);
  }

  void encode_array(const Vector& arrays, const Cuts& cuts) {
    const Rows offsets = arrays.offsets();
    std::vector<uint32_t> sizes(offsets.size());
    std::adjacent_difference(offsets.begin(), offsets.end(), sizes.begin());
    Cuts element_cuts = {0};
    for (size_t i = 0; i < granules_.size(); ++i) {
      encode_integers<uint32_t>({sizes.data() + 1 + cuts[i], cuts[i + 1] - cuts[i]}, granules_[i]);
      element_cuts.push_back(offsets[cuts[i + 1]]);
    }
    encode(arrays.elements(), element_cuts);
  }

  const Codec codec_;
  std::vector<std::string> granules_;
  BlockRun run_;
};

}  // namespace

std::string storage_layout(const Type& type) {
  std::string layout = type.is_nullable() ? "?" : "";
  switch (type.physical()) {
    case Physical::string: return layout + 's';
    case Physical::array: return layout + '[' + storage_layout(type.element()) + ']';
    case Physical::tuple:
      layout += '(';
      for (const Type& field : type.fields()) layout += storage_layout(field);
      return layout + ')';
    default: return layout + (type.is_float() ? 'f' : 'i') + std::to_string(type.width());
  }
}

BlockRun encode_segment(const Vector& values, Codec codec) {
  Cuts cuts;
  for (size_t row = 0; row < values.size(); row += kGranuleRows) cuts.push_back(row);
  cuts.push_back(values.size());
  SegmentEncoder encoder(cuts.size() - 1, codec);
  encoder.encode(values, cuts);
  return std::move(encoder).finish();
}

SegmentDecoder::SegmentDecoder(Type type, size_t rows, BlockSource& blocks)
    : type_(std::move(type)), rows_(rows), blocks_(blocks) {
  require_intact(blocks.count() >= granules_for(rows), "granules are missing");
}

Vector SegmentDecoder::values(size_t granule, const Demand& demand) {
  load(granule, demand);
  if (type_.physical() != Physical::string) return demand.select(loaded_values_);
  return string_decoders_.begin()->second.strings(loaded_entry_numbers_, demand);
}

Vector SegmentDecoder::lengths(size_t granule, const Demand& demand) {
  load(granule, demand);
  return string_decoders_.begin()->second.lengths(loaded_entry_numbers_, demand);
}

void SegmentDecoder::load(size_t granule, const Demand& demand) {
  if (loaded_granule_ == granule) return;
  const size_t count = std::min(kGranuleRows, rows_ - granule * kGranuleRows);
  const Buffer block = blocks_.read(blocks_.count() - granules_for(rows_) + granule);
  ByteReader in(block.view());
  if (type_.physical() == Physical::string) {
    const StringDecoder& strings = string_decoder(in, type_);
    require_intact(string_decoders_.size() == 1, "granules disagree about their text");
    loaded_entry_numbers_ = strings.read_entry_numbers(in, count);
  } else {
    loaded_values_ = decode(in, type_, count, {.granules = demand.granules});
  }
  loaded_granule_ = granule;
}

Vector SegmentDecoder::decode(ByteReader& in, const Type& type, size_t count, const Demand& demand) {
  if (type.physical() == Physical::string) {
    StringDecoder& strings = string_decoder(in, type);
    return strings.strings(strings.read_entry_numbers(in, count), demand);
  }
  if (type.is_nullable()) return decode_nullable(in, type, count, demand);
  if (type.physical() == Physical::array) return decode_array(in, type, count, demand);
  if (type.physical() != Physical::tuple) return decode_numbers(in, type, count);

  std::vector<Vector> fields;
  for (const Type& field : type.fields()) fields.push_back(decode(in, field, count, demand));
  return Vector::tuple(type, std::move(fields), count);
}

Vector SegmentDecoder::decode_nullable(ByteReader& in, const Type& type, size_t count, const Demand& demand) {
  const Type bare = type.nullable(false);
  const uint64_t null_count = in.varint();
  if (null_count == 0) return decode(in, bare, count, demand).with_type(type);

  // Every NULL takes a default value that is put after the others.
  const Buffer mask = decode_positions<uint8_t>(in, count, 2);
  const auto* nulls = mask.as<uint8_t>();
  std::vector<uint32_t> sources(count);
  uint32_t present = 0;
  for (size_t row = 0; row < count; ++row) {
    sources[row] = std::max(present, nulls[row] * static_cast<uint32_t>(count - null_count));
    present += 1 - nulls[row];
  }
  require_intact(present == count - null_count, "NULLs do not add up");
  const std::array pieces = {decode(in, bare, present, demand), Vector::constant(bare, bare.default_value(), 1)};
  Vector result = concatenate(bare, pieces).take(sources);
  result.set_nulls(mask);
  return result;
}

Vector SegmentDecoder::decode_array(ByteReader& in, const Type& type, size_t count, const Demand& demand) {
  const Buffer sizes = decode_integers<uint32_t>(in, count);
  const Buffer offsets = Buffer::allocate_for<uint32_t>(count + 1);
  uint64_t elements = offsets.as<uint32_t>()[0] = 0;
  for (size_t row = 0; row < count; ++row) offsets.as<uint32_t>()[row + 1] = elements += sizes.as<uint32_t>()[row];
  require_intact(elements <= UINT32_MAX, "arrays are too long");
  return Vector::array(type, offsets, decode(in, type.element(), elements, demand), count);
}

StringDecoder& SegmentDecoder::string_decoder(ByteReader& in, const Type& type) {
  const uint64_t head_block = in.varint();
  require_intact(head_block < blocks_.count(), "text is missing");
  return string_decoders_.try_emplace(head_block, type, blocks_, head_block).first->second;
}

}  // namespace varve
