#include "client/history_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <fstream>

#include "client/standard_streams.h"
#include "core/text/escape.h"
#include "core/text/strings.h"
#include "query/files/secrets.h"

namespace varve::client {
namespace {

constexpr mode_t kOwnerOnly = 0600;

// These catch what is typed from habit, and that the server refuses or has no reason to hide.
constexpr std::string_view kSecretWords[] = {"password", "identified", "secret", "mysql(", "postgresql("};

bool may_hold_secret(std::string_view entry) {
  const std::string lower = to_lower(entry);
  return hide_secrets(entry) != entry ||
         std::ranges::any_of(kSecretWords, [&](std::string_view word) { return lower.find(word) != lower.npos; });
}

void append_line(std::string_view entry, std::string& lines) {
  append_escaped(entry, lines);
  lines += '\n';
}

}  // namespace

std::vector<std::string> HistoryFile::load() {
  std::vector<std::string> entries;
  std::ifstream file(path_);
  for (std::string line; std::getline(file, line);) append_unescaped(line, entries.emplace_back());

  const bool is_overgrown = entries.size() >= 2 * kHistoryEntries;
  if (entries.size() > kHistoryEntries) entries.erase(entries.begin(), entries.end() - kHistoryEntries);
  if (is_overgrown) {
    std::string lines;
    for (const std::string& entry : entries) append_line(entry, lines);
    write(lines, O_TRUNC);
  }
  return entries;
}

void HistoryFile::append(std::string_view entry) {
  if (path_.empty() || may_hold_secret(entry)) return;
  std::string line;
  append_line(entry, line);
  write(line, O_APPEND);
}

void HistoryFile::write(std::string_view lines, int flags) {
  const int file = open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | flags, kOwnerOnly);
  if (struct stat status{}; file >= 0 && fstat(file, &status) == 0 && S_ISREG(status.st_mode)) fchmod(file, kOwnerOnly);
  if (file < 0 || ::write(file, lines.data(), lines.size()) < 0) {
    tell(fmt::format("The history is not saved, because {} cannot be written: {}.", path_, std::strerror(errno)));
    path_.clear();
  }
  if (file >= 0) close(file);
}

}  // namespace varve::client
