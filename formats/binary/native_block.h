// formats/binary/native_block.h: one block of the Native format: rows as whole columns, each with its name and type.
//
// The layout is ClickHouse's, except that an aggregate state is Varve's own and travels as a String does.
#pragma once

#include <string>

#include "core/vector/chunk.h"
#include "formats/binary/buffered_input.h"

namespace varve {

struct NativeBlock {
  Columns columns;
  Chunk chunk;  // Of flat vectors.
};

// Appends `chunk`, whose vectors have any form. A `protocol_version` above zero gives the layout that a client asks for
// with client_protocol_version, which only clients read.
void write_native_block(const Columns& columns, const Chunk& chunk, std::string& out, uint64_t protocol_version = 0);

// Checks the block's structure, and takes its values as they are: see require_valid_values().
NativeBlock read_native_block(BufferedInput& in);

namespace native {

// What precedes a LowCardinality column, and the flags that precede its dictionary.
inline constexpr uint64_t kDictionaryVersion = 1;
inline constexpr uint64_t kCodeWidthMask = 0xFF;  // A code has 2 to the power of this many bytes.
inline constexpr uint64_t kSharesDictionary = 0x100;
inline constexpr uint64_t kHasDictionary = 0x200;
inline constexpr uint64_t kReplacesDictionary = 0x400;

// How many LowCardinality types `type` is or holds. A column starts with a version for each.
size_t count_dictionaries(const Type& type);

}  // namespace native
}  // namespace varve
