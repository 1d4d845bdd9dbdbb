// expr/aggregates/state/bitmap.h: the bytes of an AggregateFunction(groupBitmap, T), which is a set of integers.
//
// A member is the bits of a T, as an unsigned number. The first byte names the layout: after 0, for a state that saw
// no row, comes nothing; after 1 come varints, of the count and of each member's distance from the one before.
#pragma once

#include <span>
#include <vector>

#include "core/io/bytes.h"
#include "core/vector/vector.h"

namespace varve::bitmap {

using Members = std::vector<uint64_t>;  // Ascending and distinct.

void save(std::span<const uint64_t> members, ByteWriter& out);
void save_no_rows(ByteWriter& out);

// Replaces `members`, and returns whether the state saw a row. Throws if the bytes are damaged.
bool load(ByteReader& in, Members& members);

// The same for a value of a column, whose default has no bytes.
void load_value(std::string_view bytes, Members& members);

// The bits of each row of a flat vector of integers.
std::vector<uint64_t> bits_of(const Vector& integers);

bool is_member_type(const Type& type);
bool is_bitmap_type(const Type& type);

}  // namespace varve::bitmap
