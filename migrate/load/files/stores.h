// migrate/load/files/stores.h: the two file stores that only a load needs. Neither can be written.
#pragma once

#include <atomic>

#include "formats/files/file_store.h"

namespace varve::load {

// Adds to `bytes_read` all that is read from `store`. Both must outlive it.
std::unique_ptr<FileStore> make_metered_store(FileStore& store, std::atomic<uint64_t>& bytes_read);

// A pipe, as a store with one file. Its first megabytes can be read many times, and the rest once.
struct Pipe {
  std::shared_ptr<FileStore> store;
  StoredFile file;
  std::string fingerprint;  // Of its first bytes, since it has no name to be known by.
  bool is_size_known = false;
};

// "-" is standard input.
Pipe open_pipe(const std::string& path);

}  // namespace varve::load
