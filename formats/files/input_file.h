// formats/files/input_file.h: the rows of one stored file, whatever its format and compression.
//
// Errors name the file. The store must outlive this object and what it opens.
#pragma once

#include "formats/columnar/file_share.h"
#include "formats/files/file_store.h"
#include "formats/format.h"

namespace varve {

class InputFile {
 public:
  // `compression` is a method's name, "none", or "auto" to go by the file's name.
  InputFile(FileStore& store, StoredFile file, std::string compression = "auto");

  const StoredFile& file() const { return file_; }
  bool is_compressed() const;

  // By its name, or else by its first bytes. Throws CANNOT_DETECT_FORMAT.
  const Format& detect_format(const Settings& settings) const;

  // Those that the file declares, or that its first rows suggest. Nothing if it is empty.
  std::optional<Columns> columns(const Format& format, const Settings& settings,
                                 const std::string& temporary_folder = {}) const;

  std::unique_ptr<InputStream> unpacked_bytes() const;

  // Reads as `request` says, but from this file in place of its `input` and `file`. Only a format that has open_file
  // can read less than the whole.
  std::unique_ptr<FormatReader> read(const Format& format, const ReadRequest& request, FileShare share = {}) const;

 private:
  std::string place() const;

  FileStore& store_;
  StoredFile file_;
  std::string compression_;
};

// The format that a name such as orders.csv.gz promises, if any.
const Format* format_of_name(std::string_view path);

}  // namespace varve
