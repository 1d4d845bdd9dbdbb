#include "replication/peers/part_transfer.h"

#include <algorithm>

#include "core/error.h"
#include "storage/catalog/catalog.h"
#include "storage/part/part.h"

namespace varve {
namespace {

// An INSERT sends its files while it prepares them in the journal, which renames each one once.
std::unique_ptr<ReadableFile> open_file(FileSystem& files, const DataFile& file) {
  const std::string path = file.path();
  try {
    return files.open(path);
  } catch (const Error&) {
    if (file.path() == path) throw;
    return files.open(file.path());
  }
}

}  // namespace

PartFile describe_file(const DataFilePtr& file) {
  const PartPtr part = file->part();
  return {file, part->footer().checksum, part->footer().file_bytes};
}

FilePiece read_piece(FileSystem& files, const PartFile& part, uint64_t offset, size_t max_bytes) {
  FilePiece piece{part.checksum, part.bytes, offset};
  if (offset >= part.bytes) return piece;
  piece.bytes.resize(std::min<uint64_t>(max_bytes, part.bytes - offset));
  open_file(files, *part.file)->read_at(offset, piece.bytes.data(), piece.bytes.size());
  return piece;
}

IncomingPart::IncomingPart(Catalog& catalog, const FilePiece& first, bool is_one_of_few)
    : part_{catalog.new_file(), first.checksum, first.file_bytes},
      out_(catalog.files().create(part_.file->path())),
      leaves_unsynced_(is_one_of_few && first.file_bytes <= DataFile::kMaxUnsyncedBytes) {}

IncomingPart::~IncomingPart() = default;

bool IncomingPart::is_same_file(const FilePiece& piece) const {
  return piece.checksum == part_.checksum && piece.file_bytes == part_.bytes;
}

DataFilePtr IncomingPart::append(const FilePiece& piece) {
  const uint64_t size = piece.bytes.size();
  if (is_same_file(piece) && piece.offset < received_ && size <= received_ - piece.offset) return nullptr;
  if (!is_same_file(piece) || piece.offset != received_ || size == 0 || size > part_.bytes - received_) {
    throw Error(ErrorCode::CORRUPTED_DATA,
                "A piece of {} bytes at {} does not continue a part that has {} of {} bytes.", size, piece.offset,
                received_, part_.bytes);
  }
  out_->write(piece.bytes);
  if (leaves_unsynced_) {
    part_.file->leave_unsynced();
  } else {
    out_->sync();
  }
  received_ += size;
  if (received_ < part_.bytes) return nullptr;

  out_.reset();
  const PartPtr part = part_.file->part();
  part->verify();
  if (part->footer().checksum != part_.checksum) {
    throw Error(ErrorCode::CHECKSUM_DOESNT_MATCH, "A part arrived with the checksum {:016x} in place of {:016x}.",
                part->footer().checksum, part_.checksum);
  }
  return part_.file;
}

}  // namespace varve
