// query/files/file_call.h: what a call of file() or s3() asks for.
//
//   file(path [, format [, structure [, compression]]])
//   s3(address [, NOSIGN | key id, secret [, session token]] [, format [, structure [, compression]]])
#pragma once

#include "formats/files/file_access.h"
#include "formats/format.h"

namespace varve {

struct QueryContext;

struct FileCall {
  bool is_s3 = false;
  Location location;
  const Format* format = nullptr;  // These are empty where the call leaves them out or says 'auto'.
  std::optional<Columns> structure;
  std::string compression = "auto";

  // Throws unless the configuration allows the location for `purpose`.
  static FileCall parse(std::string_view function, std::span<const std::string> arguments, FileAccess::Purpose purpose,
                        const QueryContext& context);
};

// Where the statement's readers may keep a copy of their input.
std::string temporary_folder(const QueryContext& context);

}  // namespace varve
