// formats/files/local_store.h: the FileStore of this machine's files. file_store.h declares the confined one.
#pragma once

#include "formats/files/file_store.h"

namespace varve {

// Takes any path as the process would: absolute, or from its working folder.
std::shared_ptr<FileStore> make_local_store();

}  // namespace varve
