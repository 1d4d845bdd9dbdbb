// formats/files/temporary_copy.h: a stream on disk, for a format that must read its end first.
#pragma once

#include <memory>
#include <string>

#include "core/io/file_system.h"

namespace varve {

// Reads all of `input`. The copy has no name, so it goes with the object or the process. An empty `folder` is the
// system's.
std::unique_ptr<ReadableFile> make_temporary_copy(InputStream& input, const std::string& folder);

}  // namespace varve
