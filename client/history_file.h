// client/history_file.h: what the user typed in earlier runs, an entry on each line, escaped as in TabSeparated.
//
// Only its owner can read the file. Entries are appended, so several clients can share it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace varve::client {

inline constexpr size_t kHistoryEntries = 10'000;

class HistoryFile {
 public:
  explicit HistoryFile(std::string path) : path_(std::move(path)) {}  // Empty for none.

  // The latest entries, oldest first. A file that has grown to twice as many is cut back to them.
  std::vector<std::string> load();

  // Leaves out an entry that may hold a secret.
  void append(std::string_view entry);

 private:
  void write(std::string_view lines, int flags);

  std::string path_;
};

}  // namespace varve::client
