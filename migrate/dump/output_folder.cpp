#include "migrate/dump/output_folder.h"

#include <algorithm>
#include <ctime>

#include "core/text/write.h"
#include "formats/files/input_file.h"
#include "migrate/dump/file_names.h"

namespace varve::dump {
namespace {

constexpr size_t kLargestSmallFile = 256 << 20;

std::string now() { return to_text(TypeId::datetime, static_cast<uint64_t>(std::time(nullptr))); }

std::string extension_of(Compression compression) {
  switch (compression) {
    case Compression::none: return "";
    case Compression::gzip: return ".gz";
    case Compression::zstd: return ".zst";
    case Compression::snappy: return ".snappy";
    default: VARVE_UNREACHABLE();
  }
}

}  // namespace

std::vector<StoredFile> list_folder(const Location& folder) {
  std::vector<StoredFile> files = folder.store->list_prefix(folder.path, 0);
  std::erase_if(files,
                [&](const StoredFile& file) { return file.path.find('/', folder.path.size()) != std::string::npos; });
  return files;
}

std::string read_small_file(FileStore& store, const StoredFile& file) {
  const InputFile packed(store, file);
  const std::unique_ptr<InputStream> input = packed.unpacked_bytes();
  std::string text;
  std::array<char, 1 << 14> piece{};
  while (const size_t size = input->read(piece.data(), piece.size())) {
    text.append(piece.data(), size);
    if (text.size() <= kLargestSmallFile) continue;
    throw Error(ErrorCode::CORRUPTED_DATA, "{} is too large for a schema or metadata.", store.address(file.path));
  }
  return text;
}

OutputFolder::File::File(OutputFolder& folder, std::string name)
    : folder_(folder),
      name_(std::move(name)),
      stored_(folder.location_.store->create(folder.location_.path + name_ + extension_of(folder.compression_))),
      packer_(compress(folder.compression_, *stored_)) {}

void OutputFolder::File::write(std::string_view bytes) {
  size_ += bytes.size();
  crc_ = extend_crc(crc_, bytes);
  packer_->write(bytes);
}

void OutputFolder::File::commit() {
  packer_->finish();
  stored_->commit();
  const std::lock_guard lock(folder_.mutex_);
  folder_.metadata_.files[name_] = crc_;
}

OutputFolder::OutputFolder(Location location, Compression compression, std::map<std::string, std::string> options)
    : location_(std::move(location)),
      compression_(compression),
      metadata_{.started = now(), .is_from_varve = true, .options = std::move(options)} {
  if (!location_.path.empty() && !location_.path.ends_with('/')) location_.path += '/';
  clear();
  write_metadata();
}

// Files of two dumps in one folder would be loaded as one.
void OutputFolder::clear() {
  std::vector<StoredFile> files = list_folder(location_);
  std::erase_if(files,
                [&](const StoredFile& file) { return !parse_file_name(file.path.substr(location_.path.size())); });
  if (files.empty()) return;
  const auto found = std::ranges::find(files, location_.path + std::string(kMetadataName), &StoredFile::path);
  const Metadata earlier =
      found == files.end() ? Metadata() : Metadata::parse(read_small_file(*location_.store, *found));
  if (!earlier.is_from_varve || !earlier.finished.empty()) {
    throw Error(ErrorCode::DIRECTORY_ALREADY_EXISTS, "{} already holds a dump. Remove it, or choose another folder.",
                address());
  }
  for (const StoredFile& file : files) {
    if (file.path != found->path) location_.store->remove(file.path);
  }
}

void OutputFolder::write_file(const std::string& name, std::string_view text) {
  File file(*this, name);
  file.write(text);
  file.commit();
}

void OutputFolder::finish(const std::optional<mysql::Position>& position) {
  const std::lock_guard lock(mutex_);
  metadata_.position = position;
  metadata_.finished = now();
  write_metadata();
}

void OutputFolder::write_metadata() {
  const std::unique_ptr<NewFile> file = location_.store->create(location_.path + std::string(kMetadataName));
  file->write(metadata_.text());
  file->commit();
}

}  // namespace varve::dump
