// migrate/load/rejects.h: the file of rows that could not be read, as TabSeparatedWithNames: file, line, error, text.
//
// A run reads every input that it has not finished from its start, and so finds its bad rows again. Their old lines
// are dropped when the file is opened, which leaves each row there once.
//
// Thread-safe.
#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "core/io/file_system.h"

namespace varve {
struct RejectedRow;
}

namespace varve::load {

class Rejects {
 public:
  // Refuses to replace a file of any other kind.
  Rejects(const std::string& path, const std::set<std::string>& addresses_to_read);

  void add(const std::string& address, const RejectedRow& row);
  void sync();

 private:
  void write(std::string_view lines);
  void flush();

  std::mutex mutex_;
  std::unique_ptr<WritableFile> file_;
  std::string unwritten_;
};

}  // namespace varve::load
