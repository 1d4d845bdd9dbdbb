#include "core/vector/vector.h"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "core/types/dispatch.h"
#include "core/vector/builder.h"

namespace varve {
namespace {

using Owners = std::vector<std::shared_ptr<const void>>;

Buffer gather(const Buffer& source, size_t width, Rows rows) {
  Buffer result = Buffer::allocate(rows.size() * width);
  dispatch_width(width, [&]<typename T>() {
    const T* __restrict from = source.as<T>();
    T* __restrict to = result.as<T>();
    for (size_t i = 0; i < rows.size(); ++i) to[i] = from[rows[i]];
  });
  return result;
}

Buffer repeat(const Buffer& source, size_t width, size_t count) {
  Buffer result = Buffer::allocate(count * width);
  dispatch_width(width, [&]<typename T>() { std::fill_n(result.as<T>(), count, *source.as<T>()); });
  return result;
}

void check_element_count(uint64_t count) {
  if (count <= UINT32_MAX) return;
  throw Error(ErrorCode::TOO_LARGE_ARRAY_SIZE, "The arrays of one block of rows hold {} elements; the limit is {}",
              count, UINT32_MAX);
}

Vector take_arrays(const Vector& arrays, Rows rows) {
  const auto from = arrays.offsets();
  Buffer offsets = Buffer::allocate_for<uint32_t>(rows.size() + 1);
  auto* to = offsets.as<uint32_t>();
  uint64_t total = to[0] = 0;
  for (size_t i = 0; i < rows.size(); ++i) to[i + 1] = total += from[rows[i] + 1] - from[rows[i]];
  check_element_count(total);

  const Buffer element_rows = Buffer::allocate_for<uint32_t>(total);
  auto* numbers = element_rows.as<uint32_t>();
  for (size_t i = 0; i < rows.size(); ++i) std::iota(numbers + to[i], numbers + to[i + 1], from[rows[i]]);
  return Vector::array(arrays.type(), offsets, arrays.elements().take({numbers, total}), rows.size());
}

Vector slice_arrays(const Vector& arrays, size_t offset, size_t size) {
  const auto from = arrays.offsets().subspan(offset, size + 1);
  Buffer offsets = Buffer::allocate_for<uint32_t>(size + 1);
  for (size_t i = 0; i <= size; ++i) offsets.as<uint32_t>()[i] = from[i] - from[0];
  return Vector::array(arrays.type(), offsets, arrays.elements().slice(from[0], from[size] - from[0]), size);
}

// The tuples of `type` whose field i is make_field(i).
template <typename MakeField>
Vector make_tuples(const Type& type, size_t size, MakeField make_field) {
  std::vector<Vector> fields;
  fields.reserve(type.fields().size());
  for (size_t i = 0; i < type.fields().size(); ++i) fields.push_back(make_field(i));
  return Vector::tuple(type, std::move(fields), size);
}

Vector concatenate_arrays(const Type& type, std::span<const Vector> pieces, size_t size) {
  Buffer offsets = Buffer::allocate_for<uint32_t>(size + 1);
  auto* next = offsets.as<uint32_t>();
  uint64_t total = *next++ = 0;
  std::vector<Vector> elements;
  for (const Vector& piece : pieces) {
    const Vector flat = piece.flatten();
    for (const uint32_t end : flat.offsets().subspan(1)) *next++ = total + end;
    total += elements.emplace_back(flat.elements()).size();
  }
  check_element_count(total);
  return Vector::array(type, offsets, concatenate(type.element(), elements), size);
}

Vector concatenate_scalars(const Type& type, std::span<const Vector> pieces, size_t size) {
  Vector result = Vector::allocate(type, size);
  const size_t width = type.width();
  Buffer nulls;
  Owners owners;
  size_t row = 0;
  for (const Vector& piece : pieces) {
    if (piece.size() == 0) continue;
    VARVE_ASSERT(piece.type().physical() == type.physical());
    const Vector flat = piece.flatten();
    std::memcpy(result.data().data() + row * width, flat.data().data(), flat.size() * width);
    if (flat.nulls()) {
      if (!nulls) nulls = Buffer::zeroed(size);
      std::memcpy(nulls.data() + row, flat.nulls(), flat.size());
    }
    const auto& owner = flat.string_owner();
    if (owner && (owners.empty() || owners.back() != owner)) owners.push_back(owner);
    row += flat.size();
  }
  if (nulls) result.set_nulls(nulls);
  if (!owners.empty()) result.keep_alive(owners.size() == 1 ? owners[0] : std::make_shared<Owners>(std::move(owners)));
  return result;
}

}  // namespace

Vector::Vector() = default;
Vector::Vector(const Vector& other) = default;
Vector::Vector(Vector&& other) noexcept = default;
Vector& Vector::operator=(const Vector& other) = default;
Vector& Vector::operator=(Vector&& other) noexcept = default;
Vector::~Vector() = default;

Vector::Vector(Type type, Form form, size_t size) : type_(std::move(type)), form_(form), size_(size) {}

Vector Vector::allocate(Type type, size_t size) {
  Buffer values = Buffer::allocate(size * type.width());
  return wrap(std::move(type), std::move(values), size);
}

Vector Vector::wrap(Type type, Buffer values, size_t size) {
  VARVE_ASSERT(!type.is_nested() && values.size() >= size * type.width());
  Vector result(std::move(type), Form::flat, size);
  result.data_ = std::move(values);
  return result;
}

Vector Vector::array(Type type, Buffer offsets, const Vector& elements, size_t size) {
  VARVE_ASSERT(offsets.as<uint32_t>()[0] == 0 && offsets.as<uint32_t>()[size] == elements.size());
  Vector result(std::move(type), Form::flat, size);
  result.data_ = std::move(offsets);
  result.children_ = std::make_shared<const std::vector<Vector>>(1, elements.flatten());
  return result;
}

Vector Vector::tuple(Type type, std::vector<Vector> fields, size_t size) {
  VARVE_ASSERT(fields.size() == type.fields().size());
  for (Vector& field : fields) {
    VARVE_ASSERT(field.size() == size);
    if (!field.is_flat()) field = field.flatten();
  }
  Vector result(std::move(type), Form::flat, size);
  result.children_ = std::make_shared<const std::vector<Vector>>(std::move(fields));
  return result;
}

Vector Vector::constant(const Type& type, const Value& value, size_t size) {
  VectorBuilder builder(type, 1);
  builder.append_value(value);
  return constant(builder.finish(), 0, size);
}

Vector Vector::constant(const Vector& source, size_t row, size_t size) {
  Vector result(source.type_, Form::constant, size);
  result.dictionary_ =
      source.is_constant() ? source.dictionary_ : Dictionary::make(source.base().slice(source.base_row(row), 1));
  return result;
}

Vector Vector::encoded(DictionaryPtr dictionary, Buffer codes, size_t size) {
  Vector result(dictionary->entries.type_, Form::dictionary, size);
  result.data_ = std::move(codes);
  result.dictionary_ = std::move(dictionary);
  return result;
}

void Vector::set_nulls(Buffer mask) {
  VARVE_ASSERT(is_flat() && (!mask || mask.size() >= size_));
  type_ = type_.nullable();
  nulls_ = std::move(mask);
}

void Vector::keep_alive(std::shared_ptr<const void> owner) {
  if (!owner || owner == string_owner_) return;
  string_owner_ = string_owner_ ? std::make_shared<Owners>(Owners{string_owner_, std::move(owner)}) : std::move(owner);
}

const Vector& Vector::base() const { return is_flat() ? *this : dictionary_->entries; }

bool Vector::is_null(size_t row) const {
  const uint8_t* mask = base().nulls();
  return mask && mask[base_row(row)];
}

Value Vector::value(size_t row) const {
  if (!is_flat()) return base().value(base_row(row));
  if (is_null(row)) return {};
  Value::List list;
  switch (type_.physical()) {
    case Physical::string: return values<StringRef>()[row].view();
    case Physical::array:
      for (size_t i = offsets()[row]; i < offsets()[row + 1]; ++i) list.push_back(elements().value(i));
      return list;
    case Physical::tuple:
      for (const Vector& field : fields()) list.push_back(field.value(row));
      return list;
    default: return dispatch_number(type_.physical(), [&]<typename T>() { return Value(values<T>()[row]); });
  }
}

Vector Vector::flatten() const {
  if (is_flat()) return *this;
  if (is_dictionary()) return base().take(codes());
  if (type_.is_nested()) return base().take({Buffer::zeroed(size_ * sizeof(uint32_t)).as<uint32_t>(), size_});

  Vector result = wrap(type_, repeat(base().data_, type_.width(), size_), size_);
  if (is_null(0)) result.nulls_ = repeat(base().nulls_, 1, size_);
  result.string_owner_ = base().string_owner_;
  return result;
}

Vector Vector::slice(size_t offset, size_t size) const {
  VARVE_ASSERT(offset + size <= size_);
  if (size == size_) return *this;
  if (is_constant()) return constant(*this, 0, size);
  if (is_dictionary()) {
    return encoded(dictionary_, data_.slice(offset * sizeof(uint32_t), size * sizeof(uint32_t)), size);
  }
  if (type_.physical() == Physical::array) return slice_arrays(*this, offset, size);
  if (type_.physical() == Physical::tuple) {
    return make_tuples(type_, size, [&](size_t i) { return fields()[i].slice(offset, size); });
  }
  Vector result = wrap(type_, data_.slice(offset * type_.width(), size * type_.width()), size);
  if (nulls_) result.nulls_ = nulls_.slice(offset, size);
  result.string_owner_ = string_owner_;
  return result;
}

Vector Vector::take(Rows rows) const {
  if (is_constant()) return constant(*this, 0, rows.size());
  if (is_dictionary()) return encoded(dictionary_, gather(data_, sizeof(uint32_t), rows), rows.size());
  if (type_.physical() == Physical::array) return take_arrays(*this, rows);
  if (type_.physical() == Physical::tuple) {
    return make_tuples(type_, rows.size(), [&](size_t i) { return fields()[i].take(rows); });
  }
  Vector result = wrap(type_, gather(data_, type_.width(), rows), rows.size());
  if (nulls_) result.nulls_ = gather(nulls_, 1, rows);
  result.string_owner_ = string_owner_;
  return result;
}

Vector Vector::with_type(const Type& type) const {
  VARVE_ASSERT(type.physical() == type_.physical());
  if (type == type_) return *this;
  if (is_constant()) return constant(base().with_type(type), 0, size_);
  if (is_dictionary()) {
    // Unless NULLs are dropped the entries hold the same data, so work cached under their id stays valid.
    const bool same_data = type.plain() == type_.plain() && (type.is_nullable() || !base().nulls());
    const Vector entries = base().with_type(type);
    auto retyped = same_data ? std::make_shared<const Dictionary>(Dictionary{entries, dictionary_->id})
                             : Dictionary::make(entries);
    return encoded(std::move(retyped), data_, size_);
  }
  if (type.physical() == Physical::array) return array(type, data_, elements().with_type(type.element()), size_);
  if (type.physical() == Physical::tuple) {
    return make_tuples(type, size_, [&](size_t i) { return fields()[i].with_type(type.fields()[i]); });
  }
  Vector result = *this;
  result.type_ = type;
  if (!type.is_nullable()) result.nulls_ = {};
  return result;
}

size_t Vector::byte_size() const {
  if (size_ == 0) return 0;
  if (is_constant()) return base().byte_size() * size_;
  if (is_dictionary() && type_.is_nested()) return base().byte_size() / base().size() * size_;

  size_t bytes = size_ * (type_.width() + (type_.is_nullable() ? 1 : 0));
  if (type_.physical() == Physical::array) bytes += size_ * sizeof(uint32_t);
  if (children_) {
    for (const Vector& child : *children_) bytes += child.byte_size();
  }
  if (type_.physical() == Physical::string) {
    const auto strings = base().values<StringRef>();
    for (size_t row = 0; row < size_; ++row) {
      const StringRef& text = strings[base_row(row)];
      bytes += text.is_inline() ? 0 : text.size();
    }
  }
  return bytes;
}

DictionaryPtr Dictionary::make(const Vector& entries) {
  static std::atomic<uint64_t> last_id = 0;
  return std::make_shared<const Dictionary>(Dictionary{entries.flatten(), ++last_id});
}

Vector concatenate(const Type& type, std::span<const Vector> pieces) {
  if (pieces.size() == 1) return pieces[0].flatten().with_type(type);
  size_t size = 0;
  for (const Vector& piece : pieces) size += piece.size();

  if (type.physical() == Physical::array) return concatenate_arrays(type, pieces, size);
  if (type.physical() != Physical::tuple) return concatenate_scalars(type, pieces, size);

  std::vector<Vector> flat;
  flat.reserve(pieces.size());
  for (const Vector& piece : pieces) flat.push_back(piece.flatten());
  return make_tuples(type, size, [&](size_t i) {
    std::vector<Vector> fields;
    fields.reserve(flat.size());
    for (const Vector& piece : flat) fields.push_back(piece.fields()[i]);
    return concatenate(type.fields()[i], fields);
  });
}

}  // namespace varve
