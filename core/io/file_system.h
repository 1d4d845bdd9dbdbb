// core/io/file_system.h: every file that Varve stores goes through this interface, so tests can lose and tear writes.
//
// Nothing is durable until it is synced: a file's bytes by sync(), and its name by sync_directory().
// Failures throw Error with the path and the system's reason; a full disk is NOT_ENOUGH_SPACE.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/io/stream.h"

namespace varve {

// Thread-safe.
class ReadableFile {
 public:
  virtual ~ReadableFile() = default;
  virtual uint64_t size() const = 0;

  // Reads exactly `bytes`, or throws.
  virtual void read_at(uint64_t offset, char* into, size_t bytes) const = 0;
};

// write() appends and is not buffered.
class WritableFile : public OutputStream {
 public:
  virtual uint64_t size() const = 0;
  virtual void sync() = 0;
};

// Held until it is destroyed or the process ends.
class FileLock {
 public:
  virtual ~FileLock() = default;
};

// Thread-safe.
class FileSystem {
 public:
  virtual ~FileSystem() = default;

  virtual std::unique_ptr<ReadableFile> open(const std::string& path) = 0;
  virtual std::unique_ptr<WritableFile> create(const std::string& path) = 0;  // Empties a file that exists.
  virtual std::unique_ptr<FileLock> try_lock(const std::string& path) = 0;    // Null if someone holds it.

  virtual bool exists(const std::string& path) = 0;
  virtual std::vector<std::string> list(const std::string& directory) = 0;  // Names, sorted.
  virtual void create_directories(const std::string& path) = 0;
  virtual void rename(const std::string& from, const std::string& to) = 0;  // Replaces `to` in one step.
  virtual void remove(const std::string& path) = 0;                         // A missing file is no error.
  virtual void sync_directory(const std::string& path) = 0;
};

FileSystem& local_file_system();

}  // namespace varve
