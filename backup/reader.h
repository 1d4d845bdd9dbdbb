// backup/reader.h: the files of a backup, whether they are in its own folder or in that of a base. For one thread.
#pragma once

#include <deque>
#include <optional>
#include <string>

#include "backup/manifest.h"

namespace varve::backup {

struct FoundBackup {
  Address address;
  Manifest manifest;
};

// The backup of each shard, if it was taken ON CLUSTER. Otherwise just itself. Throws BACKUP_NOT_FOUND.
std::vector<FoundBackup> find_shards(const Address& address, const FileAccess& access);

// Also throws if it has several shards.
FoundBackup find_backup(const Address& address, const FileAccess& access);

class Reader {
 public:
  // `base` is where its base is now, if not where the manifest says. A base is opened only when it is needed.
  Reader(const Address& address, std::optional<Address> base, const FileAccess& access);

  Manifest::Base as_base() const;

  // Whether a manifest lists it, and it is there with the right size.
  bool has(const std::string& name);

  // Returns its size. If it throws BACKUP_DAMAGED, some bytes may have been written.
  uint64_t read(const std::string& name, OutputStream& output, const Execution& execution);

 private:
  struct Link {
    const StoredFile* find_whole(const std::string& name) const;

    Place place;
    Manifest manifest;
    std::map<std::string, StoredFile> stored;
  };

  void add_link(FoundBackup backup);
  FoundBackup find_next_base() const;
  const Link* find_holder(const std::string& name);

  const FileAccess& access_;
  const std::optional<Address> moved_base_;
  std::deque<Link> chain_;  // The backup, its base, and so on.
};

}  // namespace varve::backup
