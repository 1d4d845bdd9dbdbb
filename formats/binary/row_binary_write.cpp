// Writes RowBinary. A chunk's size is bounded beforehand, so no value needs a check for room.
#include <utility>

#include "core/io/bytes.h"
#include "formats/binary/row_binary.h"
#include "formats/binary/wire_order.h"

namespace varve {
namespace {

constexpr size_t kLongestCount = 5;  // As a varint.

// A flat vector, as the loop over rows needs it.
class Field {
 public:
  Field(const Type& type, const Vector& values)
      : id_(type.id()),
        physical_(type.physical()),
        is_nullable_(type.is_nullable()),
        width_(type.width()),
        data_(values.data().data()),
        nulls_(values.nulls()),
        most_bytes_(values.size() * (1 + (type.is_fixed_width() ? width_ : kLongestCount))) {
    if (physical_ == Physical::string) {
      for (const StringRef& text : values.values<StringRef>()) most_bytes_ += text.size();
    } else if (physical_ == Physical::array) {
      children_.emplace_back(type.element(), values.elements());
    } else if (physical_ == Physical::tuple) {
      for (size_t i = 0; i < type.fields().size(); ++i) children_.emplace_back(type.fields()[i], values.fields()[i]);
    }
    for (const Field& child : children_) most_bytes_ += child.most_bytes_;
  }

  size_t most_bytes() const { return most_bytes_; }

  // Returns the end of what it wrote.
  char* write(size_t row, char* out) const {
    if (is_nullable_) {
      const bool is_null = id_ == TypeId::nothing || (nulls_ && nulls_[row]);
      *out++ = static_cast<char>(is_null);
      if (is_null) return out;
    }
    switch (physical_) {
      case Physical::string: return write_string(at<StringRef>(row), out);
      case Physical::array: return write_array(at<uint32_t>(row), at<uint32_t>(row + 1), out);
      case Physical::tuple:
        for (const Field& child : children_) out = child.write(row, out);
        return out;
      case Physical::u128: {
        const UInt128 value = swap_wire_order(id_, at<UInt128>(row));
        std::memcpy(out, &value, sizeof(value));
        return out + sizeof(value);
      }
      default:
        // A copy of constant size is one instruction, and both buffers are padded.
        std::memcpy(out, data_ + row * width_, sizeof(UInt128));
        return out + width_;
    }
  }

 private:
  template <typename T>
  const T& at(size_t row) const {
    return reinterpret_cast<const T*>(data_)[row];
  }

  static char* write_count(size_t count, char* out) {
    for (; count >= 0x80; count >>= 7) *out++ = static_cast<char>(count | 0x80);
    *out++ = static_cast<char>(count);
    return out;
  }

  char* write_string(const StringRef& text, char* out) const {
    if (id_ != TypeId::fixed_string) out = write_count(text.size(), out);
    std::memcpy(out, text.data(), text.size());
    return out + text.size();
  }

  char* write_array(size_t begin, size_t end, char* out) const {
    out = write_count(end - begin, out);
    for (size_t element = begin; element < end; ++element) out = children_[0].write(element, out);
    return out;
  }

  TypeId id_;
  Physical physical_;
  bool is_nullable_;
  size_t width_;
  const char* data_;
  const uint8_t* nulls_;
  size_t most_bytes_;
  std::vector<Field> children_;
};

std::string header_of(const Columns& columns, HeaderRows header_rows) {
  std::string header;
  if (header_rows == HeaderRows::none) return header;
  ByteWriter out(header);
  out.varint(columns.size());
  for (const Column& column : columns) out.string(column.name);
  if (header_rows == HeaderRows::names) return header;
  for (const Column& column : columns) out.string(column.type.name());
  return header;
}

class RowBinaryWriter final : public FormatWriter {
 public:
  RowBinaryWriter(const WriteRequest& request, HeaderRows header_rows)
      : output_(request.output), columns_(request.columns), unsent_header_(header_of(columns_, header_rows)) {}

  void write(const Chunk& chunk) override {
    send_header();
    std::vector<Vector> flat;
    std::vector<Field> fields;
    size_t most_bytes = 0;
    for (size_t i = 0; i < columns_.size(); ++i) {
      flat.push_back(chunk.columns[i].flatten());
      most_bytes += fields.emplace_back(columns_[i].type, flat.back()).most_bytes();
    }
    if (buffer_.size() < most_bytes) buffer_ = Buffer::allocate(most_bytes);
    char* out = buffer_.data();
    for (size_t row = 0; row < chunk.rows; ++row) {
      for (const Field& field : fields) out = field.write(row, out);
    }
    output_.write({buffer_.data(), out});
  }

  void finish(const ResultSummary& /*summary*/) override { send_header(); }

 private:
  void send_header() {
    if (!unsent_header_.empty()) output_.write(std::exchange(unsent_header_, {}));
  }

  OutputStream& output_;
  const Columns columns_;
  std::string unsent_header_;
  Buffer buffer_;
};

}  // namespace

std::unique_ptr<FormatWriter> make_row_binary_writer(const WriteRequest& request, HeaderRows header_rows) {
  return std::make_unique<RowBinaryWriter>(request, header_rows);
}

}  // namespace varve
