// migrate/dump/output_folder.h: the folder that a dump is written to, here or on S3.
//
// Its metadata says "unfinished" from before the first file until after the last. Thread-safe.
#pragma once

#include <mutex>

#include "formats/compression/compression.h"
#include "formats/files/file_store.h"
#include "migrate/dump/metadata.h"

namespace varve::dump {

class OutputFolder {
 public:
  // Appears whole at commit(), or not at all. For one thread.
  class File {
   public:
    File(OutputFolder& folder, std::string name);

    void write(std::string_view bytes);
    void commit();
    uint64_t size() const { return size_; }  // Before compression.

   private:
    OutputFolder& folder_;
    const std::string name_;
    const std::unique_ptr<NewFile> stored_;
    const std::unique_ptr<CompressedOutput> packer_;
    uint64_t size_ = 0;
    uint32_t crc_ = 0;
  };

  // Removes what an unfinished `varve dump` left there, and refuses a folder that holds any other dump.
  OutputFolder(Location location, Compression compression, std::map<std::string, std::string> options);

  void write_file(const std::string& name, std::string_view text);
  void finish(const std::optional<mysql::Position>& position);

  std::string address() const { return location_.store->address(location_.path); }

 private:
  void clear();
  void write_metadata();

  Location location_;
  const Compression compression_;
  std::mutex mutex_;
  Metadata metadata_;
};

// The files right in a folder, whose path is empty or ends in a slash.
std::vector<StoredFile> list_folder(const Location& folder);

// A schema or metadata, without its compression.
std::string read_small_file(FileStore& store, const StoredFile& file);

}  // namespace varve::dump
