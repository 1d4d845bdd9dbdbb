#include "migrate/load/rejects.h"

#include <filesystem>
#include <fstream>

#include "core/text/escape.h"
#include "formats/format.h"

namespace varve::load {
namespace {

constexpr std::string_view kHeader = "file\tline\terror\ttext";
constexpr size_t kBufferBytes = size_t{64} << 10;

// Placed after its header, or at the end if there is no such file yet.
std::ifstream open_earlier(const std::string& path) {
  if (!std::filesystem::exists(path)) return {};
  if (std::filesystem::is_regular_file(path)) {
    std::ifstream earlier(path);
    std::string header(kHeader.size() + 1, '\0');
    earlier.read(header.data(), static_cast<std::streamsize>(header.size()));
    if (std::filesystem::is_empty(path) || header == fmt::format("{}\n", kHeader)) return earlier;
  }
  throw Error(ErrorCode::BAD_ARGUMENTS, "{} exists and is not a file of rejected rows. Give --rejects another name.",
              path);
}

}  // namespace

Rejects::Rejects(const std::string& path, const std::set<std::string>& addresses_to_read) {
  std::ifstream earlier = open_earlier(path);
  FileSystem& files = local_file_system();
  const std::string new_path = path + ".varve-new";
  file_ = files.create(new_path);
  write(fmt::format("{}\n", kHeader));
  for (std::string line; std::getline(earlier, line) && !earlier.eof();) {
    std::string address;
    append_unescaped(std::string_view(line).substr(0, line.find('\t')), address);
    if (!addresses_to_read.contains(address)) write(line + '\n');
  }
  sync();
  files.rename(new_path, path);
  files.sync_directory(std::filesystem::absolute(path).parent_path());
}

void Rejects::add(const std::string& address, const RejectedRow& row) {
  std::string line;
  append_escaped(address, line);
  line += fmt::format("\t{}\t", row.line);
  append_escaped(row.error.message(), line);
  line += '\t';
  append_escaped(row.text, line);
  const std::lock_guard lock(mutex_);
  write(line + '\n');
}

void Rejects::sync() {
  const std::lock_guard lock(mutex_);
  flush();
  file_->sync();
}

void Rejects::write(std::string_view lines) {
  unwritten_ += lines;
  if (unwritten_.size() >= kBufferBytes) flush();
}

void Rejects::flush() {
  file_->write(unwritten_);
  unwritten_.clear();
}

}  // namespace varve::load
