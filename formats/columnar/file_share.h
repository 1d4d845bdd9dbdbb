// formats/columnar/file_share.h: one of `count` even runs of a file's row groups, which can be read side by side.
#pragma once

#include <cstddef>

namespace varve {

struct FileShare {
  size_t index = 0;
  size_t count = 1;
};

}  // namespace varve
