// formats/files/file_access.h: the only files that a server's statements may touch, as its configuration lists them.
//
// Thread-safe.
#pragma once

#include "formats/files/file_store.h"

namespace varve {

struct Config;

class FileAccess {
 public:
  enum class Purpose { reading, writing };

  explicit FileAccess(const Config& config);

  // `path` is relative to user_files_path, or an absolute one inside it. Throws PATH_ACCESS_DENIED.
  Location local(const std::string& path) const;

  // The same for backups_path.
  Location backup(const std::string& path) const;
  const std::string& backups_path() const { return backups_path_; }

  // Without `credentials`, those of the endpoint. Throws UNACCEPTABLE_URL unless an endpoint allows it.
  Location s3(const std::string& url, const std::optional<S3Credentials>& credentials, Purpose purpose) const;

  const std::string& temporary_folder() const { return temporary_folder_; }

 private:
  std::string user_files_path_;
  std::string backups_path_;
  std::string temporary_folder_;
  std::vector<S3Endpoint> endpoints_;
};

}  // namespace varve
