// Reads RowBinary, and registers its formats.
#include "formats/binary/row_binary.h"

#include <algorithm>

#include "config/settings.h"
#include "core/text/strings.h"
#include "core/text/utf8.h"
#include "core/vector/builder.h"
#include "formats/binary/column_matcher.h"
#include "formats/binary/header.h"
#include "formats/binary/wire_order.h"
#include "formats/registry.h"

namespace varve {
namespace {

constexpr size_t kChunkBytes = 1 << 20;
constexpr size_t kChunkRows = 1 << 15;

// RowBinaryWithDefaults puts a byte before each value, and leaves the value out where that is not zero.
enum class DefaultFlags { absent, present };

void read_value(BufferedInput& in, VectorBuilder& into) {
  const Type& type = into.type();
  if (type.is_nullable() && in.fixed<uint8_t>() != 0) return into.append_null();
  switch (type.physical()) {
    using enum Physical;
    case u8:
    case i8: return into.append(in.fixed<uint8_t>());
    case u16:
    case i16: return into.append(in.fixed<uint16_t>());
    case u32:
    case i32:
    case f32: return into.append(in.fixed<uint32_t>());
    case u64:
    case i64:
    case f64: return into.append(in.fixed<uint64_t>());
    case u128:
    case i128: return into.append(swap_wire_order(type.id(), in.fixed<UInt128>()));
    case string:
      return into.append_string(type.id() == TypeId::fixed_string ? in.bytes(type.fixed_length()) : in.string());
    case array:
      for (uint64_t left = in.varint(); left > 0; --left) read_value(in, into.elements());
      return into.end_row();
    case tuple:
      for (size_t i = 0; i < type.fields().size(); ++i) read_value(in, into.field(i));
      return into.end_row();
  }
}

// Every other value takes a byte, so the input's size bounds the work.
void refuse_empty_tuples(const Type& type) {
  if (type.physical() == Physical::array) return refuse_empty_tuples(type.element());
  if (type.physical() != Physical::tuple) return;
  if (type.fields().empty()) throw Error(ErrorCode::NOT_IMPLEMENTED, "RowBinary cannot read Tuple(). Use Native");
  std::ranges::for_each(type.fields(), refuse_empty_tuples);
}

// With names only, the types are Nothing.
Columns read_header(BufferedInput& in, HeaderRows header_rows) {
  Columns columns;
  for (size_t left = read_column_count(in); left > 0; --left) columns.push_back({.name = read_column_name(in)});
  if (columns.empty()) throw Error(ErrorCode::INCORRECT_DATA, "The RowBinary header names no columns");
  if (header_rows == HeaderRows::names_and_types) {
    for (Column& column : columns) column.type = read_column_type(in);
  }
  return columns;
}

class RowBinaryReader final : public FormatReader {
 public:
  RowBinaryReader(const ReadRequest& request, HeaderRows header_rows, DefaultFlags flags)
      : input_(request.input),
        matcher_(request),
        execution_(request.execution),
        header_rows_(header_rows),
        flags_(flags),
        uses_names_(header_rows != HeaderRows::none && request.settings.input_format_with_names_use_header),
        columns_(request.columns) {}

  std::optional<InputChunk> next() override {
    if (values_.empty() && !input_.at_end()) start();
    if (input_.at_end()) return std::nullopt;
    execution_.check();
    const uint64_t first_row = rows_read_;
    return matcher_.convert(read_rows(), sources_, first_row);
  }

 private:
  void start() {
    Columns given = header_rows_ == HeaderRows::none ? columns_ : read_header(input_, header_rows_);
    sources_ = uses_names_ ? matcher_.by_name(given) : matcher_.by_position(given);
    if (header_rows_ == HeaderRows::names) take_wanted_types(given);
    columns_ = std::move(given);
    for (const Column& column : columns_) {
      refuse_empty_tuples(column.type);
      values_.emplace_back(column.type);
    }
  }

  void take_wanted_types(Columns& given) const {
    std::vector<bool> is_known(given.size());
    for (size_t i = 0; i < sources_.size(); ++i) {
      if (const std::optional<size_t> source = sources_[i]) {
        given[*source].type = columns_[i].type;
        is_known[*source] = true;
      }
    }
    const auto unknown = std::ranges::find(is_known, false);
    if (unknown == is_known.end()) return;
    throw Error(ErrorCode::INCORRECT_DATA,
                "The field {} is not a column, and cannot be skipped without its type. Use RowBinaryWithNamesAndTypes",
                quote_excerpt(given[unknown - is_known.begin()].name));
  }

  InputChunk read_rows() {
    InputChunk result{.omitted = std::vector<Buffer>(values_.size())};
    size_t& rows = result.chunk.rows;
    const uint64_t end = input_.position() + kChunkBytes;
    size_t column = 0;
    try {
      for (; rows < kChunkRows && input_.position() < end && !input_.at_end(); ++rows) {
        for (column = 0; column < values_.size(); ++column) read_field(values_[column], result.omitted[column]);
      }
    } catch (Error& error) {
      if (column == values_.size()) throw;
      const std::string name = backquote_if_needed(columns_[column].name);
      error.add_place(fmt::format("In row {}, column {}", rows_read_ + rows + 1, name));
      throw;
    }
    for (VectorBuilder& values : values_) result.chunk.columns.push_back(values.finish());
    rows_read_ += rows;
    return result;
  }

  void read_field(VectorBuilder& values, Buffer& omitted) {
    if (flags_ == DefaultFlags::absent || input_.fixed<uint8_t>() == 0) return read_value(input_, values);
    if (!omitted) omitted = Buffer::zeroed(kChunkRows);
    omitted.data()[values.size()] = 1;
    values.append_default();
  }

  BufferedInput input_;
  const ColumnMatcher matcher_;
  const Execution& execution_;
  const HeaderRows header_rows_;
  const DefaultFlags flags_;
  const bool uses_names_;

  Columns columns_;  // The wanted ones, and after start() those of the input.
  ColumnMatcher::Sources sources_;
  std::vector<VectorBuilder> values_;  // For each column of the input.
  uint64_t rows_read_ = 0;
};

Columns infer_from_header(std::string_view start, const Settings& /*settings*/) {
  MemoryInput stream(start);
  BufferedInput input(stream);
  return read_header(input, HeaderRows::names_and_types);
}

Format input_format(std::string name, HeaderRows header_rows, DefaultFlags flags) {
  return {.name = std::move(name), .content_type = kBinaryData, .make_reader = [=](const ReadRequest& request) {
            return std::make_unique<RowBinaryReader>(request, header_rows, flags);
          }};
}

}  // namespace

void register_row_binary(FormatRegistry& registry) {
  registry.add_with_headers([](HeaderRows header_rows) {
    Format format = input_format("RowBinary", header_rows, DefaultFlags::absent);
    format.make_writer = [=](const WriteRequest& request) { return make_row_binary_writer(request, header_rows); };
    if (header_rows == HeaderRows::names_and_types) format.infer_columns = infer_from_header;
    return format;
  });
  registry.add(input_format("RowBinaryWithDefaults", HeaderRows::none, DefaultFlags::present));
}

}  // namespace varve
