#include "storage/part/file_check.h"

#include <algorithm>

#include "core/error.h"

namespace varve {

bool shows_damage(const Error& error) {
  constexpr ErrorCode kCodes[] = {ErrorCode::CORRUPTED_DATA, ErrorCode::CANNOT_READ_ALL_DATA,
                                  ErrorCode::FILE_DOESNT_EXIST, ErrorCode::CANNOT_READ_FROM_FILE_DESCRIPTOR};
  return std::ranges::count(kCodes, error.code()) > 0;
}

uint64_t FileCheck::read_next_piece(const ReadableFile& file) {
  if (!directory_) directory_ = read_directory(file);
  const uint64_t bytes = std::min(kPieceBytes, directory_->body_bytes - offset_);
  Buffer piece = Buffer::allocate(bytes);
  file.read_at(offset_, piece.data(), bytes);
  body_.add(piece.view());
  offset_ += bytes;
  if (is_done()) require_intact(body_.value() == directory_->body_checksum, "it does not match its checksum");
  return bytes;
}

}  // namespace varve
