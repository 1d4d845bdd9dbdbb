// formats/arrow/orc_footer.h: a look at an ORC file's types before the library gets it.
#pragma once

#include "core/io/file_system.h"

namespace varve {

// Throws unless the types form a shallow tree. The library follows them by recursion with no limit, so a small file
// could overflow the stack.
void require_shallow_orc_types(const ReadableFile& file);

}  // namespace varve
