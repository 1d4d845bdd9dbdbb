#include "migrate/dump/metadata.h"

#include <zlib.h>

#include "core/error.h"
#include "core/text/escape.h"
#include "core/text/parse_number.h"
#include "core/text/strings.h"

namespace varve::dump {
namespace {

constexpr std::string_view kFormatVersion = "1";

// "Log: binlog.000001" and "File = binlog.000001" are both a name and a value.
std::pair<std::string_view, std::string_view> split_line(std::string_view line) {
  const size_t mark = line.find_first_of(":=");
  if (mark == std::string_view::npos) return {trim(line), ""};
  return {trim(line.substr(0, mark)), line.substr(mark + 1)};
}

class Reader {
 public:
  Metadata read(std::string_view text) {
    for (const std::string_view line : split(text, '\n')) read_line(line);
    if (!log_.empty()) {
      metadata_.position = mysql::Position::parse(log_ + ':' + offset_ + (gtids_.empty() ? "" : ';' + gtids_));
    }
    return metadata_;
  }

 private:
  enum class Section { other, source, options, files };

  void read_line(std::string_view line) {
    if (line.starts_with("# ")) line.remove_prefix(2);
    const auto [name, value] = split_line(line);
    if (gtids_.ends_with(',')) {
      gtids_ += trim(line);  // MySQL puts each server of a set on a line of its own.
    } else if (line.starts_with('\t') || line.find(" = ") != std::string_view::npos) {
      read_entry(name, value);
    } else if (name == "Started dump at") {
      metadata_.started = trim(value);
    } else if (name == "Finished dump at") {
      metadata_.finished = trim(value);
    } else if (name == "Varve dump format") {
      require_version(trim(value));
    } else if (line.starts_with('[') || line.starts_with("SHOW ") || name == "OPTIONS" || name == "FILES") {
      const bool is_source = name == "SHOW MASTER STATUS" || name == "[master]" || name == "[source]";
      section_ = is_source && log_.empty() ? Section::source : Section::other;
      if (name == "OPTIONS") section_ = Section::options;
      if (name == "FILES") section_ = Section::files;
    }
  }

  void require_version(std::string_view version) {
    metadata_.is_from_varve = true;
    if (version == kFormatVersion) return;
    throw Error(ErrorCode::UNKNOWN_FORMAT_VERSION, "The dump is of format {}. Load it with a newer Varve.", version);
  }

  void read_entry(std::string_view name, std::string_view value) {
    if (section_ == Section::options) {
      append_unescaped(value, metadata_.options[std::string(name)]);
    } else if (section_ == Section::files) {
      uint64_t crc = 0;
      if (!parse_digits(name, crc)) throw Error(ErrorCode::CORRUPTED_DATA, "A file has no checksum.");
      metadata_.files[std::string(value)] = crc;
    } else if (section_ == Section::source) {
      std::string text(trim(value));
      std::erase(text, '"');
      if (name == "Log" || name == "File" || name == "SOURCE_LOG_FILE") log_ = text;
      if (name == "Pos" || name == "Position" || name == "SOURCE_LOG_POS") offset_ = text;
      if (name == "GTID" || equals_ignoring_case(name, "Executed_Gtid_Set")) gtids_ = text;
    }
  }

  Metadata metadata_;
  Section section_ = Section::other;
  std::string log_;
  std::string offset_;
  std::string gtids_;
};

}  // namespace

Metadata Metadata::parse(std::string_view text) { return Reader().read(text); }

std::string Metadata::text() const {
  std::string text = fmt::format("Started dump at: {}\n", started);
  if (position) {
    text += fmt::format("SHOW MASTER STATUS:\n\tLog: {}\n\tPos: {}\n\tGTID:{}\n\n", position->file, position->offset,
                        position->gtids ? position->gtids->text() : "");
  }
  text += fmt::format("Varve dump format: {}\nOPTIONS:\n", kFormatVersion);
  for (const auto& [name, value] : options) {
    text += fmt::format("\t{}:", name);
    append_escaped(value, text);
    text += '\n';
  }
  text += "FILES:\n";
  for (const auto& [name, crc] : files) text += fmt::format("\t{:010}:{}\n", crc, name);
  return finished.empty() ? text : fmt::format("{}\nFinished dump at: {}\n", text, finished);
}

uint32_t extend_crc(uint32_t crc, std::string_view bytes) {
  return bytes.empty() ? crc : crc32_z(crc, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

}  // namespace varve::dump
