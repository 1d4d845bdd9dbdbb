// formats/files/file_store.h: a folder on this machine or a bucket on S3, as a set of whole files.
//
// A path is relative to the store's root, with '/' between its parts. Failures throw Error with the file's address,
// and never with a secret. A store must outlive what it opens.
//
// Thread-safe.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/s3_endpoint.h"
#include "core/io/file_system.h"

namespace varve {

struct StoredFile {
  std::string path;
  uint64_t size = 0;
  std::string version;  // Changes when the file does: its time of change, or its ETag.
};

// Appears under its name whole and durable at commit(), or not at all. Used by one thread.
class NewFile : public OutputStream {
 public:
  virtual void commit() = 0;
};

class FileStore {
 public:
  virtual ~FileStore() = default;

  // The files in `folder` and in all folders below it, sorted by path. None if it is missing; "" is the root.
  std::vector<StoredFile> list(const std::string& folder) {
    return list_prefix(folder.empty() || folder.ends_with('/') ? folder : folder + '/', SIZE_MAX);
  }

  // The files whose path starts with `prefix`, sorted. It need not look more than `depth` folders further down.
  virtual std::vector<StoredFile> list_prefix(const std::string& prefix, size_t depth) = 0;

  virtual std::optional<StoredFile> find(const std::string& path) = 0;

  // These throw if the file is no longer of that version.
  virtual std::unique_ptr<ReadableFile> open(const StoredFile& file) = 0;
  virtual std::unique_ptr<InputStream> read(const StoredFile& file) = 0;

  virtual std::unique_ptr<NewFile> create(const std::string& path) = 0;  // Makes its folders; replaces a file.
  virtual void remove(const std::string& path) = 0;                      // A missing file is no error.

  virtual std::string address(const std::string& path) const = 0;  // For people.
};

// A file, a folder or a pattern in a store.
struct Location {
  std::shared_ptr<FileStore> store;
  std::string path;
};

// Refuses, with PATH_ACCESS_DENIED, every path that leads out of `root`, also by `..` or by a symbolic link.
std::shared_ptr<FileStore> make_confined_store(const std::string& root);

// `text` is a local path; or http(s)://host/bucket/key; or s3://bucket/key, also spelt s3a, on `s3_endpoint` or else
// on AWS. Contacts nothing yet, and never any host but that one. For a program's own user: it checks no rights.
Location open_location(const std::string& text, const S3Credentials& credentials = {},
                       const std::string& s3_endpoint = {});

// The files that `pattern` names, sorted by path. In it, * and ? stay within one name, ** crosses folders, {a,b} is a
// choice and {01..12} a range. Without those it names one file or none.
std::vector<StoredFile> match_files(FileStore& store, const std::string& pattern);
bool is_pattern(std::string_view path);

}  // namespace varve
