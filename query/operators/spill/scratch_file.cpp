#include "query/operators/spill/scratch_file.h"

#include <fcntl.h>
#include <lz4.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "core/counters.h"
#include "core/error.h"
#include "core/hash.h"
#include "core/io/disk_space.h"
#include "core/memory/budget.h"
#include "core/text/strings.h"

namespace varve {
namespace {

constexpr uint64_t kBytesBetweenSpaceChecks = 4 << 20;
constexpr int kCompressionHaste = 8;  // The blocks are read once, and often from the page cache.

}  // namespace

ScratchFile::ScratchFile() : folder_(MemoryBudget::current()->spill_folder()) {
  if (::mkdir(folder_.c_str(), S_IRWXU) != 0 && errno != EEXIST) fail("create");
  std::string path = folder_ + "/spill-XXXXXX";
  descriptor_ = ::mkostemp(path.data(), O_CLOEXEC);
  if (descriptor_ < 0) fail("create");
  ::unlink(path.c_str());
}

ScratchFile::~ScratchFile() { ::close(descriptor_); }

ScratchBlock ScratchFile::write(std::string_view bytes) {
  if (bytes.size() > LZ4_MAX_INPUT_SIZE) {
    throw Error(ErrorCode::MEMORY_LIMIT_EXCEEDED, "Cannot spill a row or a group of {}. Raise the memory limit",
                readable_size(bytes.size()));
  }
  // Not a Buffer, because this runs just when the budget has no room.
  const int room = LZ4_compressBound(bytes.size());
  const auto packed = std::make_unique_for_overwrite<char[]>(room);
  const size_t size = LZ4_compress_fast(bytes.data(), packed.get(), bytes.size(), room, kCompressionHaste);

  counters::add(counters::Event::spilled_bytes, size);
  const uint64_t offset = size_.fetch_add(size);
  if (offset / kBytesBetweenSpaceChecks != (offset + size) / kBytesBetweenSpaceChecks) require_free_space();
  for (size_t written = 0; written < size;) {
    const ssize_t step = ::pwrite(descriptor_, packed.get() + written, size - written, offset + written);
    if (step < 0) fail("write");
    written += step;
  }
  return {offset, static_cast<uint32_t>(size), static_cast<uint32_t>(bytes.size()), hash_bytes({packed.get(), size})};
}

Buffer ScratchFile::read(const ScratchBlock& block) const {
  const Buffer packed = Buffer::allocate(block.stored_bytes);
  const ssize_t size = ::pread(descriptor_, packed.data(), packed.size(), block.offset);
  if (size < 0) fail("read");
  if (size != block.stored_bytes || hash_bytes(packed.view()) != block.checksum) {
    throw Error(ErrorCode::CHECKSUM_DOESNT_MATCH, "A temporary file in {} came back damaged. Check that disk", folder_);
  }
  Buffer bytes = Buffer::allocate(block.bytes);
  LZ4_decompress_safe(packed.data(), bytes.data(), packed.size(), bytes.size());
  return bytes;
}

void ScratchFile::require_free_space() const {
  const DiskSpace space = disk_space(folder_);
  if (!space.is_nearly_full()) return;
  throw Error(ErrorCode::NOT_ENOUGH_SPACE,
              "The query does not fit in memory, and the disk of {} has only {} left. Free some space, or raise the "
              "memory limit",
              folder_, readable_size(space.available));
}

void ScratchFile::fail(std::string_view action) const {
  const int reason = errno;
  throw Error(reason == ENOSPC ? ErrorCode::NOT_ENOUGH_SPACE : ErrorCode::CANNOT_WRITE_TO_FILE_DESCRIPTOR,
              "The query does not fit in memory, and cannot {} a temporary file in {}: {}", action, folder_,
              std::generic_category().message(reason));
}

}  // namespace varve
