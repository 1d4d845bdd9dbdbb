// formats/files/data_file.h: the rows of one stored file, whatever its format and compression.
#pragma once

#include "formats/files/file_store.h"
#include "formats/format.h"

namespace varve {

class DataFile {
 public:
  // `compression` is a method's name, "none", or "auto" to go by the file's name and first bytes.
  DataFile(FileStore& store, StoredFile file, std::string compression = "auto");

  const StoredFile& file() const { return file_; }

  // By its name, or else by its first bytes. Throws CANNOT_DETECT_FORMAT.
  const Format& detect_format(const Settings& settings) const;

  // Those that the file declares, or that its first rows suggest. Nothing if it is empty.
  std::optional<Columns> columns(const Format& format, const Settings& settings) const;

  std::unique_ptr<InputStream> unpacked_bytes() const;

  // Reads as `request` says, but from this file in place of its `input` and `file`. Errors name the file.
  std::unique_ptr<FormatReader> read(const Format& format, const ReadRequest& request) const;

 private:
  FileStore& store_;
  StoredFile file_;
  std::string compression_;
};

// The format that a name such as orders.csv.gz promises, if any.
const Format* format_of_name(std::string_view path);

}  // namespace varve
