#include "core/vector/builder.h"

#include <algorithm>
#include <utility>

#include "core/types/dispatch.h"

namespace varve {

VectorBuilder::VectorBuilder(Type type, size_t expected_rows) : type_(std::move(type)), expected_rows_(expected_rows) {
  if (type_.physical() == Physical::string) arena_ = std::make_shared<Arena>();
  if (type_.physical() == Physical::array) children_.emplace_back(type_.element(), expected_rows);
  if (type_.physical() == Physical::tuple) {
    for (const Type& field : type_.fields()) children_.emplace_back(field, expected_rows);
  }
}

void VectorBuilder::grow() { reserve(size_ + 1); }

void VectorBuilder::reserve(size_t rows) {
  if (rows <= capacity_) return;
  const size_t capacity = std::max({rows, 2 * capacity_, expected_rows_});
  if (type_.physical() == Physical::array) {
    data_ = data_.resized((capacity + 1) * sizeof(uint32_t), data_.size());
    data_.as<uint32_t>()[0] = 0;
  } else {
    data_ = data_.resized(capacity * type_.width(), size_ * type_.width());
  }
  if (nulls_) {
    nulls_ = nulls_.resized(capacity, size_);
    std::memset(nulls_.data() + size_, 0, capacity - size_);
  }
  capacity_ = capacity;
}

void VectorBuilder::append_zero() {
  if (type_.is_enum() || type_.id() == TypeId::fixed_string) {
    append_value(type_.plain().default_value());
  } else if (type_.is_nested()) {
    if (type_.physical() == Physical::tuple) {
      for (VectorBuilder& field : children_) field.append_default();
    }
    end_row();
  } else {
    dispatch_width(type_.width(), [&]<typename T>() { append(T{}); });
  }
}

void VectorBuilder::append_null() {
  VARVE_ASSERT(type_.is_nullable());
  append_zero();
  if (!nulls_) nulls_ = Buffer::zeroed(capacity_);
  nulls_.data()[size_ - 1] = 1;
}

void VectorBuilder::append_default() { type_.is_nullable() ? append_null() : append_zero(); }

void VectorBuilder::append_value(const Value& value) {
  if (value.is_null()) return type_.id() == TypeId::nothing ? append_default() : append_null();
  switch (type_.physical()) {
    case Physical::string: return append_string(value.string());
    case Physical::array:
      for (const Value& element : value.list()) elements().append_value(element);
      return end_row();
    case Physical::tuple:
      VARVE_ASSERT(value.list().size() == children_.size());
      for (size_t i = 0; i < children_.size(); ++i) children_[i].append_value(value.list()[i]);
      return end_row();
    default: dispatch_number(type_.physical(), [&]<typename T>() { append(value.as<T>()); });
  }
}

void VectorBuilder::append_row(const Vector& source, size_t row) {
  if (!source.is_flat()) return append_row(source.base(), source.base_row(row));
  if (source.nulls() && source.nulls()[row]) return append_null();
  VARVE_ASSERT(source.type().physical() == type_.physical());
  switch (type_.physical()) {
    case Physical::string: return append_string(source.values<StringRef>()[row].view());
    case Physical::array: {
      const auto offsets = source.offsets();
      elements().append_rows(source.elements(), offsets[row], offsets[row + 1] - offsets[row]);
      return end_row();
    }
    case Physical::tuple:
      for (size_t i = 0; i < children_.size(); ++i) children_[i].append_row(source.fields()[i], row);
      return end_row();
    default: dispatch_width(type_.width(), [&]<typename T>() { append(source.values<T>()[row]); });
  }
}

void VectorBuilder::append_rows(const Vector& source, size_t offset, size_t count) {
  if (count == 0) return;
  reserve(size_ + count);
  if (source.is_flat() && type_.is_fixed_width() && !source.nulls()) {
    VARVE_ASSERT(source.type().physical() == type_.physical());
    const size_t width = type_.width();
    std::memcpy(data_.data() + size_ * width, source.data().data() + offset * width, count * width);
    size_ += count;
    return;
  }
  for (size_t row = offset; row < offset + count; ++row) append_row(source, row);
}

void VectorBuilder::end_row() {
  if (type_.physical() == Physical::array) {
    if (elements().size() > UINT32_MAX) {
      throw Error(ErrorCode::TOO_LARGE_ARRAY_SIZE, "The arrays of one block of rows hold over {} elements", UINT32_MAX);
    }
    if (size_ == capacity_) grow();
    data_.as<uint32_t>()[size_ + 1] = elements().size();
  }
  ++size_;
}

void VectorBuilder::keep_alive(std::shared_ptr<const void> owner) {
  if (owner && (string_owners_.empty() || string_owners_.back() != owner)) string_owners_.push_back(std::move(owner));
}

Vector VectorBuilder::finish() {
  if (type_.physical() != Physical::tuple) reserve(1);
  const size_t size = std::exchange(size_, 0);
  Buffer data = std::exchange(data_, {});
  capacity_ = 0;

  if (type_.physical() == Physical::array) return Vector::array(type_, std::move(data), elements().finish(), size);
  if (type_.physical() == Physical::tuple) {
    std::vector<Vector> fields;
    fields.reserve(children_.size());
    for (VectorBuilder& field : children_) fields.push_back(field.finish());
    return Vector::tuple(type_, std::move(fields), size);
  }

  Vector result = Vector::wrap(type_, std::move(data), size);
  if (nulls_) result.set_nulls(std::exchange(nulls_, {}));
  if (arena_ && arena_->allocated_bytes() > 0) keep_alive(std::exchange(arena_, std::make_shared<Arena>()));
  if (string_owners_.size() == 1) result.keep_alive(string_owners_[0]);
  if (string_owners_.size() > 1) result.keep_alive(std::make_shared<decltype(string_owners_)>(string_owners_));
  string_owners_.clear();
  return result;
}

Vector make_vector(const Type& type, const std::vector<Value>& values) {
  VectorBuilder builder(type, values.size());
  for (const Value& value : values) builder.append_value(value);
  return builder.finish();
}

}  // namespace varve
