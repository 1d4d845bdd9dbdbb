#include "migrate/load/dump/dump_folder.h"

#include <algorithm>

#include "core/error.h"
#include "core/text/ascii.h"
#include "migrate/dump/output_folder.h"

namespace varve::load {
namespace {

using dump::FileKind;

constexpr size_t kDumplingIndexDigits = 9;

// Dumpling's connection converts all text to UTF-8, although its files say SET NAMES binary. mydumper's does not, and
// its files have shorter numbers.
bool is_utf8(const dump::FileName& name, const dump::Metadata& metadata) {
  if (name.kind != FileKind::sql) return true;
  const std::string index = name.stem.substr(name.stem.rfind('.') + 1);
  return !metadata.is_from_varve && index.size() >= kDumplingIndexDigits && std::ranges::all_of(index, ascii::is_digit);
}

class FolderReader {
 public:
  FolderReader(Location location, const TableChoice& choice) : location_(std::move(location)), choice_(choice) {
    if (!location_.path.empty() && !location_.path.ends_with('/')) location_.path += '/';
    folder_ = {location_.store, location_.store->address(location_.path)};
  }

  DumpFolder read(bool needs_metadata) {
    for (const StoredFile& file : dump::list_folder(location_)) {
      files_[std::string(without_compression_extension(file.path)).substr(location_.path.size())].push_back(file);
    }
    if (std::ranges::none_of(files_, [](const auto& entry) { return gives_dump_away(entry.first); })) {
      throw UsageError("these files belong to a dump. Name its folder alone, and choose tables with --filter");
    }
    read_metadata(needs_metadata);
    for (const auto& [name, crc] : folder_.metadata.files) files_[name];
    for (const auto& [name, copies] : files_) note_definition(name);
    for (const auto& [name, copies] : files_) add_file(name, copies);

    std::set<SourceTable> chosen;
    for (auto& [name, table] : tables_) {
      chosen.insert(name);
      table.name = name;
      folder_.tables.push_back(std::move(table));
    }
    choice_.require_found(chosen, folder_.address);
    return std::move(folder_);
  }

 private:
  void read_metadata(bool is_needed) try {
    const auto found = files_.find(std::string(dump::kMetadataName));
    const bool is_begun = found != files_.end() || files_.contains("metadata.partial");
    if (!is_begun && !is_needed) return;
    if (!is_begun) {
      throw Error(ErrorCode::FILE_DOESNT_EXIST,
                  "The file metadata is missing, so the dump may be unfinished. If it is whole, give --no-metadata.");
    }
    if (found != files_.end()) folder_.metadata = dump::Metadata::parse(read_small_file(found->second[0]));
    if (!folder_.metadata.finished.empty()) return;
    throw Error(ErrorCode::CORRUPTED_DATA,
                "The dump is unfinished: its metadata has no line 'Finished dump at'. Wait for it, or dump again.");
  } catch (Error& error) {
    error.add_place(folder_.address);
    throw;
  }

  std::string read_small_file(const StoredFile& file) const { return dump::read_small_file(*folder_.store, file); }

  // mydumper escapes nothing, so the rows of a table named "a-schema" are in a file that looks like the schema of "a".
  std::optional<dump::FileName> identify(const std::string& file_name) const {
    constexpr std::string_view kExtension = ".sql";
    if (file_name.ends_with(kExtension)) {
      const std::string stem = file_name.substr(0, file_name.size() - kExtension.size());
      const bool is_table =
          stem.find('.') != std::string::npos && files_.contains(stem + std::string(dump::kSchemaSuffix));
      if (is_table) return dump::FileName{FileKind::sql, stem};
    }
    return dump::parse_file_name(file_name);
  }

  void note_definition(const std::string& file_name) {
    const std::optional<dump::FileName> name = identify(file_name);
    if (name && name->kind == FileKind::database) databases_.insert(name->stem);
    if (name && name->kind == FileKind::schema) schemas_.insert(name->stem);
    if (name && name->kind == FileKind::view) views_.insert(name->stem);
  }

  // mydumper leaves dots in names as they are, so the longest name that has a definition counts.
  static std::string longest_known(const std::string& stem, const std::set<std::string>& known, size_t shortest_end) {
    for (size_t end = stem.size(); end > shortest_end && end != std::string::npos; end = stem.rfind('.', end - 1)) {
      if (known.contains(stem.substr(0, end))) return stem.substr(0, end);
    }
    return stem.substr(0, shortest_end);
  }

  void add_file(const std::string& file_name, const std::vector<StoredFile>& copies) {
    const std::optional<dump::FileName> name = identify(file_name);
    if (file_name.ends_with(".dat")) fail(file_name, "is for LOAD DATA, which cannot be read. Dump as SQL.");
    if (!name || (name->kind != FileKind::schema && !name->holds_rows())) return;
    const size_t first_dot = name->stem.find('.');
    const std::string stem = longest_known(name->stem, schemas_, name->stem.find('.', first_dot + 1));
    const std::string database = longest_known(stem.substr(0, stem.rfind('.')), databases_, first_dot);
    const SourceTable table{dump::unescape_name(database), dump::unescape_name(stem.substr(database.size() + 1))};
    if (views_.contains(stem) || !choice_.accepts(table)) return;

    const auto listed = folder_.metadata.files.find(file_name);
    const bool is_listed = listed != folder_.metadata.files.end();
    if (copies.empty()) fail(file_name, "is missing, although the metadata lists it. Copy it here, or dump again.");
    if (copies.size() > 1) fail(file_name, "is there more than once, in different compressions. Keep one.");
    if (folder_.metadata.is_from_varve && !is_listed) fail(file_name, "is not in the dump's metadata. Remove it.");
    if (name->kind == FileKind::schema) {
      tables_[table].create = read_small_file(copies[0]);  // It may have been edited on purpose.
    } else if (copies[0].size == 0) {
      fail(file_name, "is empty, so the dump is damaged. Copy it again, or dump again.");
    } else {
      tables_[table].files.push_back({copies[0], name->kind, is_listed ? std::optional(listed->second) : std::nullopt,
                                      is_utf8(*name, folder_.metadata)});
    }
  }

  [[noreturn]] void fail(const std::string& file_name, std::string_view trouble) const {
    throw Error(ErrorCode::CORRUPTED_DATA, "{} {}", folder_.store->address(location_.path + file_name), trouble);
  }

  Location location_;
  const TableChoice& choice_;
  DumpFolder folder_;
  std::map<std::string, std::vector<StoredFile>> files_;  // By their names without compression.
  std::set<std::string> databases_;                       // The stems of the files that define these.
  std::set<std::string> schemas_;
  std::set<std::string> views_;
  std::map<SourceTable, DumpedTable> tables_;
};

}  // namespace

bool gives_dump_away(std::string_view path) {
  const std::optional<dump::FileName> name = dump::parse_file_name(path.substr(path.rfind('/') + 1));
  return name && !name->holds_rows();
}

DumpFolder read_dump_folder(Location location, const TableChoice& choice, bool needs_metadata) {
  return FolderReader(std::move(location), choice).read(needs_metadata);
}

}  // namespace varve::load
