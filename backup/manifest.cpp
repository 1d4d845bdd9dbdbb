#include "backup/manifest.h"

#include <algorithm>
#include <charconv>

#include "core/error.h"
#include "core/text/escape.h"
#include "core/text/strings.h"
#include "storage/encoding/block.h"

namespace varve::backup {
namespace {

using Fields = std::vector<std::string>;

constexpr std::string_view kFirstLabel = "varve backup\t";
constexpr int kHex = 16;

[[noreturn]] void fail_manifest(std::string_view fault) {
  throw Error(ErrorCode::BACKUP_DAMAGED, "The backup is damaged: its file {} {}.", kManifestName, fault);
}

std::string hex(uint64_t number) { return fmt::format("{:016x}", number); }
std::string last_line(std::string_view before) { return fmt::format("checksum\t{}\n", hex(checksum_of(before))); }

void add_line(const Fields& fields, std::string& text) {
  for (const std::string& field : fields) {
    append_escaped(field, text);
    text += '\t';
  }
  text.back() = '\n';
}

Fields fields_of(std::string_view line) {
  Fields fields;
  for (const std::string_view escaped : split(line, '\t')) append_unescaped(escaped, fields.emplace_back());
  return fields;
}

uint64_t to_number(std::string_view digits, int base = 10) {
  uint64_t number = 0;
  const auto [end, failure] = std::from_chars(digits.begin(), digits.end(), number, base);
  if (failure != std::errc() || end != digits.end()) fail_manifest("has a bad number");
  return number;
}

std::string to_file_name(const std::string& name) {
  const size_t stem = name.find_first_not_of("0123456789abcdef-");
  const std::string suffix = stem == 0 || stem == std::string::npos ? "" : name.substr(stem);
  if (suffix != ".part" && suffix != ".rows") fail_manifest("has a bad name of a file");
  return name;
}

// The version comes before the checksum, which a later one may compute otherwise.
std::string_view verified_lines(std::string_view text) {
  const size_t first_end = text.find('\n');
  if (!text.starts_with(kFirstLabel) || first_end == std::string_view::npos) fail_manifest("is not one of Varve's");
  const uint64_t version = to_number(text.substr(kFirstLabel.size(), first_end - kFirstLabel.size()));
  if (version != kManifestVersion) {
    throw Error(ErrorCode::BACKUP_VERSION_NOT_SUPPORTED,
                "The backup is of version {}, and this release reads only version {}. Use a newer one.", version,
                kManifestVersion);
  }
  const std::string_view before = text.substr(0, text.size() - std::min(text.size(), last_line("").size()));
  if (text.substr(before.size()) != last_line(before)) fail_manifest("does not match its checksum");
  return before.substr(std::min(before.size(), first_end + 1));
}

class Parser {
 public:
  Manifest parse(std::string_view text) && {
    for (const std::string_view line : split(verified_lines(text), '\n')) {
      if (!line.empty()) read(fields_of(line));
    }
    return std::move(manifest_);
  }

 private:
  void read(const Fields& line) {
    const auto is = [&](std::string_view label, size_t fields) {
      return line[0] == label && line.size() == fields + 1;
    };
    if (is("id", 1)) {
      manifest_.id = line[1];
    } else if (is("base", 3)) {
      manifest_.base = Manifest::Base{line[1], {line[2], line[3]}};
    } else if (is("shards", 1)) {
      manifest_.shards = to_number(line[1]);
    } else if (is("file", 3)) {
      manifest_.files[to_file_name(line[1])] = {to_number(line[2]), to_number(line[3], kHex)};
    } else if (is("database", 2)) {
      manifest_.databases[line[1]] = line[2];
    } else if (is("table", 4) && manifest_.databases.contains(line[1])) {
      table_ = &manifest_.tables[{line[1], line[2]}];
      *table_ = {line[3], line[4]};
    } else if (is("rows", 1) && table_) {
      table_->rows_file = to_file_name(line[1]);
    } else if (line[0] == "part" && line.size() > 2 && table_) {
      Manifest::Part& part = table_->parts.emplace_back(Manifest::Part{line[1]});
      std::transform(line.begin() + 2, line.end(), std::back_inserter(part.files), to_file_name);
    } else {
      fail_manifest("has a line that is unknown or out of place");
    }
  }

  Manifest manifest_;
  Manifest::Table* table_ = nullptr;
};

}  // namespace

void Manifest::Table::forget_rows() {
  parts.clear();
  rows_file.clear();
}

Manifest Manifest::parse(std::string_view text) { return Parser().parse(text); }

std::string Manifest::text() const {
  std::string text = fmt::format("{}{}\n", kFirstLabel, kManifestVersion);
  add_line({"id", id}, text);
  if (base) add_line({"base", base->id, base->address.kind, base->address.path}, text);
  if (shards > 0) add_line({"shards", std::to_string(shards)}, text);
  for (const auto& [name, file] : files) add_line({"file", name, std::to_string(file.bytes), hex(file.checksum)}, text);
  for (const auto& [name, comment] : databases) add_line({"database", name, comment}, text);
  for (const auto& [name, table] : tables) {
    add_line({"table", name.database, name.table, table.replication_path, table.definition}, text);
    for (const Part& part : table.parts) {
      Fields line{"part", part.partition};
      line.insert(line.end(), part.files.begin(), part.files.end());
      add_line(line, text);
    }
    if (!table.rows_file.empty()) add_line({"rows", table.rows_file}, text);
  }
  return text + last_line(text);
}

std::string part_file_name(uint64_t part_checksum, uint64_t bytes) {
  return fmt::format("{}-{}.part", hex(part_checksum), bytes);
}

std::string new_rows_file_name() { return RandomId::generate().text() + ".rows"; }

std::string shard_folder(uint64_t shard_number) { return fmt::format("shard{}", shard_number); }

}  // namespace varve::backup
