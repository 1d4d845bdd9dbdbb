#include "query/operators/spill/chunk_image.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/error.h"

namespace varve {
namespace {

// Each section starts aligned, so that a vector can use it in place.
size_t aligned(size_t offset) { return (offset + 15) / 16 * 16; }

class ImageWriter {
 public:
  explicit ImageWriter(std::string& image) : image_(image) {}

  void add_number(uint64_t number) { add_section(&number, sizeof(number)); }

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

 private:
  void add_strings(std::span<const StringRef> strings) {
    std::vector<uint32_t> sizes(strings.size());
    std::ranges::transform(strings, sizes.begin(), &StringRef::size);
    add_section(sizes.data(), sizes.size() * sizeof(uint32_t));
    const size_t start = image_.size();
    image_.resize(aligned(std::accumulate(sizes.begin(), sizes.end(), start)));
    char* out = image_.data() + start;
    for (const StringRef& text : strings) out = std::copy_n(text.data(), text.size(), out);
  }

  void add_section(const void* bytes, size_t size) {
    image_.append(static_cast<const char*>(bytes), size);
    image_.resize(aligned(image_.size()));
  }

  std::string& image_;
};

}  // namespace

void append_chunk_image(const Chunk& chunk, std::string& image) {
  ImageWriter writer(image);
  writer.add_number(chunk.rows);
  for (const Vector& column : chunk.columns) writer.add(column.flatten());
}

Chunk ChunkImageReader::next(std::span<const Type> types) {
  Chunk chunk{.rows = static_cast<uint32_t>(number())};
  for (const Type& type : types) chunk.columns.push_back(vector(type, chunk.rows));
  return chunk;
}

std::vector<Chunk> ChunkImageReader::rest(std::span<const Type> types) {
  std::vector<Chunk> chunks;
  while (!at_end()) chunks.push_back(next(types));
  return chunks;
}

Vector ChunkImageReader::vector(const Type& type, size_t rows) {
  Buffer nulls = number() ? section(rows) : Buffer();
  Vector column = values(type, rows);
  if (nulls) column.set_nulls(std::move(nulls));
  return column;
}

Vector ChunkImageReader::values(const Type& type, size_t rows) {
  switch (type.physical()) {
    case Physical::string: return strings(type, rows);
    case Physical::array: {
      const Buffer offsets = section((rows + 1) * sizeof(uint32_t));
      const std::span ends(offsets.as<uint32_t>(), rows + 1);
      if (ends.front() != 0 || !std::ranges::is_sorted(ends)) {
        throw Error(ErrorCode::INCORRECT_DATA, "A block of rows has arrays that overlap.");
      }
      return Vector::array(type, offsets, vector(type.element(), ends.back()), rows);
    }
    case Physical::tuple: {
      std::vector<Vector> fields;
      for (const Type& field : type.fields()) fields.push_back(vector(field, rows));
      return Vector::tuple(type, std::move(fields), rows);
    }
    default: return Vector::wrap(type, section(rows * type.width()), rows);
  }
}

Vector ChunkImageReader::strings(const Type& type, size_t rows) {
  const uint32_t* size = section(rows * sizeof(uint32_t)).as<uint32_t>();
  const char* bytes = section(std::accumulate(size, size + rows, size_t{0})).data();
  Vector column = Vector::allocate(type, rows);
  for (StringRef& text : column.mutable_values<StringRef>()) {
    text = StringRef({bytes, *size});
    bytes += *size++;
  }
  column.keep_alive(images_.owner());
  return column;
}

uint64_t ChunkImageReader::number() { return *section(sizeof(uint64_t)).as<uint64_t>(); }

Buffer ChunkImageReader::section(size_t bytes) {
  const size_t end = aligned(offset_ + bytes);
  if (end > images_.size()) throw Error(ErrorCode::CANNOT_READ_ALL_DATA, "A block of rows ends too soon.");
  return images_.slice(std::exchange(offset_, end), bytes);
}

}  // namespace varve
