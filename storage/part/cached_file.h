// storage/part/cached_file.h: a file that is open only while it is among the few hundred opened most recently.
//
// Thread-safe.
#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "core/io/file_system.h"

namespace varve {

class CachedFile {
 public:
  CachedFile(FileSystem& files, std::string path) : files_(files), path_(std::move(path)) {}
  ~CachedFile();

  const std::string& path() const { return path_; }

  // Opens the file again if it has been closed. Hold the result only for the length of a read.
  std::shared_ptr<const ReadableFile> get() const;

 private:
  FileSystem& files_;
  const std::string path_;
  mutable std::mutex mutex_;
  mutable std::weak_ptr<const ReadableFile> file_;
  mutable size_t slot_ = 0;
};

}  // namespace varve
