#include "query/operators/spill/chunk_file.h"

#include <algorithm>
#include <utility>

#include "core/vector/builder.h"

namespace varve {
namespace {

// Each section starts aligned, so that a vector can use it in place.
size_t aligned(size_t offset) { return (offset + 15) / 16 * 16; }

class ImageWriter {
 public:
  explicit ImageWriter(const Chunk& chunk) {
    image_.reserve(chunk.byte_size());
    add_number(chunk.rows);
    for (const Vector& column : chunk.columns) add(column.flatten());
  }

  std::string_view image() const { return image_; }

 private:
  void add(const Vector& column) {
    add_number(column.nulls() != nullptr);
    if (column.nulls()) add_section(column.nulls(), column.size());
    switch (column.type().physical()) {
      case Physical::string: return add_strings(column.values<StringRef>());
      case Physical::array:
        add_section(column.offsets().data(), column.offsets().size_bytes());
        return add(column.elements());
      case Physical::tuple:
        for (const Vector& field : column.fields()) add(field);
        return;
      default: return add_section(column.data().data(), column.size() * column.type().width());
    }
  }

  void add_strings(std::span<const StringRef> strings) {
    std::vector<uint32_t> sizes(strings.size());
    std::ranges::transform(strings, sizes.begin(), &StringRef::size);
    add_section(sizes.data(), sizes.size() * sizeof(uint32_t));
    for (const StringRef& text : strings) image_.append(text.view());
    image_.resize(aligned(image_.size()));
  }

  void add_number(uint64_t number) { add_section(&number, sizeof(number)); }

  void add_section(const void* bytes, size_t size) {
    image_.append(static_cast<const char*>(bytes), size);
    image_.resize(aligned(image_.size()));
  }

  std::string image_;
};

class ImageReader {
 public:
  explicit ImageReader(Buffer image) : image_(std::move(image)) {}

  Chunk chunk(const Chunk& shape) {
    Chunk chunk{.rows = number()};
    for (const Vector& like : shape.columns) chunk.columns.push_back(vector(like, chunk.rows));
    return chunk;
  }

 private:
  Vector vector(const Vector& like, size_t rows) {
    Buffer nulls = number() ? section(rows) : Buffer();
    Vector column = values(like, rows);
    if (nulls) column.set_nulls(std::move(nulls));
    return column;
  }

  Vector values(const Vector& like, size_t rows) {
    switch (like.type().physical()) {
      case Physical::string: return strings(like.type(), rows);
      case Physical::array: {
        const Buffer offsets = section((rows + 1) * sizeof(uint32_t));
        return Vector::array(like.type(), offsets, vector(like.elements(), offsets.as<uint32_t>()[rows]), rows);
      }
      case Physical::tuple: {
        std::vector<Vector> fields;
        for (const Vector& field : like.fields()) fields.push_back(vector(field, rows));
        return Vector::tuple(like.type(), std::move(fields), rows);
      }
      default: return Vector::wrap(like.type(), section(rows * like.type().width()), rows);
    }
  }

  Vector strings(const Type& type, size_t rows) {
    const uint32_t* size = section(rows * sizeof(uint32_t)).as<uint32_t>();
    Vector column = Vector::allocate(type, rows);
    for (StringRef& text : column.mutable_values<StringRef>()) {
      text = StringRef({image_.data() + offset_, *size});
      offset_ += *size++;
    }
    offset_ = aligned(offset_);
    column.keep_alive(image_.owner());
    return column;
  }

  uint64_t number() { return *section(sizeof(uint64_t)).as<uint64_t>(); }

  Buffer section(size_t bytes) { return image_.slice(std::exchange(offset_, aligned(offset_ + bytes)), bytes); }

  const Buffer image_;
  size_t offset_ = 0;
};

}  // namespace

ScratchBlock ChunkFile::write(const Chunk& chunk) {
  std::call_once(opened_, [&] {
    file_.emplace();
    for (const Vector& column : chunk.columns) shape_.columns.push_back(VectorBuilder(column.type()).finish());
  });
  return file_->write(ImageWriter(chunk).image());
}

Chunk ChunkFile::read(const ScratchBlock& block) const { return ImageReader(file_->read(block)).chunk(shape_); }

}  // namespace varve
