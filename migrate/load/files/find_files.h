// migrate/load/files/find_files.h: from what the user names on the command line to the files that hold rows.
#pragma once

#include <string>
#include <vector>

#include "formats/files/file_store.h"
#include "formats/files/partition_folders.h"

namespace varve::load {

struct FoundFile {
  std::shared_ptr<FileStore> store;
  StoredFile file;
  std::string address;  // The same however the user spelt the way to it.
  bool is_size_known = true;
  std::vector<PartitionFolder> folders;
};

// `operand` is a file, a folder or a pattern, here or on S3; or a pipe. Empty and hidden files are left out.
// Throws if nothing is there, or if it is a transactional table.
std::vector<FoundFile> find_files(const std::string& operand, const S3Credentials& credentials,
                                  const std::string& s3_endpoint);

// "flights_3m" for data/flights-3m.csv.gz, and "sales" for sales/day=2020-08-19. Empty if it suggests none.
std::string suggest_table_name(const std::string& operand);

}  // namespace varve::load
