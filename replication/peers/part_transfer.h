// replication/peers/part_transfer.h: a part's file as pieces, and pieces as a part's file. All of it blocks on the
// disk.
#pragma once

#include <memory>

#include "replication/peers/protocol.h"
#include "storage/catalog/data_file.h"

namespace varve {

class Catalog;
class WritableFile;

// A file, and what its footer says of it.
struct PartFile {
  DataFilePtr file;
  uint64_t checksum = 0;
  uint64_t bytes = 0;
};

PartFile describe_file(const DataFilePtr& file);

// At most `max_bytes` from `offset` on; none past the end.
FilePiece read_piece(FileSystem& files, const PartFile& part, uint64_t offset, size_t max_bytes);

// A file that is arriving. It is removed from the disk if it is let go before it is whole.
class IncomingPart {
 public:
  // `is_one_of_few` if its commit has so few files that a small one is better left unsynced.
  IncomingPart(Catalog& catalog, const FilePiece& first, bool is_one_of_few = false);
  ~IncomingPart();

  uint64_t received() const { return received_; }
  bool is_same_file(const FilePiece& piece) const;

  // Syncs the piece. After the last one it returns the file, checked against its checksum; before that, null.
  // A piece that has arrived before changes nothing. If it throws, start again with a new IncomingPart.
  DataFilePtr append(const FilePiece& piece);

 private:
  PartFile part_;
  std::unique_ptr<WritableFile> out_;
  const bool leaves_unsynced_;
  uint64_t received_ = 0;
};

}  // namespace varve
