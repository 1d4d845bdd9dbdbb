#include "backup/writer.h"

#include "core/error.h"
#include "core/log.h"
#include "storage/encoding/block.h"

namespace varve::backup {
namespace {

class MeasuredOutput final : public OutputStream {
 public:
  explicit MeasuredOutput(OutputStream& target) : target_(target) {}

  void write(std::string_view bytes) override {
    target_.write(bytes);
    checksum_.add(bytes);
    bytes_ += bytes.size();
  }
  Manifest::File measure() const { return {bytes_, checksum_.value()}; }

 private:
  OutputStream& target_;
  RunningChecksum checksum_;
  uint64_t bytes_ = 0;
};

}  // namespace

// A store cannot create a file only if it is missing. Of two writers that both find none, the later lock wins.
Writer::Writer(const Address& address, const FileAccess& access)
    : place_(address, FileAccess::Purpose::writing, access) {
  if (place_.find(kManifestName)) fail_taken("a backup");
  if (place_.find(kLockName)) fail_taken("a backup that is being written, or one that was cut off and can be deleted");
  if (!place_.list().empty()) fail_taken("other files");
  write_whole(kLockName, id_);
}

Writer::~Writer() {
  try {
    if (is_kept_ || is_locked_by_another() || (!may_have_manifest_ && place_.find(kManifestName))) return;
    place_.remove(kManifestName);
    for (const auto& [name, file] : files_) place_.remove(name);
    place_.remove(kLockName);
    place_.remove_if_empty();
  } catch (...) {
    log::warning("The files of the unfinished backup {} stay: {}", place_.title(), current_error().message());
  }
}

uint64_t Writer::write(const std::string& name, const std::function<void(OutputStream&)>& produce) {
  Manifest::File& listed = files_[name];  // Already, since a commit that fails may still leave the file.
  const std::unique_ptr<NewFile> file = place_.create(name);
  MeasuredOutput output(*file);
  produce(output);
  file->commit();
  listed = output.measure();
  return listed.bytes;
}

void Writer::finish(Manifest manifest) {
  if (is_locked_by_another() || place_.find(kManifestName)) fail_taken("a backup that another statement has begun");
  if (!place_.find(kLockName)) {
    throw Error(ErrorCode::BACKUP_DAMAGED, "Files were deleted from {} while it was written.", place_.title());
  }
  manifest.id = id_;
  manifest.files = files_;
  may_have_manifest_ = true;
  write_whole(kManifestName, manifest.text());
  place_.remove(kLockName);
}

void Writer::write_whole(std::string_view name, std::string_view bytes) const {
  const std::unique_ptr<NewFile> file = place_.create(name);
  file->write(bytes);
  file->commit();
}

bool Writer::is_locked_by_another() const {
  const std::optional<StoredFile> lock = place_.find(kLockName);
  return lock && place_.read_all(*lock) != id_;
}

void Writer::fail_taken(std::string_view by_what) const {
  throw Error(ErrorCode::BACKUP_ALREADY_EXISTS, "{} already holds {}. Choose another name.", place_.title(), by_what);
}

}  // namespace varve::backup
