#include "migrate/load/files/find_files.h"

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "core/error.h"
#include "formats/compression/compression.h"
#include "migrate/load/files/hive_layout.h"
#include "migrate/load/files/stores.h"

namespace varve::load {
namespace {

namespace fs = std::filesystem;

bool is_local(const std::string& operand) { return operand.find("://") == std::string::npos; }

bool is_pipe(const std::string& operand) {
  std::error_code ignored;
  return operand == "-" || fs::is_fifo(operand, ignored) || fs::is_character_file(operand, ignored);
}

std::string spelt_out(const std::string& operand) {
  return is_local(operand) ? fs::absolute(operand).lexically_normal().string() : operand;
}

std::string with_slash(const std::string& folder) {
  return folder.empty() || folder.ends_with('/') ? folder : folder + '/';
}

std::string parent_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

struct Listing {
  std::string folder;  // The deepest that the user named. Empty, or ends in a slash.
  std::vector<StoredFile> files;
  bool is_one_named_file = false;
};

// A name that exists is no pattern, whatever characters it has.
Listing list_location(const Location& location) {
  FileStore& store = *location.store;
  const std::string& path = location.path;
  if (!path.empty() && !path.ends_with('/')) {
    if (std::optional<StoredFile> file = store.find(path)) return {parent_of(path), {std::move(*file)}, true};
  }
  std::vector<StoredFile> files = store.list(path);
  if (!files.empty() || !is_pattern(path)) return {with_slash(path), std::move(files)};
  return {parent_of(path.substr(0, path.find_first_of("*?{"))), match_files(store, path)};
}

}  // namespace

std::vector<FoundFile> find_files(const std::string& operand, const S3Credentials& credentials,
                                  const std::string& s3_endpoint) {
  if (is_pipe(operand)) {
    const Pipe pipe = open_pipe(operand);
    if (pipe.file.size == 0) return {};
    return {{pipe.store, pipe.file, "pipe " + pipe.fingerprint, pipe.is_size_known}};
  }
  const Location location = open_location(spelt_out(operand), credentials, s3_endpoint);
  const Listing listing = list_location(location);
  if (listing.files.empty()) {
    throw Error(ErrorCode::FILE_DOESNT_EXIST, "There is no file at {}.", location.store->address(location.path));
  }

  std::vector<FoundFile> found;
  for (const StoredFile& file : listing.files) {
    const std::string address = location.store->address(file.path);
    const std::string_view below = std::string_view(file.path).substr(listing.folder.size());
    if (const std::optional<std::string_view> kind = transactional_kind(below)) {
      throw Error(ErrorCode::NOT_IMPLEMENTED,
                  "{} belongs to {}, whose files also hold rows that were changed or deleted. Copy it to a plain "
                  "table of Parquet or ORC files, and load that.",
                  address, *kind);
    }
    if (file.size == 0 || (is_hidden(below) && !listing.is_one_named_file)) continue;
    found.push_back({.store = location.store,
                     .file = file,
                     .address = is_local(operand) ? fs::weakly_canonical(address).string() : address,
                     .folders = partition_folders(file.path.substr(table_folder(listing.folder).size()))});
  }
  return found;
}

std::string suggest_table_name(const std::string& operand) {
  if (is_pipe(operand) || is_pattern(operand)) return "";
  const std::string path = with_slash(spelt_out(operand));
  const fs::path named = fs::path(table_folder(path)).parent_path().filename();
  std::string name = fs::path(without_compression_extension(named.native())).stem();
  const auto needs_quotes = [](unsigned char letter) { return letter < 0x80 && !std::isalnum(letter); };
  std::ranges::replace_if(name, needs_quotes, '_');
  return name;
}

}  // namespace varve::load
