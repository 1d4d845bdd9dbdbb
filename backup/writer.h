// backup/writer.h: the files of a new backup, which are all removed again unless it is kept.
//
// The file `.lock` says who is writing the folder, until the manifest is there. For one thread.
#pragma once

#include <functional>
#include <string>

#include "backup/job.h"

namespace varve::backup {

inline constexpr std::string_view kLockName = ".lock";

class Writer {
 public:
  // Throws BACKUP_ALREADY_EXISTS unless the place is empty.
  Writer(const Address& address, const FileAccess& access);
  ~Writer();
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;

  bool has(const std::string& name) const { return files_.contains(name); }

  // Returns how many bytes `produce` wrote.
  uint64_t write(const std::string& name, const std::function<void(OutputStream&)>& produce);

  // Gives `manifest` the backup's id and its files, and writes it.
  void finish(Manifest manifest);
  void keep() { is_kept_ = true; }

 private:
  void write_whole(std::string_view name, std::string_view bytes) const;
  bool is_locked_by_another() const;
  [[noreturn]] void fail_taken(std::string_view by_what) const;

  const Place place_;
  const std::string id_ = RandomId::generate().text();
  std::map<std::string, Manifest::File> files_;
  bool may_have_manifest_ = false;
  bool is_kept_ = false;
};

}  // namespace varve::backup
