// expr/aggregates/state/items.h: how the values of one column lie in a list inside a state.
//
// An Item is the unsigned integer of a number's width, or a StringRef to the RowBytes of any other value. Both are
// saved as those bytes.
#pragma once

#include "expr/aggregates/state/row_bytes.h"

namespace varve {

template <typename Item>
class Items {
 public:
  explicit Items(const Vector& column) : values_(column.values<Item>().data()) {}

  Item operator[](size_t row) const { return values_[row]; }

  static Item keep(Item item, Arena&) { return item; }
  static void append(Item item, VectorBuilder& column) { column.append(item); }
  static void save(Item item, ByteWriter& out) {
    out.varint(sizeof(item));
    out.fixed(item);
  }
  static Item read_saved(ByteReader& in) { return ByteReader(in.string()).fixed<Item>(); }

 private:
  const Item* values_;
};

template <>
class Items<StringRef> {
 public:
  explicit Items(const Vector& column) : bytes_({&column, 1}) {}

  // Valid until the next call. To outlast that, or the input of read_saved(), an item goes through keep().
  StringRef operator[](size_t row) { return StringRef(bytes_[row]); }

  static StringRef keep(const StringRef& item, Arena& arena) { return arena.store(item.view()); }
  static void append(const StringRef& item, VectorBuilder& column) { RowBytes::append(item.view(), column); }
  static void save(const StringRef& item, ByteWriter& out) { out.string(item.view()); }
  static StringRef read_saved(ByteReader& in) { return StringRef(in.string()); }

 private:
  RowBytes bytes_;
};

// Calls `action.operator()<Item>()` for a column of `type`.
template <typename Action>
auto dispatch_item(const Type& type, const Action& action) {
  switch (type.is_fixed_width() && !type.is_nullable() ? type.width() : 0) {
    case 1: return action.template operator()<uint8_t>();
    case 2: return action.template operator()<uint16_t>();
    case 4: return action.template operator()<uint32_t>();
    case 8: return action.template operator()<uint64_t>();
    default: return action.template operator()<StringRef>();
  }
}

}  // namespace varve
