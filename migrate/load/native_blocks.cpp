// Native has no mark for an omitted value. It goes as NULL where the column could be Nullable and is not. Any other
// column is left out of the blocks whose rows omit it.
#include "migrate/load/native_blocks.h"

#include <algorithm>

namespace varve::load {
namespace {

bool can_send_null(const Type& type) { return type.can_be_nullable() && !type.is_nullable() && !type.is_nested(); }

const uint8_t* omitted_in(const InputChunk& input, size_t column) {
  return input.omitted.empty() ? nullptr : input.omitted[column].as<const uint8_t>();
}

// How many rows from `first` on can share a block.
size_t block_rows(const InputChunk& input, const Columns& columns, size_t first) {
  std::vector<const uint8_t*> masks;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (omitted_in(input, i) && !can_send_null(columns[i].type)) masks.push_back(omitted_in(input, i));
  }
  size_t end = masks.empty() ? input.chunk.rows : first + 1;
  const auto is_like_first = [&](const uint8_t* mask) { return mask[end] == mask[first]; };
  while (end < input.chunk.rows && std::ranges::all_of(masks, is_like_first)) ++end;
  return end - first;
}

void write_block(const InputChunk& input, const Columns& columns, const Settings& settings, OutputStream& output) {
  WriteRequest request{.output = output, .settings = settings};
  Chunk block{.rows = input.chunk.rows};
  for (size_t i = 0; i < columns.size(); ++i) {
    Vector values = input.chunk.columns[i];
    Type type = columns[i].type;
    if (const uint8_t* omitted = omitted_in(input, i); omitted && can_send_null(type)) {
      values = values.flatten();
      values.set_nulls(input.omitted[i]);
      type = type.nullable();
    } else if (omitted && omitted[0]) {
      continue;
    }
    request.columns.push_back({columns[i].name, std::move(type)});
    block.columns.push_back(std::move(values));
  }
  if (block.columns.empty()) {  // A block needs a column to have rows. The server skips this one.
    request.columns.push_back({"(all omitted)", TypeId::uint8});
    block.columns.push_back(Vector::constant(TypeId::uint8, 0, block.rows));
  }
  const std::unique_ptr<FormatWriter> writer = find_format("Native").make_writer(request);
  writer->write(block);
  writer->finish({});
}

}  // namespace

InputChunk slice_rows(const InputChunk& input, size_t offset, size_t count) {
  if (count == input.chunk.rows) return input;
  InputChunk slice{.chunk = input.chunk.slice(offset, count)};
  for (const Buffer& mask : input.omitted) slice.omitted.push_back(mask ? mask.slice(offset, count) : Buffer());
  return slice;
}

std::string to_native_blocks(const InputChunk& input, const Columns& columns, const Settings& settings) {
  StringOutput output;
  for (size_t first = 0; first < input.chunk.rows;) {
    const size_t rows = block_rows(input, columns, first);
    write_block(slice_rows(input, first, rows), columns, settings, output);
    first += rows;
  }
  return output.text();
}

}  // namespace varve::load
