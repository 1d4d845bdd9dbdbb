// core/vector/vector.h: the values of one column for a run of rows.
//
// The form is separate from the type. A flat vector has a value for each row, a constant one has one value for all
// rows, and a dictionary vector has a code for each row that picks an entry of a shared flat vector. Every form can
// flatten, so code for the other two is only ever a fast path.
//
// Invariants: the parts of arrays and tuples are flat. NULLs are a byte mask on a flat vector, absent when there are
// none; the value under a NULL is readable but means nothing.
//
// Copies share their data. Only the code that has just allocated a vector may write to it.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/memory/buffer.h"
#include "core/types/string_ref.h"
#include "core/types/type.h"

namespace varve {

// Sources aim at this many rows in a chunk, so that its vectors stay in the CPU's cache. It is not a limit.
inline constexpr size_t kVectorRows = 2048;

// Row numbers. A filter's are ascending; a sort's or a join's may come in any order and repeat.
using Rows = std::span<const uint32_t>;

struct Dictionary;
using DictionaryPtr = std::shared_ptr<const Dictionary>;

class Vector {
 public:
  enum class Form : uint8_t { flat, constant, dictionary };

  Vector();
  Vector(const Vector& other);
  Vector(Vector&& other) noexcept;
  Vector& operator=(const Vector& other);
  Vector& operator=(Vector&& other) noexcept;
  ~Vector();

  // Flat vectors of a type that is not nested.
  static Vector allocate(Type type, size_t size);  // Uninitialized: fill mutable_values().
  static Vector wrap(Type type, Buffer values, size_t size);

  // `offsets` holds size + 1 uint32_t, from 0 to elements.size(). Also for Map.
  static Vector array(Type type, Buffer offsets, const Vector& elements, size_t size);
  static Vector tuple(Type type, std::vector<Vector> fields, size_t size);

  static Vector constant(const Type& type, const Value& value, size_t size);
  static Vector constant(const Vector& source, size_t row, size_t size);
  static Vector encoded(DictionaryPtr dictionary, Buffer codes, size_t size);  // `codes` holds uint32_t.

  const Type& type() const { return type_; }
  size_t size() const { return size_; }
  Form form() const { return form_; }
  bool is_flat() const { return form_ == Form::flat; }
  bool is_constant() const { return form_ == Form::constant; }
  bool is_dictionary() const { return form_ == Form::dictionary; }

  // Flat vectors only. T is the C++ type of the physical layout: StringRef for strings.
  template <typename T>
  std::span<const T> values() const {
    return {data_.as<const T>(), size_};
  }
  template <typename T>
  std::span<T> mutable_values() {
    return {data_.as<T>(), size_};
  }
  const Buffer& data() const { return data_; }                         // The values, offsets or codes.
  const uint8_t* nulls() const { return nulls_.as<const uint8_t>(); }  // 1 for NULL, else 0. May be null.
  const Buffer& null_buffer() const { return nulls_; }
  std::span<const uint32_t> offsets() const { return {data_.as<const uint32_t>(), size_ + 1}; }
  const Vector& elements() const { return (*children_)[0]; }
  const std::vector<Vector>& fields() const { return *children_; }

  // Makes a flat vector's type Nullable and sets its mask, which may be empty.
  void set_nulls(Buffer mask);

  // Strings longer than StringRef::kInlineBytes point into memory that the vector must be told to keep.
  void keep_alive(std::shared_ptr<const void> owner);
  const std::shared_ptr<const void>& string_owner() const { return string_owner_; }

  // The flat vector that holds the values: this one, a constant's single row, or a dictionary's entries.
  const Vector& base() const;
  size_t base_row(size_t row) const { return is_flat() ? row : is_constant() ? 0 : data_.as<uint32_t>()[row]; }
  const DictionaryPtr& dictionary() const { return dictionary_; }
  std::span<const uint32_t> codes() const { return values<uint32_t>(); }

  // One row of any form, for code that is off the hot path.
  bool is_null(size_t row) const;
  Value value(size_t row) const;

  Vector flatten() const;
  Vector slice(size_t offset, size_t size) const;  // Shares the data.
  Vector take(Rows rows) const;                    // Keeps the form, and copies no string bytes.

  // The same data under another type with the same physical layout. A type that is not Nullable drops the mask,
  // which exposes the values under it.
  Vector with_type(const Type& type) const;

  size_t byte_size() const;  // About what the rows would take as a flat vector with its own strings.

 private:
  Vector(Type type, Form form, size_t size);

  Type type_;
  Form form_ = Form::flat;
  size_t size_ = 0;
  Buffer data_;
  Buffer nulls_;
  std::shared_ptr<const void> string_owner_;
  std::shared_ptr<const std::vector<Vector>> children_;
  DictionaryPtr dictionary_;  // Also holds a constant's single row.
};

// Entries that many vectors share. They may repeat, be NULL or go unused.
struct Dictionary {
  static DictionaryPtr make(const Vector& entries);

  Vector entries;   // Flat.
  uint64_t id = 0;  // Unique in the process and never 0, so work done for each entry can be cached under it.
};

// One flat vector with the rows of all `pieces`, which have the layout of `type`. Copies no string bytes.
Vector concatenate(const Type& type, std::span<const Vector> pieces);

}  // namespace varve
