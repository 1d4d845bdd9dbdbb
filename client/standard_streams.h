// client/standard_streams.h: where scripts and rows come from, and where results and messages go.
#pragma once

#include <string>
#include <string_view>

#include "core/error.h"
#include "core/io/stream.h"

namespace varve::client {

bool is_terminal(int descriptor);

// A file, a pipe or a terminal. A wait ends with QUERY_WAS_CANCELLED after Ctrl-C.
class FileInput final : public InputStream {
 public:
  FileInput();  // Standard input.
  explicit FileInput(const std::string& path);
  FileInput(const FileInput&) = delete;
  ~FileInput() override;

  size_t read(char* into, size_t capacity) override;

 private:
  const std::string name_;
  const int descriptor_;
};

// Standard output, for one result. A file or a pipe gets the very bytes. A terminal gets none that could steer it.
class ResultOutput final : public OutputStream {
 public:
  ResultOutput();

  void write(std::string_view bytes) override;
  void finish();  // Leaves a terminal at the start of a line.

  bool is_terminal() const { return is_terminal_; }

 private:
  const bool is_terminal_;
  std::string held_;  // The start of a character whose end is yet to come.
  bool is_inside_line_ = false;
};

// A line on standard error.
void tell(std::string_view message);

// "Code: 60. The message. (UNKNOWN_TABLE)".
std::string describe(const Error& error);

}  // namespace varve::client
